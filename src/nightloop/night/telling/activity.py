"""What is at work in a workspace, and what is waiting to be resumed. It only reads."""

import math
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

import orjson
from pydantic import BaseModel

from nightloop.engine.state.run_state import RunState, read_state
from nightloop.errors import DamagedError, UsageError
from nightloop.night.record import NightRecord, NightSummary, read_nights
from nightloop.night.shares import seconds_left
from nightloop.night.telling.wording import slot_line, spoken
from nightloop.report.rechecks import doubts
from nightloop.report.resuming import clock, night_advice, resume_command
from nightloop.report.terminal.progress import activity
from nightloop.report.text import duration, money
from nightloop.store.control import Control
from nightloop.store.formats import NewerFormatError
from nightloop.store.locks import holder
from nightloop.store.workspace import RunFolder, Workspace

_TAIL_BYTES = 65_536


class LiveRun(BaseModel):
    run_id: str
    problem: str
    holder: str
    stage: str
    cells: int
    spent_usd: float
    seconds_left: float | None

    def lines(self) -> list[str]:
        left = "" if self.seconds_left is None else f", {duration(self.seconds_left)} left"
        return [f"Run {self.run_id} on {self.problem}, held by {self.holder}", f"  {self.stage}{left}"]


class LiveNight(NightSummary):
    holder: str
    seconds_left: float

    def lines(self) -> list[str]:
        return [
            f"Night {self.id} is {self.status}, held by {self.holder}",
            f"  {money(self.spent_usd)} of {money(self.budget_usd)}, {duration(self.seconds_left)} left, "
            f"ending by {clock(self.deadline_epoch)}",
            *map(slot_line, self.slots),
        ]


class Resumable(BaseModel):
    id: str
    status: str
    command: str
    advice: str = "goes on with"

    def line(self) -> str:
        return f"{self.id} ({spoken(self.status)}) {self.advice}: {self.command}"


class Activity(BaseModel):
    paused: bool
    nights: list[LiveNight]
    runs: list[LiveRun]
    resumable: list[Resumable]
    last_night: NightSummary | None
    faults: list[str]
    attention: list[str] = []
    """What rechecks hold against champions that are still in place."""

    @property
    def at_work(self) -> list[str]:
        """The ids of the live nights, and of the live runs that belong to none."""
        slots = {slot.run_id for night in self.nights for slot in night.slots}
        return [night.id for night in self.nights] + [r.run_id for r in self.runs if r.run_id not in slots]

    def lines(self) -> list[str]:
        lines = []
        if self.paused:
            lines.append("The workspace is paused. `loop resume` lifts the pause.")
        lines += [line for each in self.nights for line in each.lines()]
        lines += [line for each in self.runs for line in each.lines()]
        if not self.at_work:
            lines.append("Nothing is running.")
        if self.last_night and not self.nights:
            lines.append(f"Last night: {self.last_night.id}, {spoken(self.last_night.status)}.")
        return [*lines, *(each.line() for each in self.resumable), *self.faults, *self.attention]


def existing_workspace(given: Path | None) -> Workspace:
    """A mistyped folder must not look like a workspace in which nothing runs."""
    workspace = Workspace.locate(given)
    if not workspace.root.is_dir():
        raise UsageError(f"The workspace {workspace.root} does not exist.")
    return workspace


def survey(workspace: Workspace) -> Activity:
    nights, faults = read_nights(workspace)
    open_nights = [night for night in nights if not night.finished]
    found = Activity(
        paused=Control(workspace).paused,
        nights=[],
        runs=[],
        resumable=[],
        last_night=nights[-1].summary() if nights else None,
        faults=faults,
        attention=doubts(workspace),
    )
    for night in open_nights:
        _add_night(found, night)
    in_a_night = {slot.run_id for night in open_nights for slot in night.plan.slots}
    for folder, state in _open_runs(workspace, found.faults):
        if name := holder(folder.lock):
            found.runs.append(_live_run(state, name))
        elif folder.run_id not in in_a_night:
            found.resumable.append(_resumable_run(workspace, folder, state))
    return found


def survey_after(workspace: Workspace, done: str) -> Activity:
    """Survey the workspace after a request, such as a pause, has been made.

    The request takes effect even if loop.toml cannot be read, so any error first says what was `done`.
    """
    try:
        return survey(workspace)
    except UsageError as error:
        raise UsageError(f"{done} But {error}") from error


def has_finished(folder: RunFolder) -> bool:
    """Read only the ledger's last line, so that a thousand old runs are quick to check."""
    try:
        with folder.ledger.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            *_, last, torn = b"", *file.read().split(b"\n")
        event = orjson.loads(last)
    except (OSError, orjson.JSONDecodeError):
        return False
    return not torn and isinstance(event, dict) and (event.get("type"), event.get("final")) == ("ended", True)


def _add_night(found: Activity, night: NightRecord) -> None:
    summary = night.summary()
    if name := night.holder:
        left = max(seconds_left(night, time.time()), 0)
        found.nights.append(LiveNight(**dict(summary), holder=name, seconds_left=round(left)))
    else:
        command = resume_command(night.id) + _where(night.workspace)
        advice = night_advice(summary.deadline_epoch)
        found.resumable.append(Resumable(id=night.id, status=summary.status, command=command, advice=advice))


def _open_runs(workspace: Workspace, faults: list[str]) -> Iterator[tuple[RunFolder, RunState]]:
    for folder in workspace.run_folders():
        try:
            state = None if has_finished(folder) else read_state(folder)
        except (DamagedError, NewerFormatError) as error:
            faults.append(workspace.portable(str(error)))
        else:
            if state and not state.finished:
                yield folder, state


def _live_run(state: RunState, name: str) -> LiveRun:
    now, limits = time.time(), state.limits
    by_wall = (limits.wall_minutes or math.inf) * 60 - state.elapsed - (now - state.last.at)
    left = min(by_wall, (limits.deadline_epoch or math.inf) - now)
    return LiveRun(
        run_id=state.frozen.run_id,
        problem=state.frozen.problem,
        holder=name,
        stage=activity(state),
        cells=state.cells,
        spent_usd=round(state.conversation.committed_usd, 8),
        seconds_left=round(max(left, 0)) if math.isfinite(left) else None,
    )


def _resumable_run(workspace: Workspace, folder: RunFolder, state: RunState) -> Resumable:
    command = shlex.join(["loop", "run", "--problem", folder.problem, "--run-id", folder.run_id])
    status = state.ended.status if state.ended else "interrupted"
    return Resumable(id=folder.run_id, status=status, command=command + _where(workspace))


def _where(workspace: Workspace) -> str:
    """What a command needs to reach this workspace from the user's terminal."""
    return "" if Workspace.locate(None) == workspace else f" --workspace {shlex.quote(str(workspace.root))}"
