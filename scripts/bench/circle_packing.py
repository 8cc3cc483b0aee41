"""Run the circle-packing challenger against its goals. Exits 1 if one is missed.

Each row runs in a process pinned to its own core, compiled before the clock starts. Every answer is verified.
"""

from bench_goals import Challenger, Row, parse_options, results
from bench_tools import PROBLEMS, read_records

CHALLENGER = Challenger(PROBLEMS / "circle_packing", "basin_hopping", maximises=True)


def main() -> int:
    records = read_records(CHALLENGER.folder)
    rows = [
        Row("26", 60, records["26"], 2.635983),
        Row("32", 120, records["32"], 2.937945),  # AlphaEvolve's value, rounded up
        *(Row(str(n), 120, records[str(n)], 0.998 * records[str(n)]) for n in range(101, 115)),
    ]
    options = parse_options(__doc__, rows)
    print("| N | Limit | Goal | Value | Record | Below the record | Goal reached |\n" + "|---" * 7 + "|")
    missed = False
    for row, result in results(CHALLENGER, rows, options):
        missed |= result.reached_at is None
        print(
            f"| {row.target} | {row.seconds} s | {row.goal:.6f} | {result.value:.9f} | {row.record:.9f} "
            f"| {1 - result.value / row.record:z.4%} | {result.reached} |",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
