"""What `loop try` costs beyond its cells. Run it on an otherwise idle machine.

    python scripts/bench/try.py [--sandbox KIND] [--time S] [--pairs N] [--workers N] [--repeats N]

It compares the bundled CVRP challenger with a copy that differs in one constant. The first command warms the
caches and is not counted. The goal is 1.2 times the cells' own time, divided among the workers, plus 3 s.
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path
from statistics import median

from nightloop.problem.finding import BUILT_IN

sys.path.append(str(Path(__file__).resolve().parents[1] / "trials"))
from trial_workspace import trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sandbox", default="docker")
    parser.add_argument("--time", type=float, default=2)
    parser.add_argument("--pairs", type=int, default=8)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    challenger = BUILT_IN / "cvrp/challengers/sisr.py"
    changed = re.sub(r"(?m)^MEAN_REMOVED = \d+", "MEAN_REMOVED = 7", challenger.read_text(encoding="utf-8"))
    with trial() as workspace:
        workspace.write("changed.py", changed)

        def timed(pairs: int) -> tuple[float, float]:
            flags = ("--sandbox", options.sandbox, "--time", options.time, "--workers", options.workers)
            began = time.perf_counter()
            result = workspace.loop(
                "try", "--problem", "cvrp", "changed.py", "--against", challenger, "--pairs", pairs, *flags
            )
            if result.get("pairs") != pairs or result["failures"]:
                sys.exit(f"The comparison did not finish: {result}")
            return time.perf_counter() - began, result["cell_seconds"] / options.workers

        timed(pairs=1)
        walls, cells = zip(*(timed(options.pairs) for _ in range(options.repeats)), strict=True)
    wall, goal = median(walls), 1.2 * median(cells) + 3
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, {options.sandbox}")
    print(f"loop try: {wall:.1f} s for {median(cells):.1f} s of cells; the goal is {goal:.1f} s")
    if wall > goal:
        sys.exit("The goal is missed.")


if __name__ == "__main__":
    main()
