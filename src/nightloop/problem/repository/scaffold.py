"""Writing the first problem.toml for a repository."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from nightloop.errors import UsageError
from nightloop.problem.repository.base import LARGE_FILE_BYTES, require_within_limit
from nightloop.problem.repository.git import SUBMODULE, SYMLINK, Listed, Repository
from nightloop.problem.repository.guessing import (
    SOURCE_SUFFIXES,
    Commands,
    Read,
    guess_commands,
    is_benchmark,
    is_test,
)
from nightloop.problem.repository.scope import ALWAYS_PROTECTED, matches
from nightloop.problem.scaffold import write_problem

_NOT_THE_PROGRAM = ("doc", "docs", "examples", "scripts", "third_party", "vendor", "setup.py", "build.rs")
_CHECKSUM = re.compile(r"""["']checksum\\?["']\s*:""")
_MOST_SEARCHED = 20
_NOTHING = "true"

_CONTRACT = """\
# The commands below are guesses from the repository's files. `loop check {name}` tries them.
seconds = 30  # the limit for one run of a benchmark
requirements = {requirements}  # Python packages

[repository]
path = {path}
base = {base}  # only committed files count
accumulate = true  # each night builds on the last confirmed commit, merged or not
editable = {editable}
protected = {protected}  # the benchmarks' and the tests' own files
build = {build}
test = {test}
tools = {tools}  # programs beyond Python and the usual Unix tools

[benchmarks.main]
command = {command}  # it finds its seed in $SEED
host_timed = true  # or, for a number that it prints as JSON: metric = "cost" and direction = "min"
{must_match}must_match = ["checksum"]  # keys of its JSON line that no change may alter
"""
_BRIEF = """\
Make this program run its benchmark faster, without changing what it computes.
"""


@dataclass(frozen=True)
class Start:
    name: str
    folder: Path
    summary: str


def scaffold_repository(name: str | None, path: Path, own: Path) -> Start:
    """Write a problem for the repository at `path`, named after its folder unless it is given a `name`."""
    repository = Repository(path.expanduser().resolve())
    base = _base(repository)
    listing = repository.listing(base)
    require_within_limit(repository, listing)
    name = name or re.sub(r"[^A-Za-z0-9_-]+", "-", repository.path.name).strip("-_")[:64] or "repository"
    # The workspace may lie in the repository, and its problems are no part of the program.
    ours = [os.path.relpath(own.with_name(each), repository.path) for each in ("problems", "best", "runs")]
    files = {
        path: each
        for path, each in listing.items()
        if each.mode not in (SYMLINK, SUBMODULE)
        and each.size <= LARGE_FILE_BYTES
        and not matches(path, (*ALWAYS_PROTECTED, *ours))
    }

    def read(path: str) -> str:
        text = repository.read({path: files[path]})[path].data.decode("utf-8-sig", errors="replace")
        return text.replace("\r\n", "\n")

    commands, protected = guess_commands(files, read), _protected(files)
    editable = _editable([path for path in files if not matches(path, protected)])
    if not editable:
        raise UsageError(f"{repository.path} has no committed file to edit, besides benchmarks and tests.")
    has_checksum = _prints_a_checksum(files, protected, read)
    values = {
        "path": os.path.relpath(repository.path, own.resolve() / name),
        "base": base,
        "editable": editable,
        "protected": protected,
        "build": commands.build,
        "test": commands.test,
        "tools": commands.tools,
        "requirements": commands.requirements,
        "command": commands.benchmark or commands.test or _NOTHING,
    }
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    contract = _CONTRACT.format(name=name, must_match="" if has_checksum else "# ", **quoted)
    folder = write_problem(name, own, {"problem.toml": contract.encode(), "brief.md": _BRIEF.encode()})
    return Start(name, folder, _summary(name, folder, commands, editable, has_checksum))


def _base(repository: Repository) -> str:
    """Name the present branch, so that checking out another does not move the base."""
    try:
        is_top_folder = repository.is_top_folder()
    except UsageError as error:
        raise UsageError(f"--repository must name a git repository. {error}") from error
    if not is_top_folder:
        raise UsageError(
            f"--repository must be a repository's top folder, and {repository.path} is inside one."
        )
    try:
        repository.commit_of("HEAD")
    except UsageError as error:
        raise UsageError(f"{repository.path} has no commit yet, and only committed files count.") from error
    return repository.branch_of("HEAD") or "HEAD"


def _protected(paths: Iterable[str]) -> list[str]:
    """The files and folders whose names say that they are benchmarks or tests."""
    found = set()
    for path in map(PurePosixPath, paths):
        steps = (*reversed(path.parents), path)
        if step := next((step for step in steps if is_benchmark(step.name) or is_test(step.name)), None):
            found.add(str(step))
    return sorted(found)


def _editable(paths: list[str]) -> list[str]:
    """The top folders that hold source code, and a pattern for each kind of source file at the top."""
    sources = [path for path in paths if path.endswith(SOURCE_SUFFIXES)]
    own = [path for path in sources if path.partition("/")[0] not in _NOT_THE_PROGRAM]
    if not sources:
        return sorted({path.partition("/")[0] for path in paths})
    return sorted(
        {
            path.partition("/")[0] if "/" in path else f"*{PurePosixPath(path).suffix}"
            for path in own or sources
        }
    )


def _prints_a_checksum(files: Mapping[str, Listed], protected: list[str], read: Read) -> bool:
    benchmarks = [name for name in protected if is_benchmark(PurePosixPath(name).name)]
    sources = [path for path in files if path.endswith(SOURCE_SUFFIXES)]
    likely = [path for path in sources if matches(path, benchmarks)] or sources
    return any(_CHECKSUM.search(read(path)) for path in likely[:_MOST_SEARCHED])


def _summary(name: str, folder: Path, commands: Commands, editable: list[str], has_checksum: bool) -> str:
    if commands.benchmark:
        benchmark = f"{commands.benchmark}, timed by the host"
    elif commands.test:
        benchmark = "none was found, so the tests are timed. Put your own command in problem.toml"
    else:
        benchmark = f"none was found. Before a run, put your own command in place of `{_NOTHING}`"
    return "\n".join(
        [
            f"Wrote {folder}. Its problem.toml holds these guesses, for you to correct:",
            f"  editable    {', '.join(editable)}",
            f"  build       {commands.build or 'none'}",
            f"  test        {commands.test or 'none was found'}",
            f"  benchmark   {benchmark}",
            f"  must match  {'checksum' if has_checksum else 'nothing: only tests stop a wrong change'}",
            "Say in brief.md what the program is for.",
            f"Next: loop check {name}, then loop run --problem {name}",
        ]
    )
