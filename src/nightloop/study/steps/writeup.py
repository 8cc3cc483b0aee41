"""Writes the study's paper, which reports every hypothesis however it ended."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from nightloop.errors import DamagedError
from nightloop.problem.solver import sha256
from nightloop.study.context import Study
from nightloop.study.events import Ending, Hypothesis, Registered, Tested, Written, novelty_keys
from nightloop.study.paper.build import NOTEBOOK, PAPER, ask_for_prose, build
from nightloop.study.paper.facts import Number, plain_number
from nightloop.study.paper.numerals import masked
from nightloop.study.paper.subject import Experiment, SearchMade, Source, Subject, read_run
from nightloop.study.paper.typeset import typeset
from nightloop.study.statement import title_of
from nightloop.study.steps.rounds import Stage, stages_of


def write_up(study: Study) -> None:
    """A paper that has been deleted is built again, from the recorded prose."""
    folder = study.folder.paper
    if not (study.state.written and (folder / PAPER).exists() and (folder / NOTEBOOK).exists()):
        _write(study, folder)
    if study.options.pdf:
        typeset(folder / PAPER)


def _write(study: Study, folder: Path) -> None:
    study.obey_control()
    study.watcher.note("Writing the paper.")
    prose = ask_for_prose(_subject(study), study.asker, study.guard)
    paper = build(_subject(study), prose, folder)  # Read again, so that the log's hash covers the prose.
    study.record(Written(paper=sha256(paper.read_bytes())))


def _subject(study: Study) -> Subject:
    chain, problem = study.log.chain, study.state.opened.problem
    summaries = {key: text for each in study.state.searches.values() for key, text in each.summaries.items()}
    return Subject(
        title=title_of(study.statement) or f"A study of {problem}",
        problem=problem,
        experiments=[
            *_start(study),
            *(one for each in study.state.hypotheses for one in _experiments(study, each)),
        ],
        question=study.statement,
        references=study.references,
        retrieved=study.state.papers,
        summaries=summaries,
        searches=tuple(_searches(study)),
        has_second_round=bool(study.state.first_iters),
        study=Source("study", chain.path, chain.head.lines, chain.head.hash, list(_numbers(study))),
        not_tested=tuple(_not_tested(study)),
        cautions=tuple(_cautions(study)),
    )


def _start(study: Study) -> Iterator[Experiment]:
    run_id = study.state.prepared.run_id if study.state.prepared else None
    source = read_run("start", study.run_folder(run_id)) if run_id else None
    if source and source.state and source.state.cells:
        ending = "new champion" if source.state.promoted else "champion unchanged"
        reason = "No model took part in this run, and it counts for no hypothesis."
        yield Experiment("start", "Solvers from before the study", "", ending, reason, source)


def _experiments(study: Study, hypothesis: Hypothesis) -> Iterator[Experiment]:
    tested, (first, *later) = study.state.tested[hypothesis.id], stages_of(study.state, hypothesis)
    yield Experiment(
        key=hypothesis.id,
        title=_quoted(study, hypothesis.title),
        hypothesis=_quoted(study, hypothesis.hypothesis),
        ending=tested.ending.replace("_", " "),
        reason=tested.reason,
        source=_source(study, first, study.state.tried.get(first.key, tested).ending),
    )
    for stage in later:
        tried, title = study.state.tried[stage.key], f"The second run of {hypothesis.id}"
        yield Experiment(
            stage.key, title, "", "second run", tried.reason, _source(study, stage, tried.ending)
        )


def _source(study: Study, stage: Stage, ending: Ending) -> Source | None:
    folder = study.run_folder(stage.run_id)
    source = read_run(stage.key, folder)
    if source is None and stage.key in study.state.budgets and ending != "broken_harness":
        raise DamagedError(
            f"The paper needs {folder.ledger}, which is missing. Is this the study's workspace?"
        )
    return source


def _searches(study: Study) -> Iterator[SearchMade]:
    verdicts = {}
    for index, weighed in enumerate(study.state.weighed):
        suggested, reframed = novelty_keys(index)
        verdicts[suggested] = "already tried" if weighed.reframed else "new"
        verdicts[reframed] = "new" if weighed.kept else "already tried"
    for key, each in study.state.searches.items():
        if each.direction:
            purpose = f"{_by_a_model(study, each.direction)} (judged {verdicts[key]})"
            yield SearchMade(purpose, _by_a_model(study, each.search.query), each.search)
        else:
            yield SearchMade("The statement", each.search.query, each.search)


def _numbers(study: Study) -> Iterator[Number]:
    hypotheses, registered = study.state.hypotheses, study.log.lines(Registered)
    second_alpha = study.state.registered.second_alpha if study.state.registered else 0
    alpha = math.fsum([*(each.alpha for each in hypotheses), second_alpha])
    yield plain_number("study.alpha", "allowed chance of any wrong confirmation", alpha, registered)
    yield plain_number("study.hypotheses", "count of hypotheses", len(hypotheses), registered)
    endings = dict(zip(study.log.lines(Tested), study.log.all(Tested), strict=True))
    for ending in get_args(Ending):
        lines = tuple(line for line, tested in endings.items() if tested.ending == ending)
        meaning = f"count of hypotheses that ended as {ending.replace('_', ' ')}"
        yield plain_number(f"study.{ending}", meaning, len(lines), lines)


def _not_tested(study: Study) -> Iterator[str]:
    hypotheses = study.state.hypotheses
    registered = {text for each in hypotheses for text in (each.title, each.hypothesis)}
    for weighed in study.state.weighed:
        direction = weighed.direction
        if not registered & {direction.title, direction.hypothesis}:
            why = "dropped at the checkpoint" if weighed.kept else "a model judged it already tried"
            yield f"{_quoted(study, direction.title)}: {why}."


def _cautions(study: Study) -> Iterator[str]:
    if draft := study.state.draft:
        yield "A model drafted the problem, its instances and its verifier, which were then approved to run."
        if draft.attack is None:
            yield "The draft was edited afterwards, and no model attacked that version."
        elif draft.attack.verdict != "pass":
            yield "The last attack on that verifier left findings open."
    for gap in study.state.open_gaps:
        yield f"A model's question about the statement went unanswered: {_by_a_model(study, gap)}"
    for each in study.state.searches.values():
        if each.direction and each.search.failures:
            title = _by_a_model(study, each.direction)
            yield f"A source gave no full answer when this direction's novelty was judged: {title}"
    judged = {each.direction.hypothesis for each in study.state.weighed}
    for hypothesis in study.state.hypotheses:
        if hypothesis.hypothesis not in judged:
            yield f"{hypothesis.id} was added or reworded at the checkpoint, after novelty had been judged."


def _quoted(study: Study, text: str) -> str:
    """Only what the user wrote or reworded keeps its numbers."""
    by_model = any(text in (each.direction.title, each.direction.hypothesis) for each in study.state.weighed)
    return _by_a_model(study, text) if by_model else text


def _by_a_model(study: Study, text: str) -> str:
    return masked(text, " ".join([study.statement, *study.references.values()]), study.statement)
