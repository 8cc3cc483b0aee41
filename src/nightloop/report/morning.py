"""The morning summary: what changed, what it cost, what failed and what needs a decision."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Protocol

from nightloop.engine.results.verify import stored_problems
from nightloop.errors import NightloopError
from nightloop.report import machine
from nightloop.report.outline import Outline, moment, read_outlines
from nightloop.report.publication.standing import standing
from nightloop.report.rechecks import TotalProgress, doubts, total_progress_by_problem
from nightloop.report.resuming import night_advice, resume_command
from nightloop.report.text import counted, duration, money, one_line
from nightloop.report.verdict import gain_with_interval
from nightloop.store.champions import Champions
from nightloop.store.control import Control
from nightloop.store.workspace import RunFolder, Workspace

DAY = 24 * 3600
MAX_LINES = 9  # the tenth is for the JSON that follows them in a pipe
MAX_WIDTH = 220


class Slot(Protocol):
    @property
    def run_id(self) -> str: ...
    @property
    def problem(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def detail(self) -> str: ...
    @property
    def spent_usd(self) -> float: ...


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

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.failed or self.decisions)

    @property
    def headline(self) -> str:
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
        whole = {
            "Changed": self.changed or ["Nothing was promoted."],
            "Cost": [self.cost],
            "Failed": self.failed or ["Nothing."],
            "Decide": self.decisions or ["Nothing needs you."],
        }
        if self.total_progress:
            whole["Overall"] = [f"{name}: {total.sentence()}" for name, total in self.total_progress.items()]
        shares = dict.fromkeys(whole, 0)
        room, turns = min(room, sum(map(len, whole.values()))), cycle(whole)
        while sum(shares.values()) < room:
            name = next(turns)
            shares[name] = min(shares[name] + 1, len(whole[name]))
        return {name: _cut(lines, shares[name]) for name, lines in whole.items()}

    def lines(self) -> list[str]:
        if self.is_empty:
            return [self.title]
        return [
            self.title,
            *(
                f"{'' if index else name:9}{line}"
                for name, lines in self.sections().items()
                for index, line in enumerate(lines)
            ),
        ]


def morning(workspace: Workspace, night: Night | None, problem: str | None = None) -> Morning:
    """Summarise the last day's runs, or the latest run if there were none.

    If any of them belongs to `night`, or `night` began in the last day, all of its runs are included.
    """
    folders = workspace.run_folders(problem or "*")
    recent = _since(folders, time.time() - DAY)
    chosen = recent or folders[-1:]
    slots = [slot for slot in night.slots if problem in (None, slot.problem)] if night else []
    of_the_night = {(slot.run_id, slot.problem) for slot in slots}
    touched = any((folder.run_id, folder.problem) in of_the_night for folder in chosen)
    if not (night and slots and (touched or night.started_at > time.time() - DAY)):
        night, slots, of_the_night = None, [], set()
    wanted = of_the_night | {(each.run_id, each.problem) for each in (recent if night else chosen)}
    found = read_outlines(workspace, [each for each in folders if (each.run_id, each.problem) in wanted])
    runs = found.runs[::-1]
    recorded = {(run.run_id, run.problem) for run in runs}
    unrecorded = [slot for slot in slots if (slot.run_id, slot.problem) not in recorded]
    damage, approvals, champion_runs = _of_champions(workspace, problem)
    promotions = [
        run for run in runs if run.promotion and champion_runs.get(run.problem, run.run_id) == run.run_id
    ]
    return Morning(
        title=_title(night, runs, anything_recent=bool(recent)),
        runs=runs,
        promotions=promotions,
        spent_usd=round(sum(run.spent_usd for run in runs) + sum(slot.spent_usd for slot in unrecorded), 8),
        changed=list(_changes(runs, promotions)),
        failed=[*damage, *found.unreadable, *_failures(runs, unrecorded)],
        decisions=[
            *doubts(workspace, problem),
            *_holdups(workspace, night),
            *approvals,
            *_open_ends(runs, of_the_night),
            *_busy_machine(runs),
        ],
        total_progress=total_progress_by_problem(workspace, problem),
    )


def _since(folders: list[RunFolder], start: float) -> list[RunFolder]:
    return [each for each in folders if each.ledger.exists() and each.ledger.stat().st_mtime >= start]


def _title(night: Night | None, runs: list[Outline], *, anything_recent: bool) -> str:
    at_work = sum(run.status == "running" for run in runs)
    count = counted(len(runs), "run") + (f", {at_work} still going" if at_work else "")
    stale = "" if anything_recent or not runs else "Nothing has run in the last day. "
    if night:
        which = "This" if night.status in ("running", "paused") else "Last"
        return f"{stale}{which} night ({night.id}): {_spoken(night.status)}, {count}."
    if stale:
        return f"{stale}The latest run is {runs[0].run_id}, of {moment(runs[0].last_at)}."
    if anything_recent:
        return f"The last day: {count}."
    return "There is no run to report on. Start with: loop run --problem cvrp"


def _changes(runs: list[Outline], promotions: list[Outline]) -> Iterator[str]:
    for run in runs:
        if run.promotion:
            change = "new champion" if run in promotions else "promoted, but no longer the champion:"
            why = gain_with_interval(run.decision) if run.decision else "for holding the most targets"
            yield f"{run.problem}: {change} {run.promotion}, {why}."
        if run.improved:
            yield f"{run.problem}: a new best solution of {', '.join(run.improved)}."
        if run.records:
            yield f"{run.problem}: beats the record of {', '.join(run.records)}."
    latest = {run.problem: run for run in reversed(runs) if run.decision}
    for run in latest.values():
        if run.found == "Undecided" and run.decision and not run.resumable:
            pairs = counted(run.decision.pairs, "pair")
            yield f"{run.problem}: no new champion yet; the next run carries on a confirmation of {pairs}."


def _failures(runs: list[Outline], unrecorded: list[Slot]) -> Iterator[str]:
    ended: list[Outline | Slot] = [*runs, *unrecorded]
    for each in ended:
        if each.status not in ("completed", "running", "waiting", "paused"):
            yield f"{each.problem} ({each.run_id}): {_spoken(each.status)}. {each.detail}".strip()
    for run in runs:
        if run.status == "completed" and (troubles := [*filter(None, [run.detail]), *run.mishaps]):
            yield f"{run.problem} ({run.run_id}) completed, but {'; '.join(troubles).rstrip('.')}."


def _of_champions(workspace: Workspace, only: str | None) -> tuple[list[str], list[str], dict[str, str]]:
    """What is damaged in best/, what waits there for an approval, and the run behind each champion."""
    damage, approvals, champion_runs = [], [], {}
    for problem in (name for name in stored_problems(workspace) if only in (None, name)):
        try:
            if champion := Champions(workspace, problem).current():
                champion_runs[problem] = champion.provenance.run_id or ""
            stands = standing(workspace, problem)
        except (NightloopError, OSError) as error:
            damage.append(workspace.portable(str(error)))
            continue
        if stands == "awaiting":
            approvals.append(f"{problem} can be published, if you agree: loop approve --problem {problem}")
        elif stands == "void":
            approvals.append(f"{problem} has changed since its approval: loop approve --problem {problem}")
        elif stands == "approved":
            approvals.append(f"{problem} is approved, but not published: loop publish --problem {problem}")
    return damage, approvals, champion_runs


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


def _busy_machine(runs: list[Outline]) -> Iterator[str]:
    """One line serves for all the runs, since they shared the machine."""
    shares = {run.problem: run.low_share for run in runs if run.low_share is not None}
    if shares:
        yield f"{', '.join(shares)}: {machine.busy(sum(shares.values()) / len(shares))}"


def _cut(lines: list[str], most: int) -> list[str]:
    kept = [one_line(line, MAX_WIDTH) for line in lines[:most]]
    if len(lines) > most:
        kept[-1] += f" (and {len(lines) - most} more)"
    return kept


def _spoken(status: str) -> str:
    return status.replace("_", " ")
