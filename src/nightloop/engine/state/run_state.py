"""A run's state: a fold over its ledger, kept up to date one event at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import assert_never

from nightloop.config.run import RunSettings
from nightloop.engine.records.table import HuntTable
from nightloop.engine.state.conversation import Conversation, Exchange
from nightloop.engine.state.race_table import Candidate, RaceTable
from nightloop.engine.state.rechecks import RunRechecks
from nightloop.models.roles import GENERATION, PROPOSING
from nightloop.stats.confirmation import Decision, decide
from nightloop.stats.racing import RaceRule
from nightloop.store import events
from nightloop.store.best import titles
from nightloop.store.events import RoundPlanned
from nightloop.store.events import lab as lab
from nightloop.store.events.machine import GpuTimeCounted, OldCellsChecked, Starved
from nightloop.store.events.rechecks import RecheckOpened, RecheckPaired, RechecksRecalled
from nightloop.store.ledger import Entry, Ledger
from nightloop.store.measurements import CellRecord, Pair
from nightloop.store.workspace import RunFolder


@dataclass
class Confirmation:
    opened: events.ConfirmationOpened
    finished: dict[int, Pair] = field(default_factory=dict)
    decision: Decision | None = None
    so_far: tuple[int, Decision] | None = None
    """The latest undecided state, with the number of pairs that had finished when it was worked out."""

    @property
    def pairs(self) -> list[Pair]:
        """The pairs in the order drawn, up to the first unfinished one or the deciding one."""
        pairs = [self.finished[index] for index in takewhile(self.finished.__contains__, count())]
        return pairs[: self.decision.pairs] if self.decision else pairs


class RunState:
    def __init__(self, first: Entry) -> None:
        assert isinstance(first.event, events.Frozen)
        self.frozen = first.event
        self.settings = RunSettings.model_validate(self.frozen.all_settings)
        self.limits = self.frozen.limits
        self.started_at = first.at
        self.last = first
        self.race = RaceTable(_race_rule(self.frozen, self.settings), self.frozen.metric, self.frozen.leader)
        self.hunt: HuntTable | None = None
        """In a record hunt, this takes the place of the race."""
        if self.frozen.goal == "solution" and self.frozen.mode == "research":
            self.race = self.hunt = HuntTable(self.frozen)
        self.conversation = Conversation()
        self.iterations = 0
        self.proposing_ended: events.ProposingEnded | None = None
        self.confirmations: list[Confirmation] = []
        self.measurements: list[events.Measured] = []
        self.rechecks = RunRechecks(self.frozen.metric)
        self.retrospective = ""
        self.cells = 0
        self.seconds_held = 0.0
        self.gpu_time = GpuTimeCounted(seconds=0)
        self.cell_times: deque[float] = deque(maxlen=100)
        """When each of the latest cells was recorded."""
        self.faults: list[events.JobFaulted] = []
        self.starved: list[Starved] = []
        self.old_cells: dict[str, OldCellsChecked] = {}
        self.concluded: events.Concluded | None = None
        self.concluded_at: Entry | None = None
        self.promoted: events.Promoted | None = None
        self.ended: events.Ended | None = None

    @classmethod
    def fold(cls, entries: Iterable[Entry]) -> "RunState | None":
        state = None
        for entry in entries:
            if state is None:
                state = cls(entry)
            else:
                state.apply(entry)
        return state

    def apply(self, entry: Entry) -> None:
        self.last = entry
        match event := entry.event:
            case events.Frozen() | events.JobStarted():
                pass
            case events.Resumed():
                self._resume(event)
            case events.Asked():
                self.conversation.exchanges += map(Exchange, event.questions)
                self.iterations += event.questions[0].purpose == GENERATION.purpose
            case events.CallStarted():
                self.conversation.start(event, entry.elapsed)
            case events.CallEnded():
                self.conversation.end(event, entry.at, entry.elapsed)
            case events.Unanswered():
                self.conversation.exchanges[event.question].unanswered = event
            case lab.TurnTaken() | lab.ToolStarted() | lab.ToolUsed() | lab.TurnEnded() | lab.LabEnded():
                self.conversation.follow_lab(event)
            case events.Proposed():
                self.race.enter(event)
                self._use(event.question)
            case events.ProposingEnded():
                self.proposing_ended = event
            case events.JobFaulted():
                self.faults.append(event)
            case Starved():
                self._set_aside(event)
            case GpuTimeCounted():
                self.gpu_time = event
            case OldCellsChecked():
                self.old_cells[event.host_class] = event
            case events.Raced():
                self.race.add(event)
                self._count(event.cell)
            case RoundPlanned():
                self.race.plan_round(event)
            case events.Measured():
                self.measurements.append(event)
                self._count(event.cell)
            case titles.TitlesRead() | titles.TitleTaken() | titles.Hunted() | titles.TitlesCounted():
                self._follow_hunt(event)
            case events.Judged():
                self.race.judge(event.candidate, event.verdict)
            case events.FinalistNamed():
                self.candidates[event.candidate].finalist_at = max(
                    len(self.candidates[event.candidate].gains), 1
                )
            case events.SiblingPaired():
                self.candidates[event.candidate].siblings.append(event.pair)
                self._count(event.pair.champion, event.pair.candidate)
            case events.Reviewed():
                self.candidates[event.candidate].review = event
                for question in (event.question, *event.panel):
                    self._use(question)
            case events.ConfirmationOpened():
                self.confirmations.append(Confirmation(event, {pair.index: pair for pair in event.carried}))
                candidate = self.candidates[event.candidate]
                candidate.review = candidate.review or event.carried_review
                candidate.siblings += event.carried_siblings
            case events.Paired():
                self.confirmations[-1].finished[event.pair.index] = event.pair
                self._count(event.pair.champion, event.pair.candidate)
            case events.Decided():
                self.confirmations[-1].decision = event.decision
                self.race.judge(event.candidate, event.verdict)
            case RechecksRecalled() | RecheckOpened():
                self.rechecks.apply(event, entry.at)
            case RecheckPaired():
                self.rechecks.apply(event, entry.at)
                self._count(event.pair.champion, event.pair.candidate)
            case events.Learned():
                self._learn(event)
            case events.Concluded():
                self.concluded, self.concluded_at = event, entry
            case events.Promoted():
                self.promoted = event
            case events.Ended():
                self.ended = event
            case _:
                assert_never(event)

    @property
    def elapsed(self) -> float:
        return self.last.elapsed

    @property
    def gpu_seconds(self) -> float:
        """Cells that are running, or were when the run was killed, count at their worst case."""
        return round(self.gpu_time.seconds + self.gpu_time.reserved, 3)

    @property
    def candidates(self) -> dict[str, Candidate]:
        return self.race.candidates

    @property
    def finished(self) -> bool:
        return self.ended is not None and self.ended.final

    @property
    def successor(self) -> str | None:
        return self.ended.successor if self.ended else None

    @property
    def field_closed(self) -> bool:
        """No more candidates are on their way."""
        return self.proposing_ended is not None and not self.conversation.open(*PROPOSING)

    @property
    def finalist(self) -> Candidate | None:
        """The finalist that is being reviewed or confirmed."""
        return next((one for one in self.candidates.values() if one.is_finalist and not one.verdict), None)

    @property
    def confirming(self) -> Confirmation | None:
        return next((each for each in self.confirmations if each.decision is None), None)

    @property
    def winner(self) -> Candidate | None:
        judged = (one for one in self.candidates.values() if one.verdict)
        return next((one for one in judged if one.verdict and one.verdict.status == "confirmed"), None)

    def gains(self, confirmation: Confirmation) -> list[float]:
        return [pair.gain(self.frozen.metric) for pair in confirmation.pairs]

    def decision(self, confirmation: Confirmation) -> Decision:
        if confirmation.decision:
            return confirmation.decision
        finished = len(confirmation.finished)
        if confirmation.so_far is None or confirmation.so_far[0] != finished:
            confirmation.so_far = finished, decide(confirmation.opened.plan, self.gains(confirmation))
        return confirmation.so_far[1]

    def status_of(self, candidate: Candidate) -> str:
        """How a candidate ended, or else the stage that it is in."""
        if self.promoted and self.promoted.candidate == candidate.name:
            return "promoted"
        if candidate.verdict:
            return candidate.verdict.status
        if candidate.is_finalist or not candidate.is_entrant:
            return "confirmation" if self.confirming else "review"
        if not candidate.cells:
            return "smoke"
        standing = self.race.standings(closed=self.field_closed)[candidate.name]
        return standing.stage if standing.wanted > len(candidate.gains) else "waiting"

    def all_cells(self) -> Iterator[CellRecord]:
        for by_class in self.race.champion_cells.values():
            yield from by_class.values()
        for candidate in self.candidates.values():
            yield from candidate.cells.values()
        for confirmation in self.confirmations:
            for pair in confirmation.finished.values():
                yield from (pair.champion, pair.candidate)
        yield from (measured.cell for measured in self.measurements)
        yield from self.hunt.spare_cells.values() if self.hunt else ()

    def _follow_hunt(self, event: titles.HuntEvent) -> None:
        assert self.hunt
        self.hunt.follow(event)
        if isinstance(event, titles.Hunted):
            self._count(event.cell)

    def _resume(self, event: events.Resumed) -> None:
        """Proposing starts again if what ended it may have been put right."""
        outage = self.ended is not None and self.ended.status == "provider_unavailable"
        past_proposing = self.finalist or self.confirming or self.winner or self.concluded
        if outage:
            self.iterations = 0
        if outage or (self.proposing_ended and event.limits != self.limits and not past_proposing):
            self.conversation.forgiven = len(self.conversation.exchanges)
            self.proposing_ended = None
        self.limits, self.ended = event.limits, None

    def _use(self, question: int | None) -> None:
        if question is not None:
            self.conversation.exchanges[question].used = True

    def _learn(self, event: events.Learned) -> None:
        self._use(event.question)
        if event.candidate:
            self.candidates[event.candidate].lesson = event.text
        else:
            self.retrospective = event.text

    def _set_aside(self, event: Starved) -> None:
        self.starved.append(event)
        if event.withdraws:
            self.race.withdraw(*event.withdraws, event.cells[0].host_class)
        else:
            self._count(*event.cells)

    def _count(self, *cells: CellRecord) -> None:
        fresh = [cell for cell in cells if not cell.reused]
        self.cells += len(fresh)
        self.cell_times += [self.elapsed] * len(fresh)
        self.seconds_held += sum(cell.seconds_held for cell in fresh)


def read_state(folder: RunFolder) -> RunState | None:
    """None if the run has recorded nothing yet."""
    return RunState.fold(Ledger(folder.ledger).read())


def _race_rule(frozen: events.Frozen, settings: RunSettings) -> RaceRule:
    return RaceRule(
        len(frozen.targets), settings.development_seeds, settings.screen_fraction, settings.min_effect
    )
