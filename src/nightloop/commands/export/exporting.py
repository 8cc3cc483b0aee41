"""Choosing and checking the champion to export, and writing its package all or nothing."""

import keyword
import re
import shutil
import sys
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel

from nightloop.commands.export.contents import Export
from nightloop.commands.verify import problems_to_check
from nightloop.config.tables import read_table, read_text, read_toml
from nightloop.engine.results.verify import verify_problem
from nightloop.engine.setup.soundness import evidence_files
from nightloop.errors import DamagedError, UsageError
from nightloop.files import write_tree
from nightloop.problem.manifest import Manifest
from nightloop.store.best.champions import Champion, Champions, read_checked
from nightloop.store.workspace import Workspace


class ExportResult(BaseModel):
    """What `loop export --json` prints."""

    problem: str
    package: str
    version: str
    out: Path
    champion_hash: str
    requirements: list[str]
    build: str | None
    """The command that runs when the package is installed."""
    notes: list[str]


def export_champion(workspace: Workspace, problem: str, out: Path, name: str) -> ExportResult:
    _check_name(name)
    out = out.expanduser().resolve()
    _check_destination(workspace, out)
    problems_to_check(workspace, problem)
    champion = _sound_champion(workspace, problem)
    evidence = champion.evidence()
    # The problem may have been edited since, so its commands and requirements come from the evidence.
    folder = champion.folder / "problem" if evidence else workspace.problem(problem).folder
    _require_a_solve(workspace, problem, folder)
    brief = read_text(folder / "brief.md") if (folder / "brief.md").exists() else ""
    export = Export(name, champion, evidence, read_table(Manifest, folder / "problem.toml"), brief)
    taken = {
        "nightloop",
        "numpy",
        "backend",
        *export.versions,
        *(Requirement(each).name for each in export.dependencies),
    }
    if canonicalize_name(name) in map(canonicalize_name, taken):
        raise UsageError(f"--name {name} is taken by something that the package needs. Try {name}_solver.")
    _write(out, export.files())
    return ExportResult(
        problem=problem,
        package=name,
        version=export.version,
        out=out,
        champion_hash=champion.solver.hash,
        requirements=export.dependencies,
        build=export.build or None,
        notes=export.notes(),
    )


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > 100:
        raise UsageError(
            f"--name {name!r} cannot be imported. Start with a letter, and use letters, digits and single "
            "underscores between them, as in route_solver."
        )
    if keyword.iskeyword(name) or name in sys.stdlib_module_names:
        raise UsageError(f"--name {name} is one of Python's own names. Try {name}_solver.")


def _check_destination(workspace: Workspace, out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"--out {out} exists and is not an empty folder. Remove it, or name a new one.")
    for ours in (workspace.best, workspace.problems, workspace.memory(""), workspace.runs()):
        if out.is_relative_to(ours.resolve()):
            raise UsageError(f"--out {out} is inside the workspace's {ours.name}/. Name another folder.")


def _sound_champion(workspace: Workspace, problem: str) -> Champion:
    champion = Champions(workspace, problem).current()
    if champion is None:
        _require_a_solve(workspace, problem, workspace.problem(problem).folder)
        raise UsageError(
            f"Nothing has been promoted for {problem}, so there is no champion to export. "
            f"Start with: loop run --problem {problem}"
        )
    try:
        for path, digest in evidence_files(champion):
            read_checked(path, digest)
        # Damage to an earlier champion says nothing about this one.
        for fault in verify_problem(workspace, problem).faults:
            if champion.folder.name in fault:
                raise DamagedError(fault)
    except DamagedError as error:
        raise DamagedError(
            f"{error} A champion whose evidence is damaged is not exported. To restore it from its run: "
            f"loop repair --problem {problem}"
        ) from error
    return champion


def _require_a_solve(workspace: Workspace, problem: str, folder: Path) -> None:
    tables = read_toml(folder / "problem.toml")
    if "repository" in tables:
        raise UsageError(
            f"{problem} is a repository, whose champion is a commit and has no solve() to export. "
            "Each promotion is a branch named nightloop/...: merge it, and release it as you always do."
        )
    if "imported" in tables:
        raise UsageError(
            f"{problem} is an imported task, whose champion is a whole program and has no solve() to export. "
            f"Once promoted it is in {workspace.best / problem}, to replace the task's own program."
        )


def _write(out: Path, files: Mapping[str, bytes]) -> None:
    """An existing folder is filled and not replaced, since it may be a mount or the current folder."""
    existed, made = out.exists(), [folder for folder in out.parents if not folder.exists()]
    draft = (out if existed else out.parent) / f".export-{uuid.uuid4().hex}"
    try:
        write_tree(draft, files)
        if not existed:
            draft.rename(out)
            return
        # Without pyproject.toml, pip installs nothing.
        for path in sorted(draft.iterdir(), key=lambda path: path.name == "pyproject.toml"):
            path.rename(out / path.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # After a success they are not empty.
            for folder in made:
                folder.rmdir()
