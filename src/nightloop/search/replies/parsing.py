"""Turns a model's reply into a proposal or a review."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from nightloop.problem.shapes import Shape, without_scratch
from nightloop.problem.shapes.neighbours import uses_neighbours
from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.diffs import changed_paths
from nightloop.search.fingerprint import fingerprint, module_level, syntax_tree
from nightloop.search.memory import MAX_KIND_BYTES, MAX_SENTENCE_BYTES, OTHER_KIND
from nightloop.search.proposal import BadProposal, Proposal
from nightloop.search.quoting import one_line
from nightloop.search.replies.blocks import Block, Deletion, Listing, answer_lines, read_blocks
from nightloop.search.replies.edits import Edit, apply_edit, check_frozen_text
from nightloop.search.replies.excerpts import names_left_out
from nightloop.search.replies.one_program import for_the_program
from nightloop.search.replies.placing import placed

MAX_REPLY_CHARACTERS = 2_000_000
MAX_BLOCKS = 100
NO_IDEA = "No idea was stated."

_IDEA = re.compile(r"[\s#*>`]*IDEA\**:[\s*]*(.*)", re.IGNORECASE)
_KIND = re.compile(r"\[kind:([^\]]*)\]", re.IGNORECASE)
_TOP_LEVEL_NAME = re.compile(r"^(?:def |class )\w+|^\w+(?= =)|^(?:import|from) \w+", re.MULTILINE)
_OMISSION = re.compile(
    r"^[ \t]*(?:#|//|/\*|<!--)[ \t(\[]*(?:\.\.\.|…)[ \t(\[]*"
    r"(?:(?:the )?(?:rest|remainder) of|existing|previous code|unchanged|same as before).*"
    r"|^[ \t]*(?:#|//)[ \t(]*(?:the )?rest of (?:the )?(?:code|file|function|class|program|solver) "
    r"(?:is |stays |remains )?(?:unchanged|the same).*"
    r"|^[ \t]*\.\.\.[ \t]*#[ \t(]*(?:unchanged|(?:same )?as before).*",
    re.MULTILINE | re.IGNORECASE,
)
_VERDICT = re.compile(r"[\s#*`]*VERDICT[*`]*:[\s*`]*(pass|flag|unsure)[\s*`.]*", re.IGNORECASE)


@dataclass(frozen=True)
class Review:
    verdict: Literal["pass", "flag", "unsure"]
    text: str


def parse_proposal(reply: str, parent: Solver, *, shape: Shape = "file") -> Proposal:
    """Accepts a whole file or edits to `parent`, whichever was asked for. Raises `BadProposal`."""
    lines = answer_of(reply)
    blocks = list(read_blocks(lines))
    if not blocks and any(line.startswith("def solve(") for line in lines):
        raise BadProposal("edit_malformed", "The code is not in a fence. Put the whole file in one.")
    if not blocks:
        raise BadProposal("no_code", "The reply has neither a fenced file nor a SEARCH/REPLACE block.")
    check_block_count(blocks)
    proposal = Proposal(*_idea_and_kind(lines), _changed(parent, blocks, shape))
    check_proposal(proposal, parent, shape=shape)
    return proposal


def check_proposal(proposal: Proposal, parent: Solver, *, shape: Shape = "file") -> None:
    """Raises `BadProposal` unless this is a whole program that differs from its parent where it may."""
    solver = proposal.solver
    for path in changed_paths(parent, solver):
        check_frozen_text(path, _text(parent, path), _text(solver, path))
    is_python = shape in ("file", "folder")
    if is_python:
        _check_program(proposal, parent)
    if solver.files == parent.files or (is_python and _same_program(solver, parent)):
        raise BadProposal("no_change", "The result is the same program as before. Change the code itself.")


def check_block_count(blocks: Sequence[Block]) -> None:
    if len(blocks) > MAX_BLOCKS:
        raise BadProposal("too_large", f"The reply has {len(blocks)} blocks; the limit is {MAX_BLOCKS}.")


def stated_idea(reply: str) -> tuple[str, str]:
    """Returns a reply's idea and its family of algorithm. Both are empty if it states no idea."""
    idea, kind = _idea_and_kind(answer_lines(reply))
    return ("", "") if idea == NO_IDEA else (idea, kind)


def parse_review(reply: str) -> Review:
    """Only the last line can give the verdict, so a verdict quoted from the code counts for nothing."""
    text = parse_prose(reply)
    stated = _VERDICT.fullmatch(text.rpartition("\n")[2])
    word = stated[1].lower() if stated else ""
    if word == "pass":
        return Review("pass", text)
    if word == "flag":
        return Review("flag", text)
    return Review("unsure", text)


def parse_prose(reply: str) -> str:
    """Returns the text of a reply, such as a post-mortem, without the thinking before it."""
    return "\n".join(answer_lines(reply)).strip()


def answer_of(reply: str) -> list[str]:
    if not reply.strip():
        raise BadProposal("empty", "The reply is empty.")
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise BadProposal(
            "too_large", f"The reply has {len(reply)} characters; the limit is {MAX_REPLY_CHARACTERS}."
        )
    lines = answer_lines(reply)
    if not any(map(str.strip, lines)):
        raise BadProposal("thinking_only", "The reply holds only thinking, and no answer.")
    return lines


def _idea_and_kind(lines: Sequence[str]) -> tuple[str, str]:
    idea = next((found[1] for found in map(_IDEA.match, lines) if found), "").strip("*` ")
    idea = one_line(idea, MAX_SENTENCE_BYTES)
    kind = one_line(tag[1].lower(), MAX_KIND_BYTES) if (tag := _KIND.search(idea)) else ""
    return _KIND.sub("", idea).strip("* ") or NO_IDEA, kind or OTHER_KIND


def _changed(parent: Solver, blocks: Sequence[Block], shape: Shape) -> Solver:
    if shape == "repository":
        return _changed_repository(parent, blocks)
    if shape == "imported":
        return applied(parent, for_the_program(blocks, parent, in_lab=False))
    if shape != "file" or len(parent.files) > 1:
        return _changed_folder(parent, blocks, shape)
    if any(block.path not in ("", ENTRY) for block in blocks):
        with suppress(BadProposal):  # Unless solver.py imports it, another name is a slip for solver.py.
            if uses_neighbours(folder := _changed_folder(parent, blocks, shape)):
                return folder
    return _changed_solver(parent, blocks)


def _changed_folder(parent: Solver, blocks: Sequence[Block], shape: Shape) -> Solver:
    changes = placed(blocks, parent, shape)
    fences = [block for block in blocks if isinstance(block, Listing)]
    if not changes and len(fences) == len(parent.files) == 1:
        changes = [Listing(next(iter(parent.files)), fences[0].language, fences[0].text)]
    return without_scratch(_changed_repository(parent, changes))


def _changed_solver(parent: Solver, blocks: Sequence[Block]) -> Solver:
    edits = [Edit(ENTRY, block.search, block.replace) for block in blocks if isinstance(block, Edit)]
    listings = [block for block in blocks if isinstance(block, Listing)]
    complete = [listing.text for listing in listings if "def solve(" in listing.text]
    if rewritten := _rewritten_beside_edits(parent, blocks) if edits else None:
        return rewritten
    if edits:
        try:
            return applied(parent, edits)
        except BadProposal:
            if not complete:
                raise
    texts = complete or [listing.text for listing in listings if listing.language[:2] in ("", "py")]
    if not texts:
        raise BadProposal("no_code", "The reply has neither a fenced Python file nor a SEARCH/REPLACE block.")
    # An earlier version may come before the final file, and a short excerpt may come after it.
    longest = max(map(len, texts))
    final = next(text for text in reversed(texts) if 2 * len(text) >= longest)
    return applied(parent, [Listing(ENTRY, "python", final)])


def _rewritten_beside_edits(parent: Solver, blocks: Sequence[Block]) -> Solver | None:
    """A fence beside edits is a new file, and no excerpt, if it has all that the parent defines."""
    old = _text(parent, ENTRY)
    names = {*_TOP_LEVEL_NAME.findall(old), "def solve"}
    for row, block in reversed(list(enumerate(blocks))):
        if (
            isinstance(block, Listing)
            and block.text != old
            and names <= set(_TOP_LEVEL_NAME.findall(block.text))
        ):
            later = [
                Edit(ENTRY, each.search, each.replace) for each in blocks[row:] if isinstance(each, Edit)
            ]
            try:
                return applied(parent, [Listing(ENTRY, "python", block.text), *later])
            except BadProposal:  # The edits are written against the parent.
                return None
    return None


def _changed_repository(parent: Solver, blocks: Sequence[Block]) -> Solver:
    named = [block for block in blocks if block.path]
    if not named or any(isinstance(block, Edit) and not block.path for block in blocks):
        raise BadProposal("no_path", "Put a line `FILE: path` before each block or whole file.")
    return applied(parent, named)


def applied(solver: Solver, blocks: Sequence[Block]) -> Solver:
    before = solver.files.get(ENTRY, b"")
    for block in blocks:
        if not block.path:
            raise BadProposal("no_path", "Put a line `FILE: path` before each block or whole file.")
        if isinstance(block, Deletion):
            solver = _without(solver, block.path)
            continue
        old = _text(solver, block.path)
        ending = "\r\n" if old.count("\r\n") == old.count("\n") > 0 else "\n"
        new = apply_edit(old.replace(ending, "\n"), block) if isinstance(block, Edit) else block.text
        if omission := next((line for line in _OMISSION.findall(new) if line.strip() not in old), None):
            raise BadProposal(
                "truncated", f"{block.path} leaves out code at {one_line(omission, 80)!r}. Write it all out."
            )
        data = new.replace("\n", ending).encode(errors="surrogateescape")
        solver = Solver({**solver.files, block.path: data})
    is_rewritten = any(isinstance(block, Listing) and block.path == ENTRY for block in blocks)
    if is_rewritten and (names := names_left_out(solver.files.get(ENTRY, b""), before)):
        raise BadProposal(
            "truncated",
            f"The new {ENTRY} leaves out {one_line(', '.join(names), 200)}, which it still uses. "
            "Write the whole file, or change a part of it with a SEARCH/REPLACE block.",
        )
    return solver


def _without(solver: Solver, path: str) -> Solver:
    if path not in solver.files:
        raise BadProposal("edit_not_found", f"{one_line(path, 200)} is not among the files you may delete.")
    return Solver({name: data for name, data in solver.files.items() if name != path})


def _text(solver: Solver, path: str) -> str:
    return solver.files.get(path, b"").decode(errors="surrogateescape")


def _same_program(solver: Solver, parent: Solver) -> bool:
    try:
        return fingerprint(solver) == fingerprint(parent)
    except BadProposal:  # The parent of a repair may not parse.
        return False


def _check_program(proposal: Proposal, parent: Solver) -> None:
    files = proposal.solver.files
    try:
        for path in changed_paths(parent, proposal.solver):
            if path != ENTRY and path.endswith(".py") and path in files:
                syntax_tree(files[path], path)
        if not _defines_solve(proposal.solver):
            raise BadProposal("no_solve", f"{ENTRY} must be whole and define solve(instance, seconds, seed).")
    except BadProposal as error:
        error.draft = None if error.kind == "too_large" else proposal
        raise


def _defines_solve(solver: Solver) -> bool:
    importable = ("solve", "*") if len(solver.files) > 1 else ()
    return ENTRY in solver.files and any(
        (isinstance(node, ast.FunctionDef) and node.name == "solve")
        or (isinstance(node, ast.alias) and (node.asname or node.name) in importable)
        or (isinstance(node, ast.Name) and node.id == "solve" and isinstance(node.ctx, ast.Store))
        for node in module_level(syntax_tree(solver.files[ENTRY]))
    )
