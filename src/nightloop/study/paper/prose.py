"""The model's part of a paper: what it is told, and what it may write."""

import re
from dataclasses import dataclass

from nightloop.config.tables import did_you_mean
from nightloop.literature.ranking import excerpts
from nightloop.report.text import plain
from nightloop.search.prompts.renderer import Templates
from nightloop.search.quoting import one_line
from nightloop.store.searches import Paper
from nightloop.study.asking import Unusable
from nightloop.study.asking_prompts import MAX_CORRECTION_BYTES
from nightloop.study.paper.citations import CITATION, unknown_citations
from nightloop.study.paper.numerals import masked, stray_numbers
from nightloop.study.paper.subject import Experiment, Subject

SECTIONS = ("Abstract", "Introduction", "Discussion")
PLACEHOLDER = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")
MOST_RETRIEVED = 30
"""So many of the papers that were found are offered for citing, the best matches first."""

_QUESTION_BYTES, _REFERENCE_BYTES, _OUTCOME_BYTES, _PLACEHOLDER_BYTES = 6_000, 10_000, 8_000, 10_000
MAX_PROMPT_BYTES = (
    _QUESTION_BYTES + _REFERENCE_BYTES + _OUTCOME_BYTES + _PLACEHOLDER_BYTES + MAX_CORRECTION_BYTES + 3_000
)

_TEMPLATES = Templates("nightloop.study")

_HEADING = re.compile(r"^ {0,3}#+[ \t]*(.*?)[ \t#]*$", re.MULTILINE)
_OTHER_SOURCE = re.compile(r"\w+://\S*|\bwww\.\S+|\bdoi\b|\barxiv\b|\bet\.? al\b|\[[^\]]*\]?", re.IGNORECASE)
# HTML or a code fence could hide the sections that follow it.
_MARKUP = re.compile(r"<[!/?A-Za-z]|&\w+;|```|~~~")
# Here \0 stands for a placeholder. A sign, a unit or another placeholder next to it would change its value.
_ALTERED = re.compile(
    r"""[^\s("'\u201c\u2014]\0|\0[^\s.,;:)"'\u201d\u2014-]|\0-(?![a-z])|\0-fold|\0\s+[\0%\u00d7]"""
)


@dataclass(frozen=True)
class Prose:
    sections: dict[str, str]
    """The text of each section, in which the placeholders are not filled in yet."""
    authorship: str


def prompt(subject: Subject) -> str:
    """The prompt names each number but never gives its value, so it tells nothing of a confirmation."""
    found = [paper for key, paper in subject.papers.items() if key not in subject.references]
    # The race's many numbers come last, where a cut costs least.
    numbers = sorted(subject.numbers.values(), key=lambda number: ".race_" in number.name)
    placeholders = ["{{" + number.name + "}}: " + number.meaning for number in numbers]
    outcomes = [
        *(_outcome(each, subject.question) for each in subject.experiments),
        *(f"Not tested: {each}" for each in subject.not_tested),
    ]
    return _TEMPLATES.render(
        "paper.md",
        question=subject.question or subject.title,
        question_bytes=_QUESTION_BYTES,
        references=_references(subject, found[:MOST_RETRIEVED]),
        cited_by="key" if found else "file name",
        reference_bytes=_REFERENCE_BYTES,
        outcomes=outcomes,
        outcome_bytes=_OUTCOME_BYTES,
        placeholders=placeholders,
        placeholder_bytes=_PLACEHOLDER_BYTES,
    )


def read_sections(reply: str, subject: Subject) -> dict[str, str]:
    """Returns the text under each heading, or raises Unusable with every fault that it finds."""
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
    faults += unknown_citations(text, subject.papers)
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
    if stray := stray_numbers(rest, known_names(subject), subject.question):
        faults.append(f"The prose holds numbers that are not from the ledger: {_listed(stray)}.")
    return faults


def known_names(subject: Subject) -> str:
    """Returns text that no model wrote. A name in it may be used in the prose even if it holds digits."""
    states = [source.state for source in subject.sources if source.state]
    labels = [name for state in states for name in (*state.candidates, *state.frozen.targets)]
    keys = [experiment.key for experiment in subject.experiments]
    read = [*subject.references.values(), *subject.summaries.values()]
    titles = [paper.title for paper in subject.papers.values()]
    return " ".join([subject.problem, subject.question, *read, *titles, *labels, *keys])


def _references(subject: Subject, found: list[Paper]) -> list[str]:
    share = _REFERENCE_BYTES // max(len(subject.references) + len(found), 1)
    about = " ".join([subject.title, *(each.hypothesis for each in subject.experiments)])
    texts = {name: _gist(text, about, share) for name, text in subject.references.items()}
    texts |= {paper.key: f"{paper.title}. {subject.summaries.get(paper.key, '')}" for paper in found}
    return [f"[@{name}] {one_line(text, max(share - len(name) - 8, 20))}" for name, text in texts.items()]


def _gist(text: str, about: str, most_bytes: int) -> str:
    """If not even one passage fits, the file's opening has to do."""
    return excerpts({"": text}, about, most_bytes).get("") or text[:most_bytes]


def _outcome(experiment: Experiment, statement: str) -> str:
    lines = [f"{experiment.key}, {experiment.title}: {experiment.ending}. {experiment.reason}"]
    if experiment.hypothesis:
        lines.append(f"  Hypothesis: {experiment.hypothesis}")
    if experiment.source and (state := experiment.source.state):
        for one in state.candidates.values():
            idea = one_line(masked(one.proposal.idea, statement=statement), 160)
            lines.append(f"  {one.name} ({one.proposal.origin}), {state.status_of(one)}: {idea}")
    return "\n".join(lines)


def _listed(found: list[str]) -> str:
    return ", ".join(repr(one_line(each, 60)) for each in found[:20])
