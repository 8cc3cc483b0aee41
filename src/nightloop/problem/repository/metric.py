"""Reading a benchmark's metric from what it printed, and having a verify command recompute it."""

import json
import os
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path

from nightloop.problem.repository.contract import Benchmark
from nightloop.problem.repository.git import FILE, SYMLINK, Tree


def printed_metric(output: str, name: str) -> Decimal:
    """Read the metric from the last line that is a JSON object with that key, or raise a ValueError."""
    for line in reversed(output.split("\n")):
        try:
            values = json.loads(line, parse_float=Decimal, parse_int=Decimal)
        except (ValueError, ArithmeticError, RecursionError):
            continue
        if isinstance(values, dict) and name in values:
            if not isinstance(values[name], Decimal):
                raise ValueError(f"the metric {name!r} is {values[name]!r:.60}, not a finite number")
            return Decimal(values[name])
    raise ValueError(f"no line of the output is a JSON object with the key {name!r}")


def verified_metric(benchmark: Benchmark, base: Tree, output: str, seed: int, seconds: float) -> Decimal:
    """Run the verify command.

    It is trusted, because it comes from the base commit, which no candidate has changed. So it runs on the
    host.
    """
    with tempfile.TemporaryDirectory() as folder:
        export(base, Path(folder))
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
    said = done.stderr.decode(errors="replace").strip().replace(folder, ".")[-300:]
    if done.returncode == 1:
        raise ValueError(f"the verify command refused the output: {said}")
    if done.returncode:
        raise RuntimeError(f"the verify command exited with status {done.returncode}: {said}")
    try:
        return printed_metric(done.stdout.decode(errors="replace"), benchmark.metric)
    except ValueError as error:
        raise RuntimeError(f"the verify command printed no metric: {error}") from error


def export(tree: Tree, folder: Path) -> None:
    for relative, entry in tree.items():
        path = folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.mode == SYMLINK:
            path.symlink_to(os.fsdecode(entry.data))
        elif entry.is_file:
            path.write_bytes(entry.data)
            path.chmod(0o644 if entry.mode == FILE else 0o755)
