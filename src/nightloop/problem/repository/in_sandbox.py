"""The solver.py of a repository's cell. It runs inside the sandbox, and imports nothing of nightloop."""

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
    deleted = set(json.loads(_deleted_by_build().read_bytes())) if _deleted_by_build().exists() else set()
    copies, links, tree = _files_in(_SOURCES), _links(), _tree()
    tree.mkdir(exist_ok=True)
    for name in sorted({*copies, *links} - deleted):
        path = tree / name
        if not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if name in links:
                path.symlink_to(links[name])
            else:
                shutil.copy2(_SOURCES / name, path)


def _clear_away() -> None:
    """Undo `lay_out`, except where the build has changed something."""
    links, tree, deleted = _links(), _tree(), []
    for name in (*_files_in(_SOURCES), *links):
        path = tree / name
        if not os.path.lexists(path):
            deleted.append(name)
        elif path.is_symlink():
            if os.readlink(path) == links.get(name):  # noqa: PTH115 - a Path would tidy the text
                path.unlink()
        elif name not in links and path.is_file() and filecmp.cmp(_SOURCES / name, path):
            path.unlink()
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
