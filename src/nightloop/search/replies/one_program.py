"""Reading a reply for an imported task, whose solver is one program that need define no `solve`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.replies.blocks import Block, Listing
from nightloop.search.replies.edits import Edit
from nightloop.search.replies.excerpts import is_elided

_MARKED = re.compile(r"(?ms)^[^\w\n]*EVOLVE-BLOCK-START\b.*?^[^\w\n]*EVOLVE-BLOCK-END\b[^\n]*")
_DEFINITION = re.compile(r"(?m)^(?:def|class) \w+")


def for_the_program(blocks: Sequence[Block], solver: Solver, *, in_lab: bool) -> list[Block]:
    """Return the blocks that change something, each with its path.

    In the lab, a block that names another file is for a script of the author's own.
    """
    names = [path for path in solver.files if re.fullmatch(r"solver(\.\w+)?", path)]
    name = max(names, key=lambda path: len(solver.files[path]), default=ENTRY)
    old = solver.files.get(name, b"").decode(errors="replace")
    changes: list[Block] = []
    fences = [block for block in blocks if isinstance(block, Listing) and not block.path]
    for block in blocks:
        if block.path or isinstance(block, Edit):
            # A brief often calls the program by the name that it has in the task.
            is_own_script = in_lab and block.path and not block.path.startswith("initial")
            changes.append(block if is_own_script else replace(block, path=name))
    if not any(block.path == name for block in changes):
        whole = [fence for fence in fences if _is_whole(fence.text, old)]
        if fences and not whole and not in_lab:
            whole = [max(fences, key=lambda fence: len(fence.text))]
        changes += [replace(fence, path=name) for fence in whole[-1:]]
    return [_completed(block, old) if block.path == name else block for block in changes]


def _is_whole(text: str, old: str) -> bool:
    """Whether a fence holds a new program, and not a quotation from the old one."""
    if _MARKED.search(old):
        return bool(_MARKED.search(text))
    if is_elided(text, old):
        return False
    definitions = set(_DEFINITION.findall(old))
    if definitions and definitions <= set(_DEFINITION.findall(text)):
        return True
    return 2 * len(text) >= len(old) and text.strip() not in old


def _completed(block: Block, old: str) -> Block:
    """A fence that holds just the marked blocks replaces those, and the rest of the program stays."""
    if not isinstance(block, Listing) or _MARKED.sub("", block.text).strip():
        return block
    marked = _MARKED.findall(block.text)
    if not marked or len(marked) != len(_MARKED.findall(old)):
        return block
    return replace(block, text=_MARKED.sub(lambda _: marked.pop(0), old))
