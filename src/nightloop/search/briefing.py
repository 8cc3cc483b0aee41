"""The parts of a prompt that describe the task: the problem, the rules, the code and the reply format."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from nightloop.problem.solver import Solver
from nightloop.search.quoting import clip, fenced, one_line

MAX_BRIEF_BYTES = 16_000
MAX_NOTES_BYTES = 6_000
MAX_HYPOTHESIS_BYTES = 2_000

_SOLVER_RULES = """\
- The solver is one Python file that defines `solve(instance, seconds, seed)`.
- It has {seconds:g} seconds on one core, with no network. Besides the standard library it can import: \
{packages}.
- `yield` a feasible solution early, then each better one. The last to arrive in time is scored, and a \
solver still running then is killed and keeps that score. Stop by the clock, not by an iteration count.
- A solution is made of JSON values, NumPy arrays and NumPy numbers, all finite.
- Draw all randomness from `seed`, which is below 2**31.
- Imports and an optional `warm_up()`, which gets no instance, run before the clock starts.{numba}
- One crash or infeasible answer disqualifies the solver. A verifier recomputes every value.
- Mark the few constants that matter, and a tuner will search them for you: `NAME = 10  # tune: 4..30` or \
`NAME = 0.5  # tune: 0.01..5 log`. Every value in the range must be safe."""

_NUMBA = """ Mark hot loops `@numba.njit(cache=True)` and call them from `warm_up()` with the argument \
types that `solve` uses; otherwise compiling eats your time."""

_REPOSITORY_RULES = """\
- The solver is a set of files in a repository. Change only the paths that the problem allows, and never \
the benchmark, its tests or CI.
- It must build and pass its tests. A benchmark run has {seconds:g} seconds on one core, with no network.
- Keep the program correct, and leave the way its metric is measured and printed as it is."""

_FAIR_PLAY = """\
- A winner is reviewed, then tested on fresh seeds and on instances you may not have seen. Stored answers, \
special cases for known instances and leaning on the verifier's tolerance are all rejected."""

_IDEA = """\
Start with one line in this form, where the family is a short name such as `annealing` or `construction`:

IDEA: [kind: <family>] <one sentence: what changes and why it should help>"""

_WHOLE_FILE = """\
Then give {what} in a fenced code block, with nothing left out or abbreviated."""

_EDITS = """\
Then give your edits as one or more blocks like this:

<<<<<<< SEARCH
lines copied exactly from the current code
=======
the lines that replace them
>>>>>>> REPLACE

Each SEARCH part must match exactly one place. Blocks apply in order. For a rewrite, give {what} in a \
fenced code block instead."""


@dataclass(frozen=True)
class Briefing:
    problem: str
    brief: str
    direction: Literal["min", "max"]
    seconds: float
    requirements: tuple[str, ...]
    mode: Literal["full", "diff"]
    notes: str
    hypothesis: str = ""
    repository: bool = False
    targets: tuple[str, ...] = ()
    """Shown only for a repository, whose brief lists every benchmark, each with its own direction."""


def section(title: str, *paragraphs: str) -> str:
    """Nothing at all if there is nothing to say."""
    return joined(f"## {title}", *paragraphs) if any(paragraphs) else ""


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def problem_section(briefing: Briefing) -> str:
    aim = f"{'Lower' if briefing.direction == 'min' else 'Higher'} values are better."
    if briefing.repository and briefing.targets:
        aim = f"To improve: {one_line(', '.join(briefing.targets), 500)}."
    return section(
        f"Problem: {one_line(briefing.problem, 100)}",
        clip(briefing.brief.strip(), MAX_BRIEF_BYTES),
        f"{aim} A gain is the relative improvement over the champion, the solver "
        "trusted so far, on the same instance and seed. A positive gain is always better.",
    )


def rules_section(briefing: Briefing) -> str:
    rules = (_REPOSITORY_RULES if briefing.repository else _SOLVER_RULES).format(
        seconds=briefing.seconds,
        packages=one_line(", ".join(dict.fromkeys(["numpy", *briefing.requirements])), 500),
        numba=_NUMBA if any(name.startswith("numba") for name in briefing.requirements) else "",
    )
    return section("Rules", f"{rules}\n{_FAIR_PLAY}")


def user_sections(briefing: Briefing) -> str:
    return joined(
        section("The hypothesis to test", clip(briefing.hypothesis.strip(), MAX_HYPOTHESIS_BYTES)),
        section("Notes from the user", clip(briefing.notes.strip(), MAX_NOTES_BYTES)),
    )


def reply_section(briefing: Briefing, solver: Solver) -> str:
    what = "each changed file" if briefing.repository else "the complete solver.py"
    has_markers = any(b"EVOLVE-BLOCK-START" in data for data in solver.files.values())
    return section(
        "Your reply",
        _IDEA,
        (_EDITS if briefing.mode == "diff" else _WHOLE_FILE).format(what=what),
        "Put a line `FILE: <path>` before each block. A new path creates a file, and a line "
        "`DELETE: <path>` deletes one."
        if briefing.repository
        else "",
        "In a file with EVOLVE-BLOCK-START and EVOLVE-BLOCK-END markers, change only the lines between "
        "them. Keep the markers and everything else exactly as it is."
        if has_markers
        else "",
    )


def listing(briefing: Briefing, solver: Solver, paths: Iterable[str] | None = None) -> str:
    """The source in full, or only those of `paths` that the solver has."""
    if not briefing.repository:
        return fenced(solver.source, "python")
    chosen = sorted(solver.files if paths is None else solver.files.keys() & paths)
    return joined(*(f"FILE: {one_line(path, 500)}\n{_content(solver.files[path])}" for path in chosen))


def _content(data: bytes) -> str:
    return "(binary)" if b"\0" in data else fenced(data.decode(errors="replace"))
