"""The solver.py that builds and runs a program. It runs in the sandbox, and imports nothing of nightloop."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

MAX_MESSAGE_CHARACTERS = 1300

_HERE = Path(__file__).parent
_PLAN = json.loads((_HERE / "plan.json").read_bytes())


class ProgramFailed(Exception):
    def __init__(self, failure_kind: str, message: str) -> None:
        super().__init__(message)
        self.failure_kind = failure_kind  # The harness reports this kind, with the bare message.


def warm_up() -> None:
    """Build once. Every cell gets its own copy of the result."""
    if not _tree().exists():
        lay_out()
        build()


def lay_out() -> None:
    """The lab's shell calls this too, and so has the source files even if their build failed."""
    if not _tree().exists():
        shutil.copytree(_HERE / "tree", _tree())
        # All files arrive with one time, so make would take a library built by hand to be up to date.
        for path in filter(Path.is_file, _tree().rglob("*") if _PLAN["build"] else ()):
            if b"\0" in path.read_bytes():
                os.utime(path, (path.stat().st_mtime - 60,) * 2)


def build() -> None:
    done = subprocess.run(
        ["sh", "-c", _PLAN["build"]],
        cwd=_tree(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if done.returncode:
        said = done.stdout.decode(errors="replace").replace(f"{_tree()}/", "").strip()
        raise ProgramFailed("build", _explained(said, done.returncode))


def solve(instance: dict[str, Any], seconds: float, seed: int, start: object = None) -> Iterator[object]:
    began = time.monotonic()
    variables = {**os.environ, "LOOP_SEED": str(seed)}
    # Files, unlike pipes, cannot block us if the program answers before it has read everything.
    with tempfile.TemporaryFile() as stdin, tempfile.NamedTemporaryFile(suffix=".json") as start_file:
        stdin.write(json.dumps(instance, default=lambda array: array.tolist()).encode() + b"\n")
        stdin.seek(0)
        if start is not None:
            Path(start_file.name).write_text(json.dumps(start), encoding="utf-8")
            variables["LOOP_START"] = start_file.name
        # The cell's clock is already running, and writing a large instance takes a while.
        if (spent := time.monotonic() - began) > max(0.05 * seconds, 0.02):
            seconds = max(seconds - spent, 0.001)
        variables["LOOP_SECONDS"] = f"{seconds:.6f}".rstrip("0").rstrip(".")
        yield from _solutions(stdin.fileno(), variables)


def _solutions(stdin: int, variables: dict[str, str]) -> Iterator[object]:
    command = ["sh", "-c", _PLAN["command"]]
    process = subprocess.Popen(command, cwd=_tree(), env=variables, stdin=stdin, stdout=subprocess.PIPE)
    try:
        for line in process.stdout or ():
            if not line.endswith(b"\n") and process.wait():
                break  # A crash cut this line short, and the crash is what its author should hear of.
            if line.strip():
                yield _parsed(line)
        if status := process.wait():
            kind = "memory" if status in (-signal.SIGKILL, 128 + signal.SIGKILL) else "crash"
            raise ProgramFailed(kind, f"The command {_ending(status)}.")
    finally:
        process.kill()


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line, parse_constant=_refuse)
    except (ValueError, RecursionError):
        quoted = line.decode(errors="replace").strip()[:200]
        raise ProgramFailed(
            "bad_answer",
            f"The program printed a line that is not JSON: {quoted!r}. "
            "Print each solution on one line of stdout, and everything else on stderr.",
        ) from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _ending(status: int) -> str:
    """A shell reports a signal as 128 plus its number."""
    names = {number.value: number.name for number in signal.Signals}
    name = names.get(-status) or names.get(status - 128)
    return f"died of {name}" if name else f"exited with status {status}"


def _explained(output: str, status: int) -> str:
    """Warnings may come before the first error, and the later errors tend to follow from it.

    A table shows only the last line of a failure, so that line repeats the first error.
    """
    error = re.search(r"(?im)^.*(\berror(\[\w+\])?:|undefined reference).*", output)
    start = max(len(output) - MAX_MESSAGE_CHARACTERS, 0)
    excerpt = output[min(start, error.start()) if error else start :][:MAX_MESSAGE_CHARACTERS]
    cause = error[0] if error else output.rpartition("\n")[2]
    return f"{excerpt}\nThe build {_ending(status)}: {cause.strip()[:200] or 'it printed nothing'}".strip()


def _tree() -> Path:
    return Path(os.environ["LOOP_CACHE"], "tree")
