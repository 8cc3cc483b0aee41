"""A run in a few facts. They are cached beside its ledger, so that a thousand runs are quick to list."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from pydantic import Field, ValidationError, field_validator

from nightloop.engine.results.attention import suspect_targets
from nightloop.engine.results.result import result_of
from nightloop.engine.state.run_state import RunState, read_state
from nightloop.errors import NightloopError
from nightloop.report import machine, verdict
from nightloop.report.candidates import cells_of_champion
from nightloop.report.gains import GainWords, words_of_run
from nightloop.report.health import Health, health_of, unusable_candidates
from nightloop.report.text import counted, number, short
from nightloop.report.values import Display
from nightloop.stats.confirmation import Decision
from nightloop.store.events import Claims, Leader, Status
from nightloop.store.formats import Fact
from nightloop.store.locks import holder
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import RunFolder, Workspace

CACHE = ".outline.json"
VERSION = 2
"""Raising it has every cached outline made again, which is needed when outlines gain a fact."""

Tone = Literal["good", "bad", "warn", "live", "plain"]
Stamp = tuple[int, int]


class Outline(Fact):
    stamp: Stamp
    """The ledger's size and time when it was read."""
    run_id: str
    problem: str
    status: Status | Literal["running"]
    detail: str
    resumable: bool
    found: str
    """What the run found, in a word or two."""
    promotion: str | None
    decision: Decision | None
    records: list[str]
    mishaps: list[str]
    held: list[str]
    """Candidates that were set aside for a person to look at."""
    candidates: int
    spent_usd: float
    cells: int
    seconds: float
    last_at: float
    cell_seconds: float
    values: list[dict[str, float]]
    """The champion's mean value on each development target, then its successor's."""
    improved: list[str] = Field(default_factory=list)
    """In a record hunt, the targets that got a better solution."""
    low_share: float | None = None
    """How much of a core its cells got, if the machine was busy."""
    leader: Leader | None = None
    leader_against: str | None = None
    """If the run decided who leads next, this is the champion that its decision holds for."""
    champion: str = ""
    """The champion that the run started from."""
    version: int = 0
    idea: str = ""
    """The winner's idea."""
    words: GainWords = GainWords()
    """How to put the gain of `decision`."""
    leader_words: GainWords = GainWords()
    providers: dict[str, Health] = Field(default_factory=dict)
    unusable: dict[str, str] = Field(default_factory=dict)
    """The candidates from models that could not race, each with its provider."""
    champion_failures: int = 0
    worker_faults: int = 0
    suspect: list[str] = Field(default_factory=list)
    """The targets on which a cell was too far beyond the record to be believed."""

    @field_validator("found")
    @classmethod
    def _in_current_words(cls, found: str) -> str:
        """Outlines that version 0.1.0 cached have another word for a short run."""
        return "Short run" if found == "Probe" else found

    def decided_who_leads(self, champion: str) -> bool:
        """A promotion ends the old champion's leader too, which shows after a rollback."""
        return self.leader_against is not None and champion in (self.leader_against, self.champion)

    @property
    def label(self) -> str:
        return self.found if self.status == "completed" else self.status.replace("_", " ").capitalize()

    @property
    def tone(self) -> Tone:
        if self.status == "completed":
            return "good" if self.promotion else "plain"
        if self.status == "running":
            return "live"
        return "warn" if self.resumable and self.status not in ("error", "check_failed") else "bad"


@dataclass
class Outlines:
    runs: list[Outline] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def read_outlines(workspace: Workspace, folders: list[RunFolder]) -> Outlines:
    """A ledger that cannot be read is listed as such, and the other runs are still returned."""
    found = Outlines()
    for folder in folders:
        try:
            outline = read_outline(workspace, folder)
        except FileNotFoundError:
            continue  # pruned meanwhile
        except (NightloopError, OSError) as error:
            found.unreadable.append(workspace.portable(str(error)))
        else:
            if outline:
                found.runs.append(outline)
    return found


def read_outline(workspace: Workspace, folder: RunFolder) -> Outline | None:
    stamp = stamp_of(folder)
    with suppress(OSError, ValidationError):
        cached = Outline.model_validate_json((folder.path / CACHE).read_bytes())
        if (cached.stamp, cached.run_id, cached.version) == (stamp, folder.run_id, VERSION):
            return cached
    running = holder(folder.lock) is not None
    state = read_state(folder)
    if state is None:
        return None
    outline = outline_of(workspace, folder, state, running=running).model_copy(update={"stamp": stamp})
    if not running:
        cache_outline(folder, outline)
    return outline


def cache_outline(folder: RunFolder, outline: Outline) -> None:
    with suppress(OSError):  # a read-only workspace is only slower
        (folder.path / CACHE).write_bytes(outline.model_dump_json().encode())


def stamp_of(folder: RunFolder) -> Stamp:
    stat = folder.ledger.stat()
    return stat.st_size, stat.st_mtime_ns


def outline_of(workspace: Workspace, folder: RunFolder, state: RunState, *, running: bool) -> Outline:
    result, winner = result_of(workspace, folder, state), state.winner
    words = words_of_run(state, folder)
    return Outline(
        stamp=stamp_of(folder),
        run_id=folder.run_id,
        problem=folder.problem,
        status="running" if running and not state.ended else result.status,
        detail=result.detail if state.ended else "",
        resumable=result.resumable,
        found=_found(state),
        promotion=f"{winner.name} from {winner.proposal.provider}, {short(winner.solver)}"
        if winner and state.promoted
        else None,
        decision=result.confirmation,
        records=_records(Display(workspace, folder.problem), state, result.claims),
        mishaps=_mishaps(state),
        held=[one.id for one in result.candidates if one.status in ("suspect", "blocked")],
        candidates=len(result.candidates),
        spent_usd=result.spent_usd,
        cells=result.cells,
        seconds=result.seconds,
        last_at=state.last.at,
        cell_seconds=state.frozen.seconds,
        values=_values(state),
        leader=state.concluded.leader if state.concluded else None,
        leader_against=_leader_against(state),
        improved=sorted(state.hunt.taken) if state.hunt else [],
        low_share=machine.share_of_run(state),
        champion=state.frozen.champion,
        version=VERSION,
        idea=winner.proposal.idea if winner else "",
        words=verdict.of_confirmation(state, words),
        leader_words=verdict.of_leader(state, words),
        providers=health_of(state),
        unusable=unusable_candidates(state),
        champion_failures=_champion_failures(state),
        worker_faults=len(state.faults),
        suspect=suspect_targets(state),
    )


def sentences(state: RunState, folder: RunFolder | None = None) -> list[str]:
    """What the run found, starting with its verdict.

    A calibration and an unfinished rerun have no verdict, so they get an opening sentence here.
    """
    found = [line.strip() for line in verdict.findings(state, folder)]
    if state.frozen.mode == "calibration":
        return [f"The champion {short(state.frozen.champion)} was run against itself.", *found]
    return found or [f"The champion {short(state.frozen.champion)} has not been rerun in full."]


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def _found(state: RunState) -> str:
    if state.frozen.mode != "research":
        return "Evaluated" if state.frozen.mode == "evaluation" else "Calibrated"
    if state.winner:
        return "Promoted" if state.promoted else "Confirmed"
    if state.confirmations and state.decision(state.confirmations[-1]).verdict == "undecided":
        return "Undecided"
    if state.hunt and state.hunt.taken:
        return "Improved"
    return "Short run" if state.frozen.is_short else "No change"


def _leader_against(state: RunState) -> str | None:
    if not (state.concluded and state.frozen.keeps_leader):
        return None
    return state.winner.solver if state.winner else state.frozen.champion


def _records(display: Display, state: RunState, claims: Claims) -> list[str]:
    instances = {**state.frozen.population.targets, **state.frozen.targets}
    return [
        f"{target} at {number(*display.of_target(target, instances.get(target, ''), value))}"
        for target, value in claims.beats_record.items()
    ]


def _mishaps(state: RunState) -> list[str]:
    """What went wrong without ending the run."""
    calls = Counter(
        (call.started.provider, call.failure)
        for call in state.conversation.calls
        if call.failure not in (None, "cancelled")
    )
    lines = [f"{counted(count, 'call')} to {name} failed ({kind})" for (name, kind), count in calls.items()]
    if failed := _champion_failures(state):
        lines.append(f"the champion failed {counted(failed, 'cell')}")
    if state.faults:
        lines.append(counted(len(state.faults), "worker fault"))
    return lines


def _champion_failures(state: RunState) -> int:
    return sum(cell.solver == state.frozen.champion for cell in state.all_cells() if cell.failure)


def _values(state: RunState) -> list[dict[str, float]]:
    sides = [cells_of_champion(state)]
    if state.winner and state.promoted:
        sides.append(list(state.winner.cells.values()))
    return [means for means in map(_mean_values, sides) if set(means) == set(state.frozen.targets)]


def _mean_values(cells: list[CellRecord]) -> dict[str, float]:
    by_target = defaultdict(list)
    for cell in cells:
        if cell.value is not None:
            by_target[cell.draw.label].append(cell.value)
    return {target: fmean(values) for target, values in by_target.items()}
