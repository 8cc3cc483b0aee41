"""Reading a benchmark's metric from what it printed, and having a verify command recompute it."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

from nightloop.problem.repository.contract import Benchmark
from nightloop.problem.repository.git import FILE, SYMLINK, Tree
from nightloop.problem.solver import sha256

_PLAIN_VALUE = re.compile(r'[\w".,:+ \[\]-]{1,70}', re.ASCII)
# Python exits with status 1 after any exception. These are the script's own mistakes, whatever it was given.
_BROKEN_SCRIPT = re.compile(
    r"^Traceback \(most recent call last\):\n(?: .*\n)+(?:Import|ModuleNotFound|Name)Error: .*\Z"
    r'|\AFile ".*", line \d+\n(?: .*\n)*(?:Syntax|Indentation|Tab)Error: .*\Z',
    re.MULTILINE,
)


def printed_metric(output: str, name: str) -> Decimal:
    """Read the metric from the last line that is a JSON object with that key, or raise a ValueError."""
    value = _printed(output, name, parse_float=Decimal, parse_int=Decimal)
    if not isinstance(value, Decimal):
        raise ValueError(f"the metric {name!r} is {value!r:.60}, not a finite number")
    return value


def printed_to_match(output: str, keys: Iterable[str]) -> dict[str, str]:
    """Read the keys of `must_match`, or raise a ValueError. Equal values give the same short text."""
    found = {}
    for key in keys:
        try:
            text = json.dumps(_printed(output, key, parse_float=_number), sort_keys=True)
        except ValueError as error:
            raise ValueError(f"{error}, which must match the base's") from error
        found[key] = (
            text if _PLAIN_VALUE.fullmatch(text) else f"a value with the hash {sha256(text.encode())}"
        )
    return found


def _printed(output: str, key: str, **parsers: Any) -> object:
    for line in reversed(output.split("\n")):
        try:
            values = json.loads(line, **parsers)
        except (ValueError, ArithmeticError, RecursionError):
            continue
        if isinstance(values, dict) and key in values:
            return values[key]
    raise ValueError(f"no line of the output is a JSON object with the key {key!r}")


def _number(text: str) -> float:
    """1.0 is the same number as 1."""
    value = float(text)
    return int(Decimal(text)) if value.is_integer() else value


def verified_metric(
    benchmark: Benchmark,
    base: Tree,
    output: str,
    seed: int,
    seconds: float,
    mounted_at: Callable[[], Path] = Path,
) -> Decimal:
    """Run the verify command, and read the metric from what it prints."""
    printed = run_verify(benchmark, base, output, seed, seconds, mounted_at)
    try:
        return printed_metric(printed, benchmark.metric)
    except ValueError as error:
        raise RuntimeError(f"the verify command printed no metric: {error}") from error


def run_verify(
    benchmark: Benchmark, base: Tree, output: str, seed: int, seconds: float, mounted_at: Callable[[], Path]
) -> str:
    """Run the verify command, and return what it prints. Raise a ValueError if it refuses the output.

    It is trusted, because it comes from the base commit, which no candidate has changed. So it runs on the
    host.
    """
    with tempfile.TemporaryDirectory() as folder:
        export(base, Path(folder), mounted_at)
        done = subprocess.run(
            ["sh", "-c", benchmark.verify or ""],
            cwd=folder,
            env={
                "PATH": os.environ.get("PATH", os.defpath),
                "HOME": folder,
                benchmark.seed_variable: str(seed),
            },
            input=output.encode(),
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    errors = done.stderr.decode(errors="replace").strip().replace(folder, ".")
    said = errors[-300:]
    if done.returncode == 1 and not _BROKEN_SCRIPT.search(errors):
        raise ValueError(f"the verify command refused the output: {said}")
    if done.returncode:
        raise RuntimeError(f"the verify command exited with status {done.returncode}: {said}")
    return done.stdout.decode(errors="replace")


def export(tree: Tree, folder: Path, mounted_at: Callable[[], Path] = Path) -> None:
    """Write the files. Those of a large repository's shared folder become links to it."""
    shared = mounted_at() if any(entry.mounted for entry in tree.values()) else folder
    for relative, entry in tree.items():
        path = folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.mounted:
            path.symlink_to(shared / relative)
        elif entry.mode == SYMLINK:
            path.symlink_to(os.fsdecode(entry.data))
        elif entry.is_file:
            path.write_bytes(entry.data)
            path.chmod(0o644 if entry.mode == FILE else 0o755)
