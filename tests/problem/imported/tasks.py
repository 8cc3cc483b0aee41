"""Small tasks in the formats of OpenEvolve, ShinkaEvolve and SkyDiscover."""

import json
import subprocess
import sys

from nightloop.commands.importing import import_task
from nightloop.files import write_tree
from nightloop.store.workspace import Workspace

PROGRAM = "# EVOLVE-BLOCK-START\ndef guess(seed=0):\n    return 1\n# EVOLVE-BLOCK-END\nFIXED = True\n"

FUNCTION = """
import runpy
def evaluate(path):
    return {"combined_score": runpy.run_path(path)["guess"]()}
"""

SHINKA = """
import argparse
from shinka.core import run_shinka_eval

def summary(guesses):
    return {
        "combined_score": sum(guesses) / len(guesses),
        "public": {"runs": len(guesses), "hint": "aim higher"},
        "private": {"held_back": 987654},
        "text_feedback": "Keep going.",
    }

parser = argparse.ArgumentParser()
parser.add_argument("--program_path")
parser.add_argument("--results_dir")
given = parser.parse_args()
result = run_shinka_eval(
    given.program_path, given.results_dir, "guess", 3,
    aggregate_metrics_fn=summary, validate_fn=lambda guess: (guess >= 0, "A guess is negative."),
)
print(result)
"""

SCRIPT = {
    "evaluator/Dockerfile": "FROM python:3.12-slim\nWORKDIR /benchmark\nCOPY . .\n",
    "evaluator/evaluate.sh": '#!/usr/bin/env bash\nset -euo pipefail\npython /benchmark/judge.py "$1" "$2"\n',
    "evaluator/judge.py": """
import json, runpy, sys
guess = runpy.run_path(sys.argv[1])["guess"]()
score = guess * {"train": 1, "test": 100}[sys.argv[2]]
status = "success" if guess >= 0 else "error"
print("{ not the answer")
print(json.dumps({"status": status, "combined_score": score, "metrics": {"guess": guess}}, indent=1))
""",
}


def write_task(folder, files):
    files = {"initial_program.py": PROGRAM, **files}
    write_tree(folder, {name: text.encode() for name, text in files.items() if text is not None})
    return folder


def imported(tmp_path, files, **options):
    """Import a task, and return the report and the problem."""
    workspace = Workspace(tmp_path / "workspace")
    report = import_task(workspace, write_task(tmp_path / "my task", files), "task", **options)
    return report, workspace.problem("task")


def run_cell(problem, folder, program=None, target="train", seed=1):
    """Run a cell's files as a worker does, with no sandbox. Return its answer and its log."""
    solver = problem.starting_solver
    if program:
        solver = type(solver)({problem.program_name: program.encode()})
    for name, data in problem.runnable(solver).files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    call = f"solver.solve({problem.hooks.call('load', target)!r}, 60, {seed})"
    command = [sys.executable, "-c", f"import json, solver; print('\\n' + json.dumps({call}))"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    printed, _, answer = done.stdout.rstrip().rpartition("\n")
    return json.loads(answer), printed + done.stderr
