"""Finding the file that each block of a reply is meant for, in a solver that is a folder."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from nightloop.problem.shapes import SOLVER_FOLDER, Shape
from nightloop.problem.shapes.programs import has_main
from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.proposal import BadProposal
from nightloop.search.replies.blocks import Block, Listing
from nightloop.search.replies.edits import Edit, apply_edit
from nightloop.search.replies.excerpts import is_whole_solver


def placed(blocks: Sequence[Block], solver: Solver, shape: Shape) -> Sequence[Block]:
    """Return the blocks that change a file, each with its path. Other fences are only quotations.

    A block without a FILE line is taken where it can only be meant for one file.
    """
    changes = list(_with_paths(blocks, solver))
    fences = [block for block in blocks if isinstance(block, Listing) and not block.path]
    if changes or not fences:
        return changes
    if shape != "program":
        return [replace(fence, path=ENTRY) for fence in fences if is_whole_solver(fence.text, solver)][-1:]
    mains = [path for path, data in solver.files.items() if has_main(data)]
    whole = [fence for fence in fences if has_main(fence.text.encode())]
    return [replace(whole[-1], path=mains[0])] if whole and len(mains) == 1 else []


def _with_paths(blocks: Sequence[Block], solver: Solver) -> Iterator[Block]:
    last_edited = ""
    for block in blocks:
        if block.path:
            yield replace(block, path=_inside(block.path, solver))
        elif isinstance(block, Edit):
            # An edit that matches nothing yet may change what the edit before it wrote.
            last_edited = _only_match(block, solver, last_edited)
            yield replace(block, path=last_edited)


def _inside(path: str, solver: Solver) -> str:
    """Authors also write a path from the problem's folder, as in solver/main.cpp."""
    path, prefix = path.removeprefix("./"), f"{SOLVER_FOLDER}/"
    return path if any(name.startswith(prefix) for name in solver.files) else path.removeprefix(prefix)


def _only_match(edit: Edit, solver: Solver, otherwise: str) -> str:
    """It is empty if the file is unclear, and the author is then asked for a FILE line."""
    if len(solver.files) == 1:
        return next(iter(solver.files))
    matching = [path for path, data in solver.files.items() if _applies(replace(edit, path=path), data)]
    if not matching:
        return otherwise
    return matching[0] if len(matching) == 1 else ""


def _applies(edit: Edit, data: bytes) -> bool:
    with suppress(BadProposal):
        apply_edit(data.decode(errors="replace"), edit)
        return True
    return False
