"""Count the promotions of nightloop's gate and of a fixed median gate over simulated nights.

    python scripts/bench/gate.py [--nights 2000] [--seed report] [WORD ...]

Prints a Markdown table. Words pick the rows whose names contain one of them. See docs/gate.md.
"""

import argparse
from collections.abc import Callable
from random import Random

from gate_nights import NIGHTS, Night, Solver, World
from gate_rules import median_gate, nightloop_gate


def measure(gate: Callable[[World], Solver | None], night: Night, repeats: int, seed: str) -> str:
    """Three table cells: right promotions, wrong promotions and the mean number of cells."""
    right = wrong = cells = 0
    for repeat in range(repeats):
        world = World(night, Random(f"{seed} {night.name} {repeat}"))
        promoted = gate(world)
        cells += world.cells
        if promoted is not None:
            right += promoted is night.better
            wrong += promoted is not night.better
    return f"{right / repeats:.1%} | {wrong / repeats:.2%} | {cells / repeats:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--nights", type=int, default=2000, help="simulated nights a row")
    parser.add_argument("--seed", default="report", help="use another when tuning")
    options = parser.parse_args()
    if options.nights < 1:
        parser.error(f"--nights must be at least 1, not {options.nights}")
    print("| Night | Right | Wrong | Cells | Baseline right | Baseline wrong | Baseline cells |")
    print("|---|---|---|---|---|---|---|")
    for night in NIGHTS:
        if any(word in night.name for word in options.words or [""]):
            ours = measure(nightloop_gate, night, options.nights, options.seed)
            baseline = measure(median_gate, night, options.nights, options.seed)
            print(f"| {night.name} | {ours} | {baseline} |", flush=True)


if __name__ == "__main__":
    main()
