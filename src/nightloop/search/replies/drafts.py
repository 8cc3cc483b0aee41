"""Applying a reply in the lab to its author's draft. Unlike a one-reply answer, it need not hold any code."""

from nightloop.problem.shapes import Shape
from nightloop.problem.shapes.neighbours import uses_neighbours
from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.replies.blocks import Block, Listing, answer_lines, read_blocks
from nightloop.search.replies.edits import Edit
from nightloop.search.replies.excerpts import is_whole_solver
from nightloop.search.replies.one_program import for_the_program
from nightloop.search.replies.parsing import answer_of, applied, check_block_count
from nightloop.search.replies.placing import placed


def edited(reply: str, draft: Solver, *, shape: Shape = "file") -> Solver:
    """Return the draft with the reply's edits and whole files applied. Raises `BadProposal`."""
    blocks = list(read_blocks(answer_of(reply))) if reply.strip() else []
    check_block_count(blocks)
    if shape == "imported":
        return applied(draft, for_the_program(blocks, draft, in_lab=True))
    if shape in ("folder", "program") or (shape == "file" and uses_neighbours(draft)):
        return applied(draft, placed(blocks, draft, shape))
    changes = [change for block in blocks if (change := _with_path(block, draft, shape == "repository"))]
    return applied(draft, changes)


def has_bare_fence(reply: str) -> bool:
    """Whether the reply holds a fence with no FILE line, other than a tool's arguments."""
    blocks = read_blocks(answer_lines(reply))
    return any(isinstance(each, Listing) and not each.path and each.language != "json" for each in blocks)


def _with_path(block: Block, draft: Solver, repository: bool) -> Block | None:
    """A block without a path is for solver.py. A fence that is not a whole solver is only a quotation."""
    if block.path or (repository and isinstance(block, Edit)):
        return block
    if isinstance(block, Edit):
        return Edit(ENTRY, block.search, block.replace)
    if isinstance(block, Listing) and not repository and is_whole_solver(block.text, draft):
        return Listing(ENTRY, block.language, block.text)
    return None
