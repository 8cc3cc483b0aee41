"""A month of small gains through the real command line, on a toy problem whose true values are known.

    python scripts/bench/month.py [--nights 30] [--cells 2000] [--workers 2] [--seed 1]

Each night a scripted provider proposes 20 changes to the solver that it is shown. One of them adds 0.2 of a
cell's noise, and the rest lose as much. The night's deadline is set from the last night's pace, so that it
has time for about --cells cells. See docs/gate.md.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

STEP, CANDIDATES = 0.2, 20
MANIFEST = (
    'direction = "max"\nseconds = 0.2\n[targets]\ndevelopment = ["a", "b", "c", "d", "e", "f", "g", "h"]\n'
)
PROBLEM = """
import random

def generate(seed):
    return {"noise": random.Random(seed).lognormvariate(0, 0.4)}

def load(target):
    return generate(target)

def evaluate(instance, solution):
    return 500 + float(solution)
"""
SOLVER = """
import random

EFFECT = {effect}
NAME = "{name}"

def solve(instance, seconds, seed):
    return random.Random(NAME + str(seed)).gauss(EFFECT, instance["noise"])
"""
PROVIDER = """
import os, pathlib, random, re, sys
prompt, count = sys.stdin.read(), pathlib.Path(sys.argv[1])
if os.environ["LOOP_PURPOSE"] != "generation":
    sys.exit(print("VERDICT: pass"))
night, number = map(int, count.read_text().split())
count.write_text(f"{{night}} {{number + 1}}")
is_good = number == random.Random(f"{seed} {{night}}").randrange({candidates})
effect = float(re.search(r"^EFFECT = (.*)", prompt, re.MULTILINE)[1]) + ({step} if is_good else -{step})
source = {solver!r}.format(effect=round(effect, 6), name=f"{seed} {{night}} {{number}}")
print(f"IDEA: A scripted step.\\n```python{{source}}```")
"""


def prepare(root: Path, seed: int) -> None:
    folder = root / "problems" / "toy"
    folder.mkdir(parents=True)
    provider = PROVIDER.format(seed=seed, candidates=CANDIDATES, step=STEP, solver=SOLVER)
    command = json.dumps([sys.executable, "-S", str(root / "provider.py"), str(root / "count")])
    table = f'[providers.scripted]\nkind = "command"\nfamily = "scripted"\ncommand = {command}\n'
    files = {
        folder / "problem.toml": MANIFEST,
        folder / "problem.py": PROBLEM,
        folder / "solver.py": SOLVER.format(effect=0, name="first"),
        root / "provider.py": provider,
        root / "loop.toml": f'sandbox = "process"\nallow_unisolated = true\n{table}price = {{ call = 0 }}\n',
    }
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")


def loop(root: Path, *arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "nightloop", *map(str, arguments), "--workspace", str(root), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def true_effect(root: Path) -> float:
    champion = root / "best" / "toy" / "solver.py"
    found = re.search(r"EFFECT = (.*)", champion.read_text(encoding="utf-8")) if champion.exists() else None
    return float(found[1]) if found else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for flag, default in {"--nights": 30, "--cells": 2000, "--workers": 2, "--seed": 1}.items():
        parser.add_argument(flag, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root, cells, wrong, promotions, seconds_per_cell = Path(folder), 0, 0, 0, 0.035
        prepare(root, options.seed)
        for night in range(options.nights):
            (root / "count").write_text(f"{night} 0", encoding="utf-8")
            limits = ("--wall-minutes", options.cells * seconds_per_cell / 60, "--workers", options.workers)
            before = true_effect(root)
            result = loop(root, "run", "--problem", "toy", "--iters", CANDIDATES, *limits)
            cells, seconds_per_cell = cells + result["cells"], result["seconds"] / result["cells"]
            promotions += result["promoted"]
            wrong += result["promoted"] and true_effect(root) <= before
            print(
                f"Night {night + 1}: {result['cells']} cells, champion {true_effect(root):+.1f}", flush=True
            )
        offered, verified = STEP * options.nights, loop(root, "verify")["ok"]
        print(
            f"Banked {true_effect(root):.1f} of {offered:.1f}, at {cells / options.nights:.0f} cells a night."
        )
        print(f"{promotions} promotions, {wrong} of them wrong. loop verify says ok: {verified}.")


if __name__ == "__main__":
    main()
