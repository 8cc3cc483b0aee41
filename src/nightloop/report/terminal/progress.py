"""Watching a run from a terminal: a live table, or plain lines for a log."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from nightloop.engine.state.recorder import Watcher
from nightloop.engine.state.run_state import RunState
from nightloop.report import machine, records, verdict
from nightloop.report.notebook import call_in_words, doing, ending_of, lab_name, labs
from nightloop.report.text import counted, duration, money, one_line, percent, plain
from nightloop.store import events
from nightloop.store.best import titles
from nightloop.store.events import lab as lab_events
from nightloop.store.events import machine as machine_events
from nightloop.store.events.rechecks import RecheckOpened

MAX_ROWS = 15
MOST_SILENT_SECONDS = 45
_STYLES = {
    "promoted": "bold green",
    "confirmed": "bold green",
    "confirmation": "bold cyan",
    "review": "bold cyan",
    "undecided": "yellow",
    "blocked": "red",
    "gate_failed": "red",
    "suspect": "red",
    "failed": "red",
}
_SHOWN_WITH_REASON = ("invalid", "duplicate", "failed", "suspect", "gate_failed", "blocked")
_EARLIER = {"predecessor": "the previous champion", "first": "the first champion"}
_AT_WORK = ("smoke", "screen", "first_seed", "replication")


class Silent:
    def note(self, text: str) -> None:
        pass

    def event(self, state: RunState, seconds_left: float) -> None:
        pass


class Lines:
    """One line for each thing that a person reading the log would want to know."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._busy = machine.BusyWarning()
        self._writing = threading.Lock()
        self._started = self._written = time.monotonic()
        self._doing = "Starting"

    def note(self, text: str) -> None:
        self._doing = one_line(text, 200)
        self._write(text)

    def event(self, state: RunState, seconds_left: float) -> None:
        if isinstance(state.last.event, events.Frozen | events.Resumed):
            self._write("\n".join(verdict.header(state)))
        elif line := describe(state, state.last.event):
            self._write(f"{time.strftime('%H:%M:%S')} {line}")
        if warning := self._busy.due(state):
            self._write(f"{time.strftime('%H:%M:%S')} {warning}")
        self._doing = activity(state)

    @contextmanager
    def never_silent(self) -> Iterator[None]:
        """Say what is going on even while one long cell, call or image build records nothing."""
        over = threading.Event()
        thread = threading.Thread(target=self._break_silences, args=[over], daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _break_silences(self, over: threading.Event) -> None:
        while not over.wait(self._written + MOST_SILENT_SECONDS - time.monotonic()):
            if (now := time.monotonic()) >= self._written + MOST_SILENT_SECONDS:
                after = duration(now - self._started)
                self._write(f"{time.strftime('%H:%M:%S')} still at work after {after}. {self._doing}")

    def _write(self, text: str) -> None:
        with self._writing, suppress(OSError):  # a log that cannot be written must not end the night
            self._written = time.monotonic()
            print(plain(text), file=self._console.file, flush=True)


class LiveTable:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._busy = machine.BusyWarning()
        self._spinner = Spinner("dots", style="cyan")
        self._table: RenderableType = ""
        self._doing = "Starting"
        self._started = time.monotonic()
        self._deadline = math.inf

    def note(self, text: str) -> None:
        self._live.console.print(Text(plain(text), style="dim"))

    def event(self, state: RunState, seconds_left: float) -> None:
        event = state.last.event
        if isinstance(event, events.Frozen | events.Resumed):
            self._live.console.print(Text("\n".join(verdict.header(state)) + "\n"))
        elif isinstance(event, events.JobFaulted | events.CallEnded | events.Unanswered) and event.detail:
            self.note(describe(state, event) or "")
        elif isinstance(event, lab_events.ToolUsed) and event.search and event.search.failures:
            self.note(one_line(str(event.search), 400))
        if warning := self._busy.due(state):
            self.note(warning)
        self._started, self._deadline = time.monotonic() - state.elapsed, time.monotonic() + seconds_left
        self._table, self._doing = candidates_table(state) if state.candidates else "", activity(state)

    def __rich__(self) -> RenderableType:
        """The display's own thread calls this, so it reads only what `event` has prepared."""
        now = time.monotonic()
        left = f", {duration(self._deadline - now)} left" if math.isfinite(self._deadline) else ""
        self._spinner.update(text=Text(f"{self._doing}, {duration(now - self._started)}{left}"))
        return Group(self._table, self._spinner)


@contextmanager
def watch(console: Console, *, quiet: bool) -> Iterator[Watcher]:
    if quiet:
        yield Silent()
        return
    if not console.is_terminal or console.is_dumb_terminal:
        lines = Lines(console)
        with lines.never_silent():
            yield lines
        return
    with Live(console=console, transient=True, refresh_per_second=4) as live:
        table = LiveTable(live)
        live.update(table)
        yield table


def candidates_table(state: RunState, rows: int = MAX_ROWS) -> Table:
    """A table of the candidates that have got furthest, in the order in which they were proposed."""
    table = Table(box=None, header_style="dim", pad_edge=False)
    for heading in ("", "provider", "stage"):
        table.add_column(heading, no_wrap=True, min_width=len(heading))
    for heading in ("cells", "race gain"):
        table.add_column(heading, justify="right", no_wrap=True, min_width=len(heading))
    table.add_column("idea")
    ranked = sorted(
        state.candidates.values(), key=lambda one: (not one.is_finalist, bool(one.verdict), -len(one.gains))
    )
    shown = {one.name for one in ranked[:rows]}
    for one in (one for one in state.candidates.values() if one.name in shown):
        status = state.status_of(one)
        style = _STYLES.get(status, "cyan" if status in _AT_WORK else "dim")
        explained = one.verdict and status in _SHOWN_WITH_REASON
        about = one.verdict.reason if one.verdict and explained else one.proposal.idea
        cells = (
            one.name,
            one.proposal.provider,
            status.replace("_", " "),
            str(len(one.cells)),
            percent(one.mean_gain),
        )
        texts = [Text(plain(cell), style=style if index == 2 else "") for index, cell in enumerate(cells)]
        table.add_row(*texts, Text(one_line(about), no_wrap=True, overflow="ellipsis"))
    if len(ranked) > rows:
        table.caption = f"and {len(ranked) - rows} more"
    return table


def activity(state: RunState) -> str:
    """What the run is doing now, and what it has used."""
    used = counted(state.cells, "cell") + (
        f", {money(state.conversation.committed_usd)}" if state.frozen.authors else ""
    )
    if state.confirming:
        decision = state.decision(state.confirming)
        progress = f"pair {decision.pairs + 1}, evidence {decision.wealth:.3g} of {decision.threshold:.0f}"
        return f"Confirming {state.confirming.opened.candidate}: {progress}, {used}"
    for against, underway in state.rechecks.underway.items():
        if not underway.is_done:
            return f"Rechecking against {_EARLIER[against]}: pair {underway.so_far.pairs + 1}, {used}"
    if state.frozen.mode != "research":
        return f"Rerunning the champion: {used}"
    if state.hunt and state.field_closed:
        return f"Hunting for better solutions: {used}"
    asked = [each.provider for each in state.conversation.open() if each.in_flight and not each.in_lab]
    at_work = [
        f"{lab_name(each)} ({doing(each)})" for each in labs(state) if each.is_open and not each.lab_ended
    ]
    if at_work:
        return f"Racing, with {' and '.join(at_work)}: {used}"
    return f"Racing{', asking ' + ' and '.join(dict.fromkeys(asked)) if asked else ''}: {used}"


def describe(state: RunState, event: events.Event) -> str | None:
    match event:
        case events.Proposed(refused=events.Verdict() as refused):
            return (
                f"{event.candidate} from {event.provider}: {refused.status}, {one_line(refused.reason, 200)}"
            )
        case events.Proposed():
            return f"{event.candidate} from {event.provider}: {one_line(event.idea)}"
        case events.CallEnded(failure=str()):
            provider = state.conversation.calls[event.call].started.provider
            return f"{provider} failed ({event.failure}): {one_line(event.detail, 200)}"
        case events.Unanswered():
            purpose = state.conversation.exchanges[event.question].question.purpose
            return f"no {purpose}: {one_line(event.detail, 200)}"
        case events.Judged() | events.Decided():
            return (
                f"{event.candidate} {event.verdict.status.replace('_', ' ')}: "
                f"{one_line(verdict.reason(state, state.candidates[event.candidate]), 200)}"
            )
        case events.ProposingEnded():
            return f"proposing ended ({event.reason.replace('_', ' ')}) {one_line(event.detail, 200)}".strip()
        case titles.TitleTaken():
            return records.taken(event.title)
        case events.FinalistNamed() if state.hunt:
            return f"{event.candidate} is the finalist: it holds the most targets"
        case events.FinalistNamed():
            finalist = state.candidates[event.candidate]
            return (
                f"{finalist.name} is the finalist: "
                f"{percent(finalist.mean_gain)} over {len(finalist.gains)} race cells"
            )
        case events.Reviewed():
            return f"{event.candidate} reviewed by {event.provider or 'nobody'}: {event.verdict}"
        case events.ConfirmationOpened():
            carried = f", carrying on from run {event.carried_from}" if event.carried_from else ""
            return f"confirming {event.candidate} on {state.frozen.population.describe()}{carried}"
        case machine_events.Starved() | machine_events.OldCellsChecked():
            return machine.news(event)
        case RecheckOpened(recheck=recheck):
            pairs = counted(event.until - recheck.pairs, "fresh pair")
            return f"rechecking the champion against {_EARLIER[recheck.against]}, on up to {pairs}"
        case events.JobFaulted():
            return f"a worker failed, which counts against no solver: {one_line(event.detail, 200)}"
        case lab_events.TurnTaken() | lab_events.LabEnded():
            return _lab_news(state, event)
        case lab_events.ToolUsed() if event.search:
            return one_line(str(event.search), 400)
    return None


def _lab_news(state: RunState, event: lab_events.TurnTaken | lab_events.LabEnded) -> str | None:
    exchange = state.conversation.exchanges[event.question]
    who = f"{lab_name(exchange)} ({exchange.provider})"
    if isinstance(event, lab_events.LabEnded):
        ending = one_line(ending_of(state, exchange), 200)
        return f"{who} {ending[0].lower()}{ending[1:]}"
    *earlier, turn = exchange.turns
    edits = (
        ["edit"] if event.draft != (earlier[-1].draft if earlier else exchange.question.parents[0]) else []
    )
    calls = [one_line(f"{call.name} {call_in_words(call)}", 60) for call in turn.reply.calls]
    news = f"not usable, {event.fault}" if event.fault else "; ".join([*edits, *calls])
    return f"{who} turn {len(exchange.turns)}: {one_line(news, 200)}" if news else None
