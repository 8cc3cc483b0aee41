"""Which files a solver may have. They are written to the user's disk, under names that a model chose."""

from itertools import pairwise

from nightloop.problem.solver import Solver
from nightloop.problem.watch import is_ignored

MAX_FOLDER_BYTES = 8_000_000
MAX_PATH_BYTES = 240


def objection_to_files(solver: Solver) -> str | None:
    for path in solver.files:
        is_plain = path.isprintable() and "\\" not in path and len(path.encode()) <= MAX_PATH_BYTES
        if not is_plain or any(not part or is_ignored(part) for part in path.split("/")):
            return f"{path[:MAX_PATH_BYTES]!r} is hidden, or is not a plain path inside the solver's folder"
    # Some file systems ignore letter case, and none lets a name be both a file and a folder.
    folded = sorted((f"{path.casefold()}/", path) for path in solver.files)
    for (first, one), (second, other) in pairwise(folded):
        if second.startswith(first):
            return f"the names {one!r} and {other!r} collide"
    if (size := sum(map(len, solver.files.values()))) > MAX_FOLDER_BYTES:
        return f"it holds {size:,} bytes, and the limit is {MAX_FOLDER_BYTES:,}"
    return None
