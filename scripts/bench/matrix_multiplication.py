"""Run the matrix-multiplication challenger against its goals. Exits 1 if one is missed.

Each row runs in a process pinned to its own core, compiled before the clock starts. Every answer is verified.
"""

from bench_goals import Challenger, Row, parse_options, results
from bench_tools import PROBLEMS, read_records

CHALLENGER = Challenger(PROBLEMS / "matrix_multiplication", "flip_graph", maximises=False)
GOALS = {"2x2x2": 7, "3x3x3": 23, "4x4x4": 49}


def main() -> int:
    records = read_records(CHALLENGER.folder)
    rows = [Row(target, 60, records[target], goal) for target, goal in GOALS.items()]
    options = parse_options(__doc__, rows)
    print("| Size, over the integers | Limit | Goal | Rank | Record | Goal reached |\n" + "|---" * 6 + "|")
    missed = False
    for row, result in results(CHALLENGER, rows, options):
        missed |= result.reached_at is None
        print(
            f"| {row.target} | {row.seconds} s | {row.goal} | {result.value:g} | {row.record:g} "
            f"| {result.reached} |",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
