#!/bin/sh
# Promotes a two-module solver that needs ortools, and the C++ example, in Docker. Then it exports both and
# calls them from a virtual environment without nightloop. It needs `loop` on the PATH, g++ and a package index.
set -eu
[ $# -eq 1 ] || { echo "usage: $0 NEW-DIR" >&2; exit 2; }
mkdir "$1" && cd "$1"
mkdir -p problems/packing/solver orders
printf 'sandbox = "docker"\n[problems.packing]\ninstances = "orders"\n' > loop.toml
cat > problems/packing/problem.toml <<'END'
direction = "max"
seconds = 2
instance_suffixes = [".txt"]
requirements = ["ortools"]
END
cat > problems/packing/problem.py <<'END'
def read_instance(path):
    rows = [[int(word) for word in line.split()] for line in open(path)]
    return {"capacity": rows[0][0], "items": rows[1:]}


def evaluate(instance, solution):
    items = instance["items"]
    if not isinstance(solution, list) or not all(type(i) is int and 0 <= i < len(items) for i in solution):
        raise ValueError("a solution is a list of items' numbers")
    if len(set(solution)) < len(solution) or sum(items[i][0] for i in solution) > instance["capacity"]:
        raise ValueError("these items do not fit")
    return sum(items[i][1] for i in solution)
END
cat > problems/packing/solver/knapsack.py <<'END'
from ortools.algorithms.python import knapsack_solver


def best_of(items, capacity):
    search = knapsack_solver.KnapsackSolver(knapsack_solver.KNAPSACK_DYNAMIC_PROGRAMMING_SOLVER, "")
    search.init([value for _, value in items], [[weight for weight, _ in items]], [capacity])
    search.solve()
    return [i for i in range(len(items)) if search.best_solution_contains(i)]
END
cat > problems/packing/solver/solver.py <<'END'
from knapsack import best_of

CONSIDERED = 10


def solve(instance, seconds, seed):
    return best_of(instance["items"][:CONSIDERED], instance["capacity"])
END
cp -R problems/packing/solver better
sed -i 's/= 10$/= 40/' better/solver.py
awk 'BEGIN {
    srand(1)
    for (day = 10; day < 40; day++) {
        file = "orders/day-" day ".txt"
        print 300 > file
        for (item = 0; item < 40; item++) printf "%d %d\n", 1 + 59 * rand(), 1 + 99 * rand() > file
        close(file)
    }
}'

loop run --problem packing --candidate better
loop export --problem packing --out shipped/packing --name packer
loop new tour --language cpp
loop run --problem tour
loop export --problem tour --out shipped/tour --name tourer

python3 -m venv production
production/bin/pip install --quiet -c shipped/packing/constraints.txt shipped/packing shipped/tour
production/bin/python -B - <<'END'
import importlib.util, random, runpy, time
import packer, tourer

assert importlib.util.find_spec("nightloop") is None
for package, name in ((packer, "packing"), (tourer, "tour")):
    hooks = runpy.run_path(f"problems/{name}/problem.py")
    if package is packer:
        instance = hooks["read_instance"]("orders/day-10.txt")
    else:
        instance = hooks["generate"](random.randrange(1000))
    package.warm_up()
    began = time.monotonic()
    solution = package.solve(instance, 1, 1)
    print(name, hooks["evaluate"](instance, solution), f"after {time.monotonic() - began:.2f} s of 1 s")
END
