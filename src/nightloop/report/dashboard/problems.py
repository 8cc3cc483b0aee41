"""Each problem's standing: its champion, its progress over the nights, and its best values."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from nightloop.engine.results.attention import doubt_with_remedy
from nightloop.engine.setup.resolve import promoted_champion
from nightloop.engine.state.rechecks import of_champion
from nightloop.errors import NightloopError
from nightloop.problem.folder import Problem
from nightloop.problem.manifest import Metric
from nightloop.problem.records import Record, read_records
from nightloop.report.gains import GainWords, words_of_champion
from nightloop.report.html.charts import Axis, Mark, Plot, Series, percent_label
from nightloop.report.outline import Outline, moment
from nightloop.report.publication.standing import Standing, standing
from nightloop.report.rechecks import TotalProgress, retest_sentences, total_progress
from nightloop.report.values import Display
from nightloop.store.best.champions import Champions
from nightloop.store.best.solutions import BestSolution, BestSolutions
from nightloop.store.events import Leader
from nightloop.store.evidence import Provenance
from nightloop.store.measurements import gap_to_record
from nightloop.store.workspace import Workspace

MAX_DATES = 4


@dataclass(frozen=True)
class BestValue:
    target: str
    value: float | None
    record: float | None
    gap: float | None


@dataclass(frozen=True)
class Progress:
    plot: Plot
    against_records: bool
    targets: int
    cell_seconds: float
    left_out: int
    """Runs with other targets or another time per cell, whose gaps cannot be compared."""


@dataclass(frozen=True)
class ProblemView:
    name: str
    champion: Provenance | None = None
    standing: Standing = "nothing"
    progress: Progress | None = None
    best: list[BestValue] = field(default_factory=list)
    total: TotalProgress | None = None
    retests: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    leader: Leader | None = None
    trouble: str = ""
    words: GainWords = field(default_factory=GainWords)
    leader_words: GainWords = field(default_factory=GainWords)


def problem_view(workspace: Workspace, name: str, runs: list[Outline]) -> ProblemView:
    """`runs` are the problem's own, oldest first."""
    try:
        return _view(workspace, name, runs)
    except (NightloopError, OSError) as error:
        return ProblemView(name, trouble=str(error))


def _view(workspace: Workspace, name: str, runs: list[Outline]) -> ProblemView:
    problem, champions = workspace.problem(name), Champions(workspace, name)
    metric, records = problem.manifest.metric, read_records(problem, workspace.data(name))
    stored = (BestSolution.from_bytes(path.read_bytes(), path) for path in BestSolutions(champions).paths())
    best, display = sorted(stored, key=_by_name_and_size), Display(workspace, name)
    champion, rechecks = champions.current(), of_champion(workspace, name)
    words, deciding = words_of_champion(champions), _run_that_chose_the_leader(workspace, problem, runs)
    return ProblemView(
        name,
        champion.provenance if champion else None,
        standing(workspace, name),
        _progress(metric, [run for run in runs if run.values], records, {b.target: b.value for b in best}),
        [_best_value(metric, display, each, records.get(each.target)) for each in best],
        total_progress(rechecks, words),
        retest_sentences(rechecks),
        [doubt_with_remedy(name, each) for each in rechecks.doubts],
        deciding.leader if deciding else None,
        words=words,
        leader_words=deciding.leader_words if deciding else GainWords(),
    )


def _run_that_chose_the_leader(workspace: Workspace, problem: Problem, runs: list[Outline]) -> Outline | None:
    """The latest run to decide who leads against the present champion."""
    promoted = promoted_champion(workspace, problem)
    champion = promoted.solver if promoted else problem.starting_solver
    latest = next((run for run in reversed(runs) if run.decided_who_leads(champion.hash)), None)
    return latest if latest and latest.leader_against == champion.hash else None


def _by_name_and_size(best: BestSolution) -> str:
    """Pad the numbers in a name, so that 26 sorts before 101."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), best.target)


def _best_value(metric: Metric, display: Display, best: BestSolution, record: Record | None) -> BestValue:
    gap = gap_to_record(metric, record.value, best.value) if record else None
    value, known = display.of_target(best.target, best.instance, best.value, record.value if record else None)
    return BestValue(best.target, value, known, gap)


def _progress(
    metric: Metric, runs: list[Outline], records: Mapping[str, Record], best: Mapping[str, float]
) -> Progress | None:
    """Plot the champion's mean gap to the records, for the runs with the same targets and time as the latest.

    Without records, the gap is to the best values seen in this workspace.
    """
    if not runs:
        return None
    targets, seconds = set(runs[-1].values[0]), runs[-1].cell_seconds
    alike = [run for run in runs if (set(run.values[0]), run.cell_seconds) == (targets, seconds)]
    recorded = {target: records[target].value for target in targets & set(records)}
    references = recorded or {target: best[target] for target in targets & set(best)}
    if not references:
        return None
    marks: list[Mark] = []
    dates: dict[str, int] = {}
    for run in alike:
        dates.setdefault(time.strftime("%d %b", time.localtime(run.last_at)), len(marks))
        for promoted, values in enumerate(run.values):
            gap = fmean(gap_to_record(metric, value, values[target]) for target, value in references.items())
            title = (
                f"{gap:.3%}{' after the promotion' if promoted else ''}, {run.run_id}, {moment(run.last_at)}"
            )
            marks.append(Mark((len(marks), gap), "promotion" if promoted else "candidate", title))
    plot = _plot(marks, dates, "records" if recorded else "best seen here")
    return Progress(plot, bool(recorded), len(references), seconds, len(runs) - len(alike))


def _plot(marks: list[Mark], dates: Mapping[str, int], goal: str) -> Plot:
    margin = max(0.03 * len(marks), 0.2)
    ticks: list[tuple[float, str]] = []
    for date, position in dates.items():
        if not ticks or position - ticks[-1][0] >= len(marks) / MAX_DATES:
            ticks.append((position, date))
    return Plot(
        f"The champion's mean gap to the {goal}, run by run",
        Axis(-margin, len(marks) - 1 + margin, ticks),
        Axis.around([0.0, *(mark.point[1] for mark in marks)], percent_label),
        [Series("candidate", [mark.point for mark in marks])],
        [mark for mark in marks if len(marks) <= 60 or mark.style == "promotion"],
        goal=(0.0, goal),
    )
