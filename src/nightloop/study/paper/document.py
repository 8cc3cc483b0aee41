"""The paper as Markdown. Its numbers are placeholders until the last step, which fills in them all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote

from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.report.text import short
from nightloop.search.briefing import joined, section
from nightloop.store.searches import Paper
from nightloop.study.paper import citations
from nightloop.study.paper.citations import CITATION
from nightloop.study.paper.escaping import escaped
from nightloop.study.paper.facts import Number, decided
from nightloop.study.paper.numerals import MASK, masked
from nightloop.study.paper.prose import PLACEHOLDER, Prose, known_names
from nightloop.study.paper.subject import Experiment, SearchMade, Subject

_METHOD = """\
A cell is one run of one solver on one instance with one seed, and its value is {value_source}. A pair is \
the champion's and a candidate's cells on the same instance and seed. Its gain is the candidate's relative \
improvement, so positive is better.

Candidates race on the development targets, and the leader becomes the finalist. Since the race chose it, \
its race gain flatters it. The finalist then meets the champion on fresh pairs, in a betting test that is \
valid whenever it stops. It is confirmed if the test rules out that it gains nothing, and its mean gain \
reaches the threshold. Intervals are 95% intervals that hold at any stopping point."""

_STUDY_METHOD = """\
Hypotheses registered: {{study.hypotheses}}, each with its metric and threshold before any was run. The \
study's alpha of {{study.alpha}} is split between their runs, so it bounds the chance that any \
confirmation among them is wrong. They ran in order, each against the champion of its time, and each is \
credited only with the candidates that a model wrote for it."""

_ROUNDS_METHOD = """\
Each hypothesis first had a short run, and those runs shared half of the alpha equally. If it was not \
confirmed, but had a candidate ahead of the champion or had run out of budget, it was kept for a second run. \
The second runs shared the other half, and what was left of the money."""

_SEARCHES = """\
These searches were made. A model's verdict on novelty rests on what they found, on the references and on \
the problem's earlier attempts. It is no proof that an idea is new."""
_NO_SEARCHES = """\
No search was made for the directions. A model judged novelty only against the references, if any, and \
the problem's earlier attempts."""

_TALLY = """\
Confirmed: {{study.confirmed}}. Refuted: {{study.refuted}}. Inconclusive: {{study.inconclusive}}. \
Broken harness: {{study.broken_harness}}. Out of budget: {{study.out_of_budget}}."""

_NUMBERS_HEADING = "Where the numbers come from"
_NUMBERS = f"""\
Every result above links here by its name. [The notebook](paper.ipynb) recomputes each number and figure \
from the ledgers. In a model's hypothesis, idea or query, `{MASK}` stands for a number that was not \
measured; the ledger has the exact words."""


def markdown(subject: Subject, prose: Prose, paths: Mapping[str, str], figures: Iterable[str]) -> str:
    """`paths` gives each source's path from the paper's folder, by its key. `figures` are file names."""
    figures, listed = list(figures), bibliography(subject, prose)
    written = {name: _cited(text, subject, citations.labels(listed)) for name, text in prose.sections.items()}
    text = joined(
        f"# {escaped(subject.title)}",
        f"*{escaped(prose.authorship)}*",
        section("Abstract", written["Abstract"]),
        section("Introduction", written["Introduction"]),
        section("Method", *_method(subject)),
        section("What was searched", *_searches(subject)),
        section(
            "Results",
            _TALLY if subject.study else "",
            *(_experiment(each, subject, figures) for each in subject.experiments),
            _bullets("### Directions that were not tested", subject.not_tested),
        ),
        section("Discussion", written["Discussion"]),
        _bullets("## Cautions", subject.cautions),
        section("References", citations.reference_list(listed)),
        section(_NUMBERS_HEADING, _NUMBERS, *_provenance(subject, paths)),
    )
    numbers = subject.numbers
    return PLACEHOLDER.sub(lambda found: f"[{escaped(numbers[found[1]].text)}][{found[1]}]", text) + "\n"


def prose_as_text(text: str) -> str:
    """Escapes `$` and `_`, except in code, placeholders and citations, and where they are escaped already."""
    kept = rf"\\.|`[^`\n]*`|{PLACEHOLDER.pattern}|{CITATION.pattern}"
    return re.sub(
        rf"{kept}|(?P<sign>[$_])", lambda found: f"\\{found[0]}" if found["sign"] else found[0], text
    )


def bibliography(subject: Subject, prose: Prose) -> list[Paper]:
    """The papers that the prose cites, and all of the user's own references."""
    papers = subject.papers
    cited = citations.cited("\n".join(prose.sections.values()), papers)
    return list(dict.fromkeys([*cited, *(papers[name] for name in subject.references)]))


def _cited(text: str, subject: Subject, labels: Mapping[str, str]) -> str:
    def link(found: re.Match[str]) -> str:
        [paper] = citations.cited(found[0], subject.papers)
        return f"([{escaped(labels[paper.key])}](#references))"

    return CITATION.sub(link, prose_as_text(text))


def _searches(subject: Subject) -> list[str]:
    known = known_names(subject)
    in_labs = (
        SearchMade(f"A model in {key}", masked(search.query, known, subject.question), search)
        for key, search in subject.lab_searches
    )
    rows = [
        (escaped(each.purpose), escaped(each.query), escaped(each.search.outcome))
        for each in (*subject.searches, *in_labs)
    ]
    opening = _SEARCHES if subject.searches else _NO_SEARCHES
    return [opening if subject.study else "", _table(("For", "Words", "Answers"), list(dict.fromkeys(rows)))]


def _method(subject: Subject) -> list[str]:
    states = [source.state for source in subject.sources if source.state]
    value_source = states[0].frozen.value_source if states else "recomputed by the problem's verifier"
    return [
        _METHOD.format(value_source=value_source),
        _STUDY_METHOD if subject.study else "",
        _ROUNDS_METHOD if subject.has_second_round else "",
    ]


def _experiment(experiment: Experiment, subject: Subject, figures: Sequence[str]) -> str:
    key, state = experiment.key, experiment.source.state if experiment.source else None
    return joined(
        f"### {key}: {escaped(experiment.title)}",
        f"> {escaped(experiment.hypothesis)}" if experiment.hypothesis else "",
        f"**{experiment.ending.capitalize()}.** {prose_as_text(experiment.reason)}",
        *(_measurements(key, state, subject) if state else ()),
        *(
            f"![{name.removesuffix('.png').replace('-', ' ')}](figures/{name})"
            for name in figures
            if name.startswith(f"{key}-")
        ),
    )


def _measurements(key: str, state: RunState, subject: Subject) -> list[str]:
    frozen, numbers = state.frozen, subject.numbers
    setting = (
        f"Run `{frozen.run_id}` started from the champion `{short(frozen.champion)}`. "
        f"Development targets: {_placeholder(key, 'targets')}. "
        f"Seconds per cell: {_placeholder(key, 'seconds')}{frozen.cell_size.if_bigger}. "
        f"Spent on models: {_placeholder(key, 'spent')}."
    )
    if frozen.mode != "research":
        values = [each for name, each in numbers.items() if name.startswith(f"{key}.") and ".value" in name]
        rows = [(escaped(each.meaning), _placeholder(each.name)) for each in values]
        return [setting, _table(("Measured", "Value"), rows)]
    gate = (
        f"Candidates: {_placeholder(key, 'candidates')}. Threshold: {_placeholder(key, 'threshold')}. "
        f"Alpha: {_placeholder(key, 'alpha')}."
    )
    known = known_names(subject)
    candidates = [_candidate(key, state, one, known, subject.question) for one in state.candidates.values()]
    headings = ("Candidate", "From", "Idea, as stated", "Race gain", "Race pairs", "Outcome")
    finalists = [f"{key}.{each.opened.candidate}" for each in decided(state)]
    return [
        f"{setting} {gate}",
        _table(headings, candidates),
        *(_confirmation(finalist, state, numbers) for finalist in finalists),
    ]


def _candidate(
    key: str, state: RunState, candidate: Candidate, known: str, statement: str
) -> tuple[str, ...]:
    proposal, name = candidate.proposal, f"{key}.{candidate.name}"
    author = proposal.provider if proposal.origin == "model" else proposal.origin
    by_no_model = proposal.origin in ("bundled", "file", "tuner")
    idea = proposal.idea if by_no_model else masked(proposal.idea, known, statement)
    race = (
        (_placeholder(name, "race_gain"), _placeholder(name, "race_pairs")) if candidate.gains else ("-", "-")
    )
    status = state.status_of(candidate).replace("_", " ")
    return (candidate.name, escaped(author), escaped(idea), *race, status)


def _confirmation(name: str, state: RunState, numbers: Mapping[str, Number]) -> str:
    interval = (
        f" (interval {_placeholder(name, 'low')} to {_placeholder(name, 'high')})"
        if f"{name}.low" in numbers
        else ""
    )
    population = state.frozen.population
    kinds = []
    if population.targets:
        kinds.append("the concealed targets" if population.concealed else "the development targets")
    if population.generated:
        kinds.append("freshly generated instances")
    return (
        f"In its confirmation, {name.rpartition('.')[2]} gained {_placeholder(name, 'gain')}{interval} over "
        f"{_placeholder(name, 'pairs')} fresh pairs. "
        f"Its evidence was {_placeholder(name, 'evidence')}, where "
        f"{_placeholder(name, 'needed')} was needed. This covers {' and '.join(kinds)}, and nothing beyond."
    )


def _provenance(subject: Subject, paths: Mapping[str, str]) -> list[str]:
    parts = []
    for source in subject.sources:
        rows = [
            (f"`{each.name}`", escaped(each.text), escaped(each.meaning), _ranges(each.lines))
            for each in source.numbers
        ]
        path = paths[source.key]
        parts += [
            f"From [{escaped(path)}]({quote(path)}), up to the line with the hash `{short(source.hash)}`:",
            _table(("Name", "Value", "Meaning", "Lines"), rows),
        ]
    anchor = _NUMBERS_HEADING.lower().replace(" ", "-")
    return [*parts, "\n".join(f"[{name}]: #{anchor}" for name in subject.numbers)]


def _placeholder(*name: str) -> str:
    return "{{" + ".".join(name) + "}}"


def _bullets(heading: str, items: Sequence[str]) -> str:
    return joined(heading, "\n".join(f"- {escaped(item)}" for item in items)) if items else ""


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else ""


def _ranges(lines: Sequence[int]) -> str:
    """Writes line numbers such as 1, 2, 3 and 7 as "1-3, 7"."""
    runs: list[list[int]] = []
    for line in lines:
        if runs and line == runs[-1][-1] + 1:
            runs[-1].append(line)
        else:
            runs.append([line])
    return (
        ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs) or "no such event"
    )
