"""Gives each of a run's templates the values that it shows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.briefing import MAX_BRIEF_BYTES, MAX_COMMENT_BYTES, Briefing, joined
from nightloop.search.diffs import changed_paths, diff
from nightloop.search.memory import (
    MAX_OUTPUT_BYTES,
    MAX_RETROSPECTIVE_BYTES,
    MAX_SENTENCE_BYTES,
    Attempt,
    Memory,
)
from nightloop.search.prompts.figures import gains_line, size
from nightloop.search.prompts.findings import best_first, describe, recollect
from nightloop.search.prompts.large_repository import index_of, shown_in_full
from nightloop.search.prompts.profiles import TargetProfile, convergence_lines, counter_lines, profile_table
from nightloop.search.prompts.renderer import Templates
from nightloop.search.quoting import fenced, one_line
from nightloop.search.user_notes import MAX_NOTES_BYTES

MAX_PROMPT_BYTES = 80_000
"""This does not count the solvers that a prompt is about or a review's diff, because those are never cut."""

MAX_DATA_FILE_BYTES = 32_000

Aim = Literal["improve", "start_line", "continue_line"]

_TEMPLATES = Templates(
    "nightloop.search.prompts",
    gains_line=gains_line,
    profile_table=profile_table,
    convergence_lines=convergence_lines,
    counter_lines=counter_lines,
    size=size,
)
_LIMITS = {
    "MAX_BRIEF_BYTES": MAX_BRIEF_BYTES,
    "MAX_COMMENT_BYTES": MAX_COMMENT_BYTES,
    "MAX_NOTES_BYTES": MAX_NOTES_BYTES,
    "MAX_OUTPUT_BYTES": MAX_OUTPUT_BYTES,
    "MAX_RETROSPECTIVE_BYTES": MAX_RETROSPECTIVE_BYTES,
    "MAX_SENTENCE_BYTES": MAX_SENTENCE_BYTES,
}

SYSTEM = _TEMPLATES.text("system.md")
LAB_SYSTEM = _TEMPLATES.text("lab_system.md")


def generation_prompt(
    briefing: Briefing,
    parents: Sequence[Solver],
    profiles: Sequence[TargetProfile],
    memory: Memory,
    champion: str,
    load: Callable[[str], Solver],
    *,
    output: str = "",
    aim: Aim = "improve",
) -> str:
    """Asks for a change to the first parent. If there is a second, the model is asked to borrow from it."""
    first, *others = parents

    def shown(parent: Solver, paths: Iterable[str] | None = None) -> dict[str, object]:
        return {
            "is_champion": parent.hash == champion,
            "result": _last_result(parent, memory, champion),
            "code": _listing(briefing, parent, paths),
        }

    current, borrowed = shown(first), [shown(other, changed_paths(first, other)) for other in others]
    values = {
        "current": current,
        "others": borrowed,
        "profiles": profiles,
        "output": output,
        "aim": aim,
        "memory": recollect(memory, champion, {parent.hash for parent in parents}, load),
        "has_markers": _has_markers(first),
    }
    room = MAX_PROMPT_BYTES + sum(len(str(parent["code"]).encode()) for parent in (current, *borrowed))
    for squeeze in (1, 2, 4, 8):  # If the parts are too long together, those about the past get less room.
        prompt = _prompt("generation.md", briefing, squeeze=squeeze, **values)
        if len(prompt.encode()) <= room:
            break
    return prompt


def repair_prompt(briefing: Briefing, solver: Solver, error: str, unusable_reply: str = "") -> str:
    code = _listing(briefing, solver)
    return _prompt(
        "repair.md", briefing, code=code, error=error, reply=unusable_reply, has_markers=_has_markers(solver)
    )


def review_prompt(briefing: Briefing, champion: Solver, finalist: Solver, idea: str) -> str:
    code = _listing(briefing, finalist, changed_paths(champion, finalist))
    return _prompt("review.md", briefing, idea=idea, diff=diff(champion, finalist), code=code)


def revision_prompt(briefing: Briefing, solver: Solver, objection: str, gains: Mapping[str, float]) -> str:
    return _prompt(
        "revision.md",
        briefing,
        code=_listing(briefing, solver),
        gains=gains,
        objection=objection,
        has_markers=_has_markers(solver),
    )


def pull_request_prompt(
    briefing: Briefing, base: Solver, head: Solver, attempts: Sequence[Attempt] = ()
) -> str:
    """Asks for a change to `head` that answers the briefing's comments."""
    return _prompt(
        "pull_request.md",
        briefing,
        diff=diff(base, head),
        code=_listing(briefing, head, first=changed_paths(base, head)),
        attempts=[describe(attempt, attempt.champion) for attempt in attempts],
        has_markers=_has_markers(head),
    )


def postmortem_prompt(
    briefing: Briefing,
    parent: Solver,
    loser: Solver,
    attempt: Attempt,
    profiles: Sequence[TargetProfile] = (),
    output: str = "",
) -> str:
    result = describe(attempt, attempt.champion)
    return _prompt(
        "postmortem.md",
        briefing,
        result=result,
        diff=diff(parent, loser),
        code=_listing(briefing, loser, changed_paths(parent, loser)),
        profiles=profiles,
        output=output,
    )


def retrospective_prompt(briefing: Briefing, attempts: Sequence[Attempt], previous: str) -> str:
    ranked = sorted(attempts, key=best_first)
    results = [describe(attempt, attempt.champion, by_target=False) for attempt in ranked]
    return _prompt("retrospective.md", briefing, previous=previous, results=results)


def question_prompt(briefing: Briefing, question: str, solver: Solver) -> str:
    """Puts one role's question to another. `solver` is the asker's draft."""
    return _prompt("question.md", briefing, question=question, code=_listing(briefing, solver))


def memory_sections(memory: Memory, champion: str, load: Callable[[str], Solver]) -> str:
    """Returns only the part of a prompt that tells of earlier attempts. A study shows this too."""
    recollection = recollect(memory, champion, (), load)
    return _TEMPLATES.render("parts/memory.md", memory=recollection, squeeze=1, **_LIMITS).lstrip("\n")


def task_sections(briefing: Briefing) -> str:
    """Returns the user's notes, the problem and the rules. The notes lead, because a client may cut this."""
    return joined(*(_prompt(f"parts/{part}.md", briefing).strip() for part in ("notes", "problem", "rules")))


def notes_sections(notes: str, problem_notes: str) -> str:
    """Returns only the part of a prompt that holds the user's notes. A study shows this too."""
    briefing = {"notes": notes, "problem_notes": problem_notes, "role_prompt": ""}
    return _TEMPLATES.render("parts/notes.md", briefing=briefing, **_LIMITS).lstrip("\n")


def _prompt(template: str, briefing: Briefing, **values: object) -> str:
    """Each template must open with a heading, because a client may take a leading slash for a command."""
    return _TEMPLATES.render(template, briefing=briefing, **values, **_LIMITS) + "\n"


def _last_result(solver: Solver, memory: Memory, champion: str) -> str:
    for attempt in (*reversed(memory.recent), *memory.near_misses):
        if attempt.solver == solver.hash:
            return describe(attempt, champion)
    return ""


def _has_markers(solver: Solver) -> bool:
    return any(b"EVOLVE-BLOCK-START" in data for data in solver.files.values())


def _listing(
    briefing: Briefing, solver: Solver, paths: Iterable[str] | None = None, *, first: Iterable[str] = ()
) -> str:
    """Returns the source in fences. For several files, `paths` can limit which are shown."""
    if not (briefing.repository or briefing.is_folder) and solver.files.keys() == {ENTRY}:
        return fenced(solver.source, "python")
    chosen = sorted(solver.files if paths is None else solver.files.keys() & paths)
    sizes = {path: len(solver.files[path]) for path in chosen}
    shown = shown_in_full(briefing, sizes, first) if briefing.repository else chosen
    others = index_of(briefing, {path: sizes[path] for path in sizes.keys() - shown})
    return joined(*(f"FILE: {one_line(path, 500)}\n{_content(path, solver)}" for path in shown), others)


def _content(path: str, solver: Solver) -> str:
    data = solver.files[path]
    if len(data) > MAX_DATA_FILE_BYTES and path.endswith((".csv", ".tsv", ".json", ".txt", ".dat")):
        start = fenced(data[:500].decode(errors="replace"))
        return f"({len(data):,} bytes of data, which start as follows)\n{start}"
    return "(binary)" if b"\0" in data else fenced(data.decode(errors="replace"))
