"""The shapes of a solver: one Python file, a folder of Python, or a program in any language."""

from typing import Literal

Shape = Literal["file", "folder", "program", "repository"]

SOLVER_FOLDER = "solver"
SCRATCH = "scratch/"
"""Where an author keeps the files of its draft that are no part of the solver."""
