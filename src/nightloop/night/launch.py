"""Starting a night or resuming it, alone on its workspace."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from nightloop.engine.state.recorder import Watcher
from nightloop.errors import BusyError, UsageError
from nightloop.models.serving.servers import end_left_servers, serving
from nightloop.night.driver import Driver
from nightloop.night.evening import deadline
from nightloop.night.identity import current_night_id
from nightloop.night.plan import night_settings, plan_night
from nightloop.night.record import NightRecord, NightSummary, night_lock, read_nights
from nightloop.store.control import Control
from nightloop.store.locks import hold
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class LaunchedNight:
    summary: NightSummary
    had_finished: bool


def choose_night(workspace: Workspace, given: str | None) -> str:
    settings = night_settings(workspace)
    if given is None:
        return current_night_id(workspace, settings, time.time())
    if not re.fullmatch(r"\w[\w.+-]{0,79}", given):
        allowed = "up to 80 letters, digits, dots, dashes or underscores"
        raise UsageError(f"--night-id cannot be {given!r}: it names a folder, so use {allowed}.")
    return given


def launch_night(
    workspace: Workspace, night_id: str, watcher: Watcher, *, provider: str | None = None, queue: bool = False
) -> LaunchedNight:
    """With `queue`, wait for another night to end. The same night is never run twice at once."""
    started_at = time.time()
    with hold(night_lock(workspace, night_id), f"The night {night_id}", wait_seconds=1):
        had_finished = NightRecord(workspace, night_id).finished
        if not had_finished:
            with _alone(workspace, watcher, queue), serving(workspace, watcher.note):
                _run(NightRecord(workspace, night_id), watcher, started_at, provider)
        else:
            end_left_servers(workspace, watcher.note)
        return LaunchedNight(NightRecord(workspace, night_id).summary(), had_finished)


def _run(record: NightRecord, watcher: Watcher, started_at: float, provider: str | None) -> None:
    control = Control(record.workspace)
    plan = plan_night(record, started_at, provider)
    resumed = ", resumed" if record.exists else ""
    watcher.note(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {record.id}{resumed}")
    for fault in plan.faults:
        watcher.note(fault)
    for earlier in read_nights(record.workspace)[0]:
        if earlier.id != record.id and not earlier.finished and earlier.plan.deadline_epoch <= time.time():
            watcher.note(f"First concluding {earlier.id}, which was left unfinished.")
            Driver(earlier, watcher, control).abandon()
    Driver(record, watcher, control).drive(plan)


@contextmanager
def _alone(workspace: Workspace, watcher: Watcher, queue: bool) -> Iterator[None]:
    lock, what = workspace.signals / "night.lock", "This workspace's night"
    with ExitStack() as stack:
        try:
            stack.enter_context(hold(lock, what, wait_seconds=1))
        except BusyError as busy:
            if not queue:
                raise
            watcher.note(f"{busy} Waiting for it to end.")
            now = time.time()
            stack.enter_context(hold(lock, what, deadline(night_settings(workspace), now) - now))
        yield
