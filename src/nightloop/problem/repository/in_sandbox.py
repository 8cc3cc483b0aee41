"""The solver.py of a repository's cell. It runs inside the sandbox, and imports nothing of nightloop."""
# With thousands of files, pathlib would add most of a second to every cell.
# ruff: noqa: PTH103, PTH108, PTH113, PTH114, PTH115, PTH211

import contextlib
import filecmp
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

MAX_OUTPUT_BYTES = 1_000_000

_SOURCES = Path("tree").absolute()


def warm_up() -> None:
    """Build and test once. The compile cache then holds only what that made, and every cell gets a copy."""
    is_built, plan = _deleted_by_build().exists(), _plan()
    lay_out()
    if not is_built:
        for step in filter(plan.get, ("build", "test")):
            _run(step, plan[step], {})
        _clear_away()


@cache
def lay_out() -> None:
    """Put the repository's files around what the build has made. The lab's shell calls this too."""
    is_built, links, tree = _deleted_by_build().exists(), _links(), str(_tree())
    deleted = set(json.loads(_deleted_by_build().read_bytes())) if is_built else set()
    missing = {*_files_in(_SOURCES), *links} - deleted
    for folder in {"", *map(os.path.dirname, missing)}:
        os.makedirs(f"{tree}/{folder}", exist_ok=True)
    # A build needs copies, or nothing would show what it has changed.
    place = os.link if is_built else shutil.copy2
    for name in missing:
        with contextlib.suppress(FileExistsError):  # The build has put its own there.
            if name in links:
                os.symlink(links[name], f"{tree}/{name}")
            else:
                place(f"{_SOURCES}/{name}", f"{tree}/{name}")
    if not is_built:
        # All files arrive with one time, so make would take a committed product to be up to date.
        for name in _plan()["changed"]:
            later = (_SOURCES / name).stat().st_mtime + 60
            os.utime(f"{tree}/{name}", (later, later))


def _clear_away() -> None:
    """Undo `lay_out`, except where the build has changed something."""
    links, tree, deleted = _links(), str(_tree()), []
    for name in (*_files_in(_SOURCES), *links):
        path = f"{tree}/{name}"
        if os.path.islink(path):
            is_unchanged = os.readlink(path) == links.get(name)
        elif os.path.isfile(path):
            is_unchanged = name not in links and filecmp.cmp(f"{_SOURCES}/{name}", path)
        else:
            deleted.append(name)
            continue
        if is_unchanged:
            os.unlink(path)
    _deleted_by_build().write_text(json.dumps(deleted), encoding="utf-8")
    lay_out.cache_clear()


def _links() -> dict[str, str]:
    """The repository's own links, and one for each file of a large repository's shared folder."""
    plan, mounted = _plan(), Path(os.environ["LOOP_CACHE"]).with_name("mounted")
    shared = _files_in(mounted) if plan.get("mount") else []
    return {**{name: f"{mounted}/{name}" for name in shared}, **plan["links"]}


def _files_in(folder: Path) -> list[str]:
    start = len(f"{folder}/")
    return [f"{parent}/{name}"[start:] for parent, _, names in os.walk(folder) for name in names]


def _plan() -> dict[str, Any]:
    return dict(json.loads(_SOURCES.with_name("plan.json").read_bytes()))


def _deleted_by_build() -> Path:
    return _tree().with_name("deleted.json")


def solve(instance: dict[str, Any], seconds: float, seed: int) -> dict[str, Any]:
    lay_out()  # warm_up() has done this already, unless it has just built, as in a profile
    output, errors = _run("benchmark", instance["command"], {instance["seed_variable"]: str(seed)})
    sys.stderr.write(_last_lines(errors))  # The log may hold counters, but never the metric.
    return {"seed": seed, "output": _last_lines(output)}


def _last_lines(output: bytes) -> str:
    if len(output) > MAX_OUTPUT_BYTES:
        output = output[-MAX_OUTPUT_BYTES:].partition(b"\n")[2]
    return output.decode(errors="replace")


def _tree() -> Path:
    return Path(os.environ["LOOP_CACHE"]) / "tree"


def _run(step: str, command: str, variables: dict[str, str]) -> tuple[bytes, bytes]:
    environment = {**os.environ, **variables}
    done = subprocess.run(
        ["sh", "-c", command], cwd=_tree(), env=environment, capture_output=True, check=False
    )
    if done.returncode:
        said = (done.stdout[-700:] + done.stderr[-700:]).decode(errors="replace").strip()
        sys.tracebacklimit = 0  # this file's lines would mean nothing to the command's author
        raise RuntimeError(f"{said}\nthe {step} command exited with status {done.returncode}")
    return done.stdout, done.stderr
