"""The solver.py of a repository's cell. It runs inside the sandbox, and imports nothing of nightloop."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

MAX_OUTPUT_BYTES = 1_000_000


def warm_up() -> None:
    """Build and test once. Every cell gets its own copy of the result."""
    tree, plan = _tree(), json.loads(Path("plan.json").read_bytes())
    if not tree.exists():
        shutil.copytree("tree", tree)
        for path, destination in plan["links"].items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).symlink_to(destination)
        for step in filter(plan.get, ("build", "test")):
            _run(step, plan[step], {})


def solve(instance: dict[str, Any], seconds: float, seed: int) -> dict[str, Any]:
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
