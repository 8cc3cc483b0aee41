"""The model's part of a paper: what it is told, and what it may write."""

import re
from dataclasses import dataclass

from nightloop.config.tables import did_you_mean
from nightloop.report.text import plain
from nightloop.search.briefing import joined, section
from nightloop.search.quoting import as_data, one_line
from nightloop.study.paper.adviser import MAX_CORRECTION_BYTES, Unusable
from nightloop.study.paper.numerals import masked, stray_numbers
from nightloop.study.paper.subject import Experiment, Subject

SECTIONS = ("Abstract", "Introduction", "Discussion")
PLACEHOLDER = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")
CITATION = re.compile(r"\[@([^\[\]]+)\]")

_QUESTION_BYTES, _REFERENCE_BYTES, _OUTCOME_BYTES, _PLACEHOLDER_BYTES = 6_000, 10_000, 8_000, 10_000
MAX_PROMPT_BYTES = (
    _QUESTION_BYTES + _REFERENCE_BYTES + _OUTCOME_BYTES + _PLACEHOLDER_BYTES + MAX_CORRECTION_BYTES + 3_000
)

_HEADING = re.compile(r"^ {0,3}#+[ \t]*(.*?)[ \t#]*$", re.MULTILINE)
_OTHER_SOURCE = re.compile(r"\w+://\S*|\bwww\.\S+|\bdoi\b|\barxiv\b|\bet\.? al\b|\[[^\]]*\]?", re.IGNORECASE)
_MARKUP = re.compile(r"<[!/?A-Za-z]|&\w+;|```|~~~")  # it could hide the sections that follow
# A sign, a unit or another value against a value, here \0, would make a new number of it.
_ALTERED = re.compile(
    r"""[^\s("'\u201c\u2014]\0|\0[^\s.,;:)"'\u201d\u2014-]|\0-(?![a-z])|\0-fold|\0\s+[\0%\u00d7]"""
)
_RULES = """\
Write three sections of a short paper, headed `## Abstract`, `## Introduction` and `## Discussion`, and \
nothing else. The method, the tables and the figures are added for you. Use plain paragraphs.

- You are not shown the measurements. Wherever a number belongs, write its placeholder, such as \
`{{name}}`, and it is filled in from the ledger. It brings its own sign and unit, so set it apart like a \
word. Do not guess whether it is large or small.
- Write no number yourself, in digits or in words. That includes years, "one", "half", "twice", "a third" \
and "percent". Labels such as h1 and c2 are fine.
- Cite only the references above, as `[@file name]`. No other source, author, link or bracket.
- Give negative and inconclusive results the same room as positive ones, and claim no more than each \
ending says."""


@dataclass(frozen=True)
class Prose:
    sections: dict[str, str]
    """Still with placeholders."""
    authorship: str


def prompt(subject: Subject) -> str:
    """It holds no value of any number, and so nothing that a confirmation measured."""
    share = _REFERENCE_BYTES // max(len(subject.references), 1)
    references = [
        f"[@{name}] {one_line(text, max(share - len(name) - 8, 20))}"
        for name, text in subject.references.items()
    ]
    # The race's many numbers come last, where a cut costs least.
    numbers = sorted(subject.numbers.values(), key=lambda number: ".race_" in number.name)
    placeholders = [f"{{{{{number.name}}}}}: {number.meaning}" for number in numbers]
    outcomes = [*map(_outcome, subject.experiments), *(f"Not tested: {each}" for each in subject.not_tested)]
    return joined(
        section("The question", as_data(subject.question or subject.title, _QUESTION_BYTES)),
        section("References", as_data("\n".join(references) or "None.", _REFERENCE_BYTES)),
        section("What was tried, and how it ended", as_data("\n".join(outcomes), _OUTCOME_BYTES)),
        section("Placeholders", as_data("\n".join(placeholders), _PLACEHOLDER_BYTES)),
        section("Your reply", _RULES),
    )


def read_sections(reply: str, subject: Subject) -> dict[str, str]:
    """Raises Unusable, naming every fault."""
    _, *parts = _HEADING.split(plain(reply))
    headings, bodies = [each.capitalize() for each in parts[::2]], [each.strip() for each in parts[1::2]]
    if sorted(headings) != sorted(SECTIONS) or not all(bodies):
        found = ", ".join(headings) or "none"
        raise Unusable(f"The prose needs exactly the sections {', '.join(SECTIONS)}, but it has: {found}.")
    if faults := _faults("\n\n".join(bodies), subject):
        raise Unusable(" ".join(faults))
    return dict(zip(headings, bodies, strict=True))


def template_prose(subject: Subject, why: str) -> Prose:
    endings = " ".join(
        f"{each.key}: {each.ending}." if subject.study else each.reason for each in subject.experiments
    )
    sections = {
        "Abstract": f"This is a report on solvers for the problem `{subject.problem}`. {endings}",
        "Introduction": "The question is whether a candidate beats the champion, the solver trusted so far.",
        "Discussion": "Only a confirmation's gain is an estimate. A candidate that lost is evidence against "
        "that code at this time limit, and not against every use of its idea.",
    }
    return Prose(sections, f"No model wrote this paper: its prose is a fixed template, because {why}.")


def _faults(text: str, subject: Subject) -> list[str]:
    numbers, faults = subject.numbers, []
    for name in dict.fromkeys(PLACEHOLDER.findall(text)):
        if name not in numbers:
            faults.append(f"There is no placeholder {name!r}.{did_you_mean(name, numbers)}")
    for name in dict.fromkeys(CITATION.findall(text)):
        if name not in subject.references:
            faults.append(f"The citation {name!r} is not among the given references.")
    rest = CITATION.sub(" ", PLACEHOLDER.sub(" ", text))
    if "{{" in rest or "}}" in rest:
        faults.append("A placeholder is malformed.")
    marked = re.sub(r"[*_`~\\]", "", PLACEHOLDER.sub("\0", text))
    if altered := [each.replace("\0", "{{...}}") for each in _ALTERED.findall(marked)]:
        faults.append(f"A placeholder is joined to a sign, a unit or another one: {_listed(altered)}.")
    if outside := _OTHER_SOURCE.findall(rest):
        faults.append(f"The prose cites or links outside the given references: {_listed(outside)}.")
    if markup := _MARKUP.findall(rest):
        faults.append(f"The prose holds HTML or a code block: {_listed(markup)}.")
    if stray := stray_numbers(rest, known_names(subject)):
        faults.append(f"The prose holds numbers that are not from the ledger: {_listed(stray)}.")
    return faults


def known_names(subject: Subject) -> str:
    """Text that no model wrote, in which a name may hold digits."""
    states = [source.state for source in subject.sources if source.state]
    labels = [name for state in states for name in (*state.candidates, *state.frozen.targets)]
    keys = [experiment.key for experiment in subject.experiments]
    return " ".join([subject.problem, subject.question, *subject.references.values(), *labels, *keys])


def _outcome(experiment: Experiment) -> str:
    lines = [
        f"{experiment.key}, {experiment.title}: {experiment.ending}. {experiment.reason}",
        *filter(None, [experiment.hypothesis and f"  Hypothesis: {experiment.hypothesis}"]),
    ]
    if experiment.source and (state := experiment.source.state):
        for one in state.candidates.values():
            idea = one_line(masked(one.proposal.idea), 160)
            lines.append(f"  {one.name} ({one.proposal.origin}), {state.status_of(one)}: {idea}")
    return "\n".join(lines)


def _listed(found: list[str]) -> str:
    return ", ".join(repr(one_line(each, 60)) for each in found[:20])
