"""Compare the lab, single replies and OpenEvolve, with the same model, start, brief and limit on replies.

    python scripts/bench/side_by_side.py DIR --config loop.toml --provider NAME --openevolve PROGRAM

The loop.toml defines the provider. PROGRAM is `openevolve-run`, from `pip install openevolve`. Each arm
works in DIR/PROBLEM/ARM, and one that has finished is not run again. Then every final solver is scored
against the start, on instances and seeds that no arm saw. The model's code runs only in the sandbox.
"""

import argparse
import math
import statistics
from contextlib import closing
from pathlib import Path

from side_by_side_arms import ARMS, PROBLEMS, Arm, Cells, Result, run_nightloop, set_up
from side_by_side_peer import run_openevolve

from nightloop.problem.manifest import Metric
from nightloop.problem.solver import Solver
from nightloop.stats.gain import finite
from nightloop.stats.intervals import interval
from nightloop.store.measurements import gain_between

FIRST_FRESH_SEED = 2_000_000_000
Values = list[float | None]


def run_arm(arm: Arm, options: argparse.Namespace) -> None:
    if arm.name == "openevolve":
        result = run_openevolve(arm, options.provider, options.replies, options.openevolve)
    else:
        turns = options.turns if arm.name == "lab" else 1
        result = run_nightloop(arm, options.provider, options.replies, turns, options.cell_minutes)
    arm.result_file.write_text(result.model_dump_json(indent=1), encoding="utf-8")


def fresh_values(arms: list[Arm], results: list[Result], pairs: int) -> tuple[Metric, list[Values]]:
    """The values of the start, and then of each arm's solver. One worker runs all of an instance."""
    with closing(Cells(arms[0])) as cells:
        solvers = [cells.problem.starting_solver, *(Solver.from_source(each.solver) for each in results)]
        seeds = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + pairs)
        rows = cells.run(solvers, [(cells.problem.hooks.call("generate", seed), seed) for seed in seeds])
        metric = cells.problem.manifest.metric
    return metric, [[score.value for score in column] for column in zip(*rows, strict=True)]


def gain_text(metric: Metric, before: Values, after: Values) -> str:
    gains = list(finite([gain_between(metric, old, new) for old, new in zip(before, after, strict=True)]))
    low, high = interval(gains)
    failures = f"; {after.count(None)} cells failed" if None in after else ""
    return f"{statistics.fmean(gains):+.3%} ({low:+.3%} to {high:+.3%}){failures}"


def print_table(arms: list[Arm], pairs: int) -> None:
    results = [Result.model_validate_json(arm.result_file.read_bytes()) for arm in arms]
    metric, (start, *finals) = fresh_values(arms, results, pairs)
    print(f"\n{arms[0].problem}, {pairs} fresh instances or seeds, with 95% intervals\n")
    costs = "Replies | Tokens read | Tokens written | Cell minutes"
    print(f"| Arm | {costs} | Claimed gain | Fresh gain | Fresh gain over {arms[-1].name} |")
    print("|---" * 8 + "|")
    for arm, result, values in zip(arms, results, finals, strict=True):
        over_the_last = "" if arm is arms[-1] else gain_text(metric, finals[-1], values)
        print(
            f"| {arm.name} | {result.replies} | {result.tokens_read:,} | {result.tokens_written:,} "
            f"| {math.ceil(result.cell_seconds / 60)} | {result.claimed_gain:+.3%} "
            f"| {gain_text(metric, start, values)} | {over_the_last} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--provider")
    parser.add_argument("--openevolve", default="openevolve-run", metavar="PROGRAM")
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--replies", type=int, default=30, help="for each arm")
    parser.add_argument("--turns", type=int, default=15, help="the most replies for one candidate in the lab")
    parser.add_argument(
        "--cell-minutes", type=float, default=math.inf, help="after so many, an arm starts no further run"
    )
    parser.add_argument("--pairs", type=int, default=60, help="fresh instances; with 0, nothing is scored")
    options = parser.parse_args()
    for problem in options.problems:
        arms = [Arm(name, problem, options.folder.resolve() / problem / name) for name in options.arms]
        for arm in arms:
            set_up(arm, options.config)
            if arm.result_file.exists():
                continue
            if not options.provider:
                parser.error(f"{problem}/{arm.name} has not been run, so it needs --provider")
            run_arm(arm, options)
        if options.pairs:
            print_table(arms, options.pairs)


if __name__ == "__main__":
    main()
