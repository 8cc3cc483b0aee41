"""The morning summary: what changed, what it cost, what failed and what needs a decision."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Protocol

from nightloop.engine.results.verify import stored_problems
from nightloop.errors import NightloopError
from nightloop.report import machine
from nightloop.report.damage import damage
from nightloop.report.health import Health, added_up, failed_calls
from nightloop.report.news import Slot, changes, failures, leader_line, leaders, spoken
from nightloop.report.outline import Outline, moment, read_outlines
from nightloop.report.publication.standing import standing
from nightloop.report.rechecks import TotalProgress, doubts, total_progress_by_problem
from nightloop.report.resuming import night_advice, resume_command
from nightloop.report.text import counted, duration, money, one_line
from nightloop.store.best.champions import Champions
from nightloop.store.control import Control
from nightloop.store.workspace import RunFolder, Workspace

DAY = 24 * 3600
MAX_LINES = 9  # the tenth is for the JSON that follows them in a pipe
MAX_WIDTH = 300
MAX_REMEDY = 130
MODELS_A_LINE = 3


class Night(Protocol):
    """What the morning needs of a night's summary."""

    @property
    def id(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def resumable(self) -> bool: ...
    @property
    def started_at(self) -> float: ...
    @property
    def deadline_epoch(self) -> float: ...
    @property
    def slots(self) -> Sequence[Slot]: ...


@dataclass(frozen=True)
class Morning:
    title: str
    runs: list[Outline]
    promotions: list[Outline]
    """The runs whose promotion still stands."""
    spent_usd: float
    changed: list[str]
    failed: list[str]
    decisions: list[str]
    total_progress: dict[str, TotalProgress]
    providers: dict[str, Health]
    leaders: dict[str, Outline]
    """For each problem that has a leader, the run that left it."""
    has_doubts: bool
    """Whether a recheck holds something against a champion."""

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.failed or self.decisions)

    @property
    def headline(self) -> str:
        if self.has_doubts:
            return "A champion is in doubt"
        problems = list(dict.fromkeys(run.problem for run in self.promotions))
        if len(problems) > 1:
            return f"{len(problems)} problems have a new champion"
        if problems:
            return f"{problems[0]} has a new champion"
        if any(run.status == "running" for run in self.runs):
            return "At work"
        if self.failed:
            return "Something failed"
        return "No new champion" if self.runs else "Nothing has run yet"

    @property
    def cost(self) -> str:
        cells, seconds = sum(run.cells for run in self.runs), sum(run.seconds for run in self.runs)
        return f"{money(self.spent_usd)} on models; {counted(cells, 'cell')} in {duration(seconds)}."

    def sections(self, room: int = MAX_LINES - 1) -> dict[str, list[str]]:
        """Share `room` lines out among the sections. A section that is cut says how much it leaves out."""
        whole = self._whole()
        shares = dict.fromkeys(whole, 1)
        urgent_first = sorted(whole, key=lambda name: name not in ("Failed", "Decide"))
        room, turns = min(room, sum(map(len, whole.values()))), cycle(urgent_first)
        while sum(shares.values()) < room:
            name = next(turns)
            shares[name] = min(shares[name] + 1, len(whole[name]))
        return {name: _cut(lines, shares[name]) for name, lines in whole.items()}

    def _whole(self) -> dict[str, list[str]]:
        models = [health.sentence(name) for name, health in self.providers.items()]
        whole = {
            "Changed": self.changed or ["Nothing was promoted."],
            "Leader": [leader_line(run) for run in self.leaders.values()],
            "Cost": [self.cost],
            "Models": [
                " ".join(models[at : at + MODELS_A_LINE]) for at in range(0, len(models), MODELS_A_LINE)
            ],
            "Failed": self.failed or ["Nothing."],
            "Decide": self.decisions or ["Nothing needs you."],
            "Overall": [f"{name}: {total.sentence()}" for name, total in self.total_progress.items()],
        }
        return {name: lines for name, lines in whole.items() if lines}

    def lines(self, *, whole: bool = False) -> list[str]:
        if self.is_empty:
            return [self.title]
        sections = self._whole() if whole else self.sections()
        return [
            self.title,
            *(
                f"{'' if index else name:9}{one_line(line, len(line))}"
                for name, lines in sections.items()
                for index, line in enumerate(lines)
            ),
        ]


def morning(workspace: Workspace, night: Night | None, problem: str | None = None) -> Morning:
    """Summarise the last day's runs, or the latest run if there were none.

    If any of them belongs to `night`, or `night` began in the last day, it covers that night and what
    has run since it began.
    """
    folders = workspace.run_folders(problem or "*")
    recent = _since(folders, time.time() - DAY)
    anything_recent = bool(recent)
    chosen = recent or folders[-1:]
    slots = [slot for slot in night.slots if problem in (None, slot.problem)] if night else []
    of_the_night = {(slot.run_id, slot.problem) for slot in slots}
    touched = any((folder.run_id, folder.problem) in of_the_night for folder in chosen)
    if not (night and slots and (touched or night.started_at > time.time() - DAY)):
        night, slots, of_the_night = None, [], set()
    if night:
        recent = _since(recent, night.started_at)
    wanted = of_the_night | {(each.run_id, each.problem) for each in (recent if night else chosen)}
    found = read_outlines(workspace, [each for each in folders if (each.run_id, each.problem) in wanted])
    runs = found.runs[::-1]
    recorded = {(run.run_id, run.problem) for run in runs}
    unrecorded = [slot for slot in slots if (slot.run_id, slot.problem) not in recorded]
    approvals, champion_runs, faults = _of_champions(workspace, problem)
    providers = added_up(run.providers for run in runs)
    others = [run for run in runs if night and (run.run_id, run.problem) not in of_the_night]
    damaged = damage(workspace, problem)
    damaged += [fault for fault in faults if not any(line.startswith(fault) for line in damaged)]
    promotions = [
        run for run in runs if run.promotion and champion_runs.get(run.problem, run.run_id) == run.run_id
    ]
    doubted = doubts(workspace, problem)
    return Morning(
        title=_title(night, runs, len(others), anything_recent=anything_recent),
        runs=runs,
        promotions=promotions,
        spent_usd=round(sum(run.spent_usd for run in runs) + sum(slot.spent_usd for slot in unrecorded), 8),
        changed=list(changes(runs, promotions, others)),
        failed=[
            *damaged,
            *_lost_promotions(workspace, runs),
            *(f"{fault} Restore that run's folder from a copy, or delete it." for fault in found.unreadable),
            *failed_calls(providers),
            *failures(runs, unrecorded),
        ],
        providers=providers,
        has_doubts=bool(doubted),
        leaders=leaders(workspace, folders),
        decisions=[
            *doubted,
            *_holdups(workspace, night),
            *approvals,
            *_open_ends(runs, of_the_night),
            *_busy_machine(runs),
        ],
        total_progress=total_progress_by_problem(workspace, problem),
    )


def _lost_promotions(workspace: Workspace, runs: list[Outline]) -> Iterator[str]:
    for run in runs:
        if run.promotion and not (workspace.best / run.problem).exists():
            yield (
                f"best/{run.problem} is missing, though {run.run_id} promoted a champion. "
                "Restore it from git or a backup, or give that solver as a --candidate."
            )


def _since(folders: list[RunFolder], start: float) -> list[RunFolder]:
    return [each for each in folders if each.ledger.exists() and each.ledger.stat().st_mtime >= start]


def _title(night: Night | None, runs: list[Outline], others: int, *, anything_recent: bool) -> str:
    at_work = sum(run.status == "running" for run in runs)
    count = counted(len(runs) - others, "run")
    if others:
        count += f", and {counted(others, 'other run')} since it began"
    if at_work:
        count += f", {at_work} still going"
    stale = "" if anything_recent or not runs else "Nothing has run in the last day. "
    if night:
        which = "This" if night.status in ("running", "paused") else "Last"
        return f"{stale}{which} night ({night.id}): {spoken(night.status)}, {count}."
    if stale:
        return f"{stale}The latest run is {runs[0].run_id}, of {moment(runs[0].last_at)}."
    if anything_recent:
        return f"The last day: {count}."
    return "There is no run to report on. Start with: loop run --problem cvrp"


def _of_champions(workspace: Workspace, only: str | None) -> tuple[list[str], dict[str, str], list[str]]:
    """What waits in best/ for an approval, the run behind each champion, and what could not be read."""
    approvals, champion_runs, faults = [], {}, []
    for problem in (name for name in stored_problems(workspace) if only in (None, name)):
        try:
            if champion := Champions(workspace, problem).current():
                champion_runs[problem] = champion.provenance.run_id or ""
            stands = standing(workspace, problem)
        except (NightloopError, OSError) as error:
            faults.append(workspace.portable(str(error)))
            continue
        if stands == "awaiting":
            approvals.append(f"{problem} can be published, if you agree: loop approve --problem {problem}")
        elif stands == "void":
            approvals.append(f"{problem} has changed since its approval: loop approve --problem {problem}")
        elif stands == "approved":
            approvals.append(f"{problem} is approved, but not published: loop publish --problem {problem}")
    return approvals, champion_runs, faults


def _holdups(workspace: Workspace, night: Night | None) -> Iterator[str]:
    if Control(workspace).paused:
        yield "The workspace is paused, so nothing will run: loop resume"
    if night and night.resumable:
        yield f"{night.id} {night_advice(night.deadline_epoch)}: {resume_command(night.id)}"


def _open_ends(runs: list[Outline], of_the_night: set[tuple[str, str]]) -> Iterator[str]:
    for run in runs:
        where = f"--problem {run.problem}"
        if run.resumable and run.status != "running" and (run.run_id, run.problem) not in of_the_night:
            yield f"{run.problem} is unfinished: loop run {where} --run-id {run.run_id}"
        if run.held:
            look = f"loop show {run.run_id} {run.held[0]} {where}"
            yield f"{run.problem}: {', '.join(run.held)} held back as suspect or by a review: {look}"
        if run.suspect:
            yield (
                f"{run.problem}: a value on {', '.join(run.suspect)} is suspect, far beyond the record. "
                f"Check the verifier: loop show {run.run_id} {where}"
            )


def _busy_machine(runs: list[Outline]) -> Iterator[str]:
    """One line serves for all the runs, since they shared the machine."""
    shares = {run.problem: run.low_share for run in runs if run.low_share is not None}
    if shares:
        yield f"{', '.join(shares)}: {machine.busy(sum(shares.values()) / len(shares))}"


def _cut(lines: list[str], most: int) -> list[str]:
    kept = [_shortened(line) for line in lines[:most]]
    if len(lines) > most:
        kept[-1] += f" (and {len(lines) - most} more)"
    return kept


def _shortened(line: str) -> str:
    """The last sentence says what to do, so a long line is cut before it."""
    line = one_line(line, len(line))
    start, _, last = line.rpartition(". ")
    if not start or len(last) > MAX_REMEDY:
        return one_line(line, MAX_WIDTH)
    return f"{one_line(start + '.', MAX_WIDTH - len(last) - 1)} {last}"
