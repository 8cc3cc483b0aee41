"""Tells whether two solvers are the same program. Source is parsed here, and never run."""

import ast
import hashlib
import warnings
from collections.abc import Iterator

from nightloop.problem.solver import ENTRY, Solver, sha256
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import one_line

MAX_SOURCE_BYTES = 400_000


def fingerprint(solver: Solver) -> str:
    """Two solvers match if solver.py has the same syntax tree and every other file has the same bytes."""
    digest = hashlib.sha256()
    for path, data in sorted(solver.files.items()):
        content = "\n".join(_flatten(syntax_tree(data))).encode() if path == ENTRY else data
        digest.update(f"{sha256(content)} {path!a}\n".encode())
    return digest.hexdigest()


def syntax_tree(source: bytes, path: str = ENTRY) -> ast.Module:
    if len(source) > MAX_SOURCE_BYTES:
        raise BadProposal("too_large", f"{path} has {len(source)} bytes; the limit is {MAX_SOURCE_BYTES}.")
    if b"\0" in source:
        raise _syntax_error(path, source, source.count(b"\n", 0, source.index(b"\0")) + 1, "a null byte")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError as error:
        raise _syntax_error(path, source, error.lineno or 1, error.msg) from None
    except ValueError as error:
        raise BadProposal("syntax", f"{path} cannot be read: {one_line(str(error), 200)}") from None
    except (RecursionError, MemoryError):  # The parser reports its own stack limit as either of these.
        raise BadProposal("syntax", f"{path} is nested too deeply to parse.") from None
    # Only the compiler refuses these, and hostile source can make compiling take exponential time.
    for node in module_level(tree):
        if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom):
            raise _syntax_error(path, source, node.lineno, "'return' or 'yield' outside a function")
    return tree


def module_level(tree: ast.Module) -> Iterator[ast.AST]:
    """Yields every node that is not inside a function."""
    stack: list[ast.AST] = [tree]
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            stack.extend(ast.iter_child_nodes(node))


def _syntax_error(path: str, source: bytes, line: int, cause: str) -> BadProposal:
    text = b"".join(source.splitlines()[line - 1 : line]).decode(errors="replace")
    return BadProposal(
        "syntax", f"Syntax error in {path}, line {line}: {one_line(cause, 200)}: {one_line(text, 200)}"
    )


def _flatten(tree: ast.AST) -> Iterator[str]:
    """This is like `ast.dump`, but it does not recurse and omits the empty fields that newer Pythons add."""
    stack: list[object] = [tree]
    while stack:
        item = stack.pop()
        if isinstance(item, ast.AST):
            fields = {
                name: value
                for name, value in ast.iter_fields(item)
                if value not in (None, []) and name != "kind"
            }
            yield f"{type(item).__name__}({','.join(fields)})"
            stack.extend(fields.values())
        elif isinstance(item, list):
            yield f"[{len(item)}]"
            stack.extend(item)
        else:
            yield hex(item) if type(item) is int else ascii(item)  # Python will not print a huge decimal.
