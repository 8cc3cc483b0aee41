"""A run, or one candidate, for the terminal."""

from pydantic import Field
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from nightloop.engine.results.result import CandidateResult, RunResult
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.engine.steps.confirm import FEWEST_FOR_INTERVAL
from nightloop.report import candidates, verdict
from nightloop.report.gains import GainWords, words_of_run
from nightloop.report.notebook import Notebook, ending_of, lab_name, labs, notebook_of
from nightloop.report.outline import sentences
from nightloop.report.terminal.notebook import coloured, shown_notebook
from nightloop.report.terminal.progress import activity, candidates_table
from nightloop.report.terminal.summary import Reported, run_summary
from nightloop.report.text import counted, money, one_line, percent, plain, short
from nightloop.stats.confirmation import Decision
from nightloop.store.events import Reviewed
from nightloop.store.formats import Fact
from nightloop.store.workspace import RunFolder, Workspace

MAX_LOGS = 3
LOG_LINES = 30


class Log(Fact):
    cell: str
    text: str


class CandidateDetail(CandidateResult):
    run_id: str
    problem: str
    parent: str | None
    gains: dict[str, list[float]]
    """Its gains in the race, by target."""
    confirmation: Decision | None
    words: GainWords = Field(exclude=True)
    worded_reason: str = Field(exclude=True)
    review: Reviewed | None
    outside: str
    """If its code came from outside, this says how, and whether it had a review."""
    lesson: str
    diff: str
    """The diff against its parent in this run, or else against the champion."""
    logs: list[Log]
    notebook: Notebook | None


def shown_run(
    workspace: Workspace, folder: RunFolder, state: RunState, result: RunResult, *, running: bool
) -> RenderableType:
    parts: list[RenderableType] = [Text(plain("\n".join(verdict.header(state)) + "\n"))]
    if running:
        if state.candidates:
            parts += [candidates_table(state, len(state.candidates)), ""]
        parts += [
            Text(plain(f"Running. {activity(state)}"), style="bold"),
            Text(plain(sentences(state, folder)[0])),
        ]
    else:
        parts.append(run_summary(Reported(folder, result, state, workspace)))
    if labs(state):
        parts += [_heading("Labs"), _labs_table(state)]
        parts.append(
            Text(f"A notebook: loop show {folder.run_id}/{folder.problem} {lab_name(labs(state)[0])}")
        )
    if state.retrospective:
        parts += _section("Retrospective", state.retrospective)
    if one := candidates.featured(state):
        parts.append(Text(f"A candidate: loop show {folder.run_id}/{folder.problem} {one.name}"))
    return Group(*parts)


def detail_of(folder: RunFolder, state: RunState, result: RunResult, one: Candidate) -> CandidateDetail:
    parent = candidates.parent_of(state, one)
    parent = parent if parent and parent.proposal.solver else None
    trials = [each for each in state.confirmations if each.opened.candidate == one.name]
    lab = next((each for each in labs(state) if each.question.id == one.proposal.question), None)
    return CandidateDetail(
        **dict(next(each for each in result.candidates if each.id == one.name)),
        run_id=folder.run_id,
        problem=folder.problem,
        parent=parent.name if parent else None,
        gains=one.gains_by_target(),
        confirmation=state.decision(trials[-1]) if trials else None,
        words=words_of_run(state, folder).given(state.gains(trials[-1]) if trials else ()),
        worded_reason=verdict.reason(state, one, folder),
        review=one.review,
        outside=" ".join(verdict.outside_origin(one.proposal, one.review)),
        lesson=one.lesson,
        diff=candidates.diff_against(folder.blobs, parent.solver if parent else state.frozen.champion, one),
        logs=_logs(folder, state, one),
        notebook=notebook_of(folder.blobs, state, lab) if lab else None,
    )


def shown_candidate(detail: CandidateDetail) -> RenderableType:
    status = detail.status.replace("_", " ")
    lines = [
        f"Idea       {detail.idea or 'none stated'}",
        f"From       {detail.provider}, solver {short(detail.hash)}",
        f"Status     {status}{': ' + (detail.worded_reason or detail.reason) if detail.reason else ''}",
    ]
    if detail.outside:
        lines.append(f"Origin     {detail.outside}")
    parts: list[RenderableType] = [
        Text(f"{detail.id} of run {detail.run_id} on {detail.problem}", style="bold"),
        Text(plain("\n".join(lines))),
    ]
    if detail.gains:
        parts += [_heading("Race gains, which flatter"), _gains_table(detail)]
    if detail.confirmation:
        parts += _section("Confirmation, the estimate", _decided(detail.confirmation, detail.words))
    if review := detail.review:
        by = f"{review.provider or 'nobody'}{'' if review.independent else ', not independent'}"
        parts += _section(f"Review by {by}: {review.verdict}", review.text)
    if detail.lesson:
        parts += _section("Lesson", detail.lesson)
    if notebook := detail.notebook:
        whole = f"All of it: loop show {detail.run_id}/{detail.problem} {notebook.id}"
        parts += ["", shown_notebook(notebook, whole=False), Text(whole, style="dim")]
    if detail.diff:
        parts += [_heading(f"Diff against {detail.parent or 'the champion'}"), coloured(detail.diff)]
    for log in detail.logs[:MAX_LOGS]:
        parts += _section(f"Log of {log.cell}", "\n".join(log.text.splitlines()[-LOG_LINES:]))
    if len(detail.logs) > MAX_LOGS:
        parts.append(Text(f"\n--json holds all {len(detail.logs)} logs, in full.", style="dim"))
    return Group(*parts)


def _decided(decision: Decision, words: GainWords) -> str:
    evidence = f"evidence {decision.wealth:.3g} of {decision.threshold:.0f}"
    found = f"{decision.pairs} fresh pairs so far"
    if decision.pairs >= FEWEST_FOR_INTERVAL:
        found = f"{words.decision(decision)} over {decision.pairs} fresh pairs"
    return f"{decision.verdict.capitalize()}: {found}; {evidence}."


def _logs(folder: RunFolder, state: RunState, candidate: Candidate) -> list[Log]:
    """The logs, with those of failed cells first. A model's reply that held no solver is listed as a log."""
    logs = []
    for cell in sorted(candidates.cells_of(state, candidate), key=lambda cell: cell.failure is None):
        failure = f"{cell.failure}: {cell.detail}" if cell.failure else ""
        if text := "\n".join(filter(None, [folder.blobs.text(cell.log).rstrip(), failure])):
            logs.append(Log(cell=f"{cell.draw.label}, seed {cell.draw.seed}", text=text))
    if candidate.proposal.solver is None and candidate.proposal.question is not None:
        answer = state.conversation.exchanges[candidate.proposal.question].answer
        if answer and answer.reply:
            logs.append(Log(cell="the model's reply", text=folder.blobs.text(answer.reply)))
    return logs


def _gains_table(detail: CandidateDetail) -> Table:
    table = Table("target", box=None, header_style="dim", pad_edge=False)
    for heading in ("pairs", "mean", "worst", "best"):
        table.add_column(heading, justify="right")
    for target, gains in detail.gains.items():
        figures = (sum(gains) / len(gains), min(gains), max(gains))
        table.add_row(Text(plain(target)), str(len(gains)), *map(percent, figures))
    table.add_row("all", str(sum(map(len, detail.gains.values()))), percent(detail.race_gain), style="bold")
    return table


def _labs_table(state: RunState) -> Table:
    table = Table.grid(padding=(0, 2))
    for each in labs(state):
        who = f"{each.provider} as {each.role}"
        used = (counted(len(each.turns), "turn"), money(state.conversation.usd_of(each)))
        table.add_row(lab_name(each), Text(plain(who)), *used, Text(one_line(ending_of(state, each), 80)))
    return table


def _section(heading: str, words: str) -> list[RenderableType]:
    return [_heading(heading), Text(plain(words).strip())]


def _heading(words: str) -> Text:
    return Text(f"\n{plain(words)}", style="bold")
