"""Run the discovered solvers of the three problems from mathematics, from nothing. Exits 1 on a missed goal.

Each row runs in a process pinned to its own core, compiled before the clock starts. Every answer is verified.
"""

from bench_goals import Challenger, Row, parse_options, results
from bench_tools import PROBLEMS, read_records

SECONDS = 120
ALPHAEVOLVE = {"erdos_overlap": 0.380923, "autocorrelation": 1.505294}


def rows_of(problem: str) -> list[Row]:
    """For heilbronn, the records are AlphaEvolve's, and the goal is to come within 0.01% of them."""
    return [
        Row(target, SECONDS, record, ALPHAEVOLVE.get(problem, 0.9999 * record))
        for target, record in read_records(PROBLEMS / problem).items()
    ]


def main() -> int:
    rows = {problem: rows_of(problem) for problem in ("heilbronn", *ALPHAEVOLVE)}
    options = parse_options(__doc__, [row for each in rows.values() for row in each])
    print("| Problem | Target | Goal | Value | Record | Goal reached |\n" + "|---" * 6 + "|")
    missed = False
    for problem, its_rows in rows.items():
        challenger = Challenger(PROBLEMS / problem, "discovered", maximises=problem == "heilbronn")
        for row, result in results(challenger, its_rows, options):
            missed |= result.reached_at is None
            print(
                f"| {problem} | {row.target} | {row.goal:.8f} | {result.value:.10f} | {row.record:.10f} "
                f"| {result.reached} |",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
