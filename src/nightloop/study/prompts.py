"""What a study asks of models. Nothing here has seen a confirmation."""

from collections.abc import Mapping, Sequence

from nightloop.problem.scaffold import TEMPLATE_FILES, template
from nightloop.search.briefing import MAX_BRIEF_BYTES, joined, section
from nightloop.search.quoting import as_data, fenced, one_line
from nightloop.study.events import Direction
from nightloop.study.statement import MAX_STATEMENT_BYTES

MAX_REFERENCE_BYTES = 60_000

_GAPS = """\
Review the statement for gaps that would make an experiment meaningless: the objective, the constraints, \
the instances, and what counts as success. Give one line for each real gap, the gravest first:

GAP: <a question that its author can answer in a sentence>

If there is none, reply `NO GAPS`."""

_DRAFT = f"""\
Write the problem folder for this statement: {", ".join(TEMPLATE_FILES)}, and no other file. Put a line \
`FILE: <name>` before each, and give each whole in a fenced block (four backticks if it holds a fence).

- problem.py builds its instances itself, the same on every call. It touches no file and no network, and \
imports only the standard library and NumPy. A person will read it before it runs, so keep it short.
- `evaluate` gets any JSON value from an untrusted solver, and raises ValueError unless it is feasible.
- solver.py is a simple, correct starting point. Neither it nor brief.md names a confirmation target."""

_ATTACK = """\
You are the adversary. Look for an answer that `evaluate` accepts and should not, or values better than it \
deserves: wrong types, missing or repeated parts, negative or huge numbers, tolerances. Look for a rule of \
the statement that it leaves out, for an instance that gives its answer away, and for any use of files, \
processes or the network. Describe each hole with an answer that exploits it.

End with a line `VERDICT: pass` if there is none, else `VERDICT: flag` or `VERDICT: unsure`."""

_DIRECTION_FORMAT = """\
DIRECTION: <a short title>
HYPOTHESIS: <one line: what to change in the solver, and why that should gain>
THRESHOLD: <the least mean gain that would matter, as a fraction such as 0.002>"""

_NOVELTY = """\
Has this direction already been tried, according to the references or the earlier attempts above? An idea \
that a reference only suggests has not. Say why in a sentence or two, and end with a line `VERDICT: new` or \
`VERDICT: tried`."""


def background(statement: str, references: Mapping[str, str], brief: str = "") -> str:
    share = max(MAX_REFERENCE_BYTES // max(len(references), 1), 200)
    return joined(
        section("The statement", as_data(statement, 2 * MAX_STATEMENT_BYTES)),
        section("The problem", as_data(brief, MAX_BRIEF_BYTES) if brief else ""),
        *(
            section(f"Reference {one_line(name, 200)}", as_data(text, share))
            for name, text in references.items()
        ),
    )


def gaps(context: str) -> str:
    return joined(context, section("Your reply", _GAPS))


def draft(context: str) -> str:
    return joined(
        context,
        section("An example, for another problem", _listing(template())),
        section("Your reply", _DRAFT),
    )


def redraft(context: str, files: Mapping[str, bytes], objection: str) -> str:
    return joined(
        context,
        section("Your last draft", _listing(files)),
        section("What is wrong with it", as_data(objection, 8_000)),
        section("Your reply", _DRAFT),
    )


def attack(context: str, files: Mapping[str, bytes]) -> str:
    return joined(context, section("Another model's draft", _listing(files)), section("Your reply", _ATTACK))


def directions(context: str, champion: str, count: int) -> str:
    task = f"Propose up to {count} distinct, untried directions for beating this solver, best first, each as:"
    return joined(
        context,
        section("The champion", as_data(champion, 30_000)),
        section("Your reply", task, _DIRECTION_FORMAT),
    )


def novelty(context: str, direction: Direction, kept: Sequence[Direction]) -> str:
    return joined(
        context,
        section("Already in this study, which counts as tried", *map(_quoted, kept)),
        section("The direction", _quoted(direction)),
        section("Your reply", _NOVELTY),
    )


def reframe(context: str, direction: Direction, reason: str) -> str:
    return joined(
        context,
        section("A direction that has already been tried", _quoted(direction), as_data(reason, 2_000)),
        section("Your reply", "Reframe it so that it tests something untried, as:", _DIRECTION_FORMAT),
    )


def _quoted(direction: Direction) -> str:
    return as_data(f"{direction.title}: {direction.hypothesis}", 3_000)


def _listing(files: Mapping[str, bytes]) -> str:
    return joined(*(f"FILE: {name}\n{fenced(data.decode(errors='replace'))}" for name, data in files.items()))
