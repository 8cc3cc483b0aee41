"""Telling a part of a Python file from a whole one, so that an excerpt never replaces the file."""

import ast
import builtins
import re
from collections.abc import Iterable

from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.fingerprint import module_level, syntax_tree
from nightloop.search.proposal import BadProposal

_DOTS = re.compile(r"^(?:[ \t]*#?|def .*:)[ \t]*(?:\.\.\.|…)[ \t]*(?:#.*)?$", re.MULTILINE)
_EMPTY_BODY = re.compile(r"^[ \t]*(?:except|class)\b.*:\n[ \t]+\.\.\.", re.MULTILINE)


def is_whole_solver(fence: str, parent: Solver) -> bool:
    """Whether a fence with no FILE line is a new solver.py, and not a quotation from the old one."""
    old = parent.files.get(ENTRY, b"").decode(errors="replace")
    # A quotation ends where a line ends, or before its colon or its comment.
    is_part = fence.strip() in old and re.search(rf"(?m){re.escape(fence.strip())}[ \t\r]*(?:[:#]|$)", old)
    is_quoted = is_part and fence.strip() != old.strip()
    return "def solve(" in fence and not is_elided(fence, old) and not is_quoted


def is_elided(fence: str, old: str) -> bool:
    """Whether dots stand for code that was left out. In a comment they do so only in a much shorter text."""
    new_dots = (dots for dots in _DOTS.findall(_EMPTY_BODY.sub("", fence)) if dots not in old.splitlines())
    return any(2 * len(fence) < len(old) or not dots.lstrip().startswith("#") for dots in new_dots)


def names_left_out(new: bytes, old: bytes) -> list[str]:
    """The names that the old file defines, and that the new one still uses without defining them."""
    try:
        before, nodes = syntax_tree(old), list(ast.walk(syntax_tree(new)))
    except BadProposal:  # A syntax error is reported later, with its line.
        return []
    defined = _defined(nodes)
    if "*" in defined:
        return []
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    return sorted((_defined(module_level(before)) & used) - defined - set(dir(builtins)))


def _defined(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        match node:
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case _ if hasattr(node, "name"):  # A function, a class, a caught exception or a pattern.
                names.add(node.name)
    return names
