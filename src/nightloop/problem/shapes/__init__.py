"""The shapes of a solver: one Python file, a folder of Python, or a program in any language."""

from typing import Literal

from nightloop.problem.solver import Solver

Shape = Literal["file", "folder", "program", "repository", "imported"]

SOLVER_FOLDER = "solver"
SCRATCH = "scratch/"
"""Where an author keeps the files of its draft that are no part of the solver."""


def without_scratch(draft: Solver) -> Solver:
    return Solver({path: data for path, data in draft.files.items() if not path.startswith(SCRATCH)})
