"""What earlier runs of a problem left for this one, kept in the problem's journal."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pydantic import Field

from nightloop.problem.solver import sha256
from nightloop.search.memory import (
    MAX_ARCHIVED,
    MAX_NOTE_BYTES,
    MAX_NOTES,
    Archived,
    Attempt,
    Memory,
    remember,
    with_retrospective,
)
from nightloop.search.quoting import one_line
from nightloop.stats.leading import lifetime_share
from nightloop.store.events import ConfirmationOpened, Frozen, Leader, Proposed
from nightloop.store.formats import Fact
from nightloop.store.journal import Index, Journal
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import Workspace

_OPEN = "parked"  # the index's key for open confirmations


class OpenConfirmation(Fact):
    """An undecided confirmation, with all its pairs in `opened.carried`."""

    setting: str
    verdict_key: str
    proposal: Proposed
    opened: ConfirmationOpened
    score: float = Field(alias="wealth")


Acceptable = Callable[[OpenConfirmation], bool]


class Lessons(Fact):
    """What one run leaves behind."""

    attempts: tuple[Attempt, ...] = ()
    archive: tuple[Archived, ...] = ()
    retrospective: str = ""
    verdicts: dict[str, str] = Field(default_factory=dict)
    families: dict[str, str] = Field(default_factory=dict)
    setting: str = ""
    champion_cells: tuple[CellRecord, ...] = ()
    replaces_cells: tuple[str, ...] | None = None
    """The classes of host whose earlier cells are dropped. None if the run did not check what it reused."""
    found_mismatch: bool = False
    lost_to_old_cells: tuple[str, ...] = ()
    """The keys of the verdicts that rest on reused cells."""
    left_open: tuple[OpenConfirmation, ...] = Field((), alias="parked")
    unreviewed: dict[str, Proposed | None] = Field(default_factory=dict)
    """For each champion, the finalist that could not be reviewed."""
    leaders: dict[str, Leader | None] = Field(default_factory=dict)


class Spending(NamedTuple):
    journal_entry: str
    alpha: float
    spent_before: float
    earlier_confirmations: int
    """How many confirmations before it drew from the same named targets."""


class History:
    def __init__(self, workspace: Workspace, problem: str) -> None:
        self._journal = Journal(workspace.memory(problem), _fold)
        self.blobs = self._journal.blobs

    @property
    def journal(self) -> Journal:
        return self._journal

    def memory(self) -> Memory:
        kept_apart = {"notes": self.notes(), "archive": self._get("archive") or ()}
        return Memory.model_validate((self._get("memory") or {}) | kept_apart)

    def notes(self) -> tuple[str, ...]:
        """The latest notes that authors have kept, with the newest first."""
        return tuple(self._get("notes") or ())

    def keep_note(self, identity: str, text: str) -> None:
        """Keep an author's note, which must be scrubbed already. Repeating an identity adds nothing."""
        if text := one_line(text, MAX_NOTE_BYTES):
            with self._journal.open() as journal:
                journal.add(f"note/{identity}", {"type": "note", "text": text})

    def verdict(self, key: str) -> str | None:
        verdict: str | None = self._get("verdict", key)
        return verdict

    def family(self, solver: str) -> str | None:
        """The model family that wrote this solver's code, if one did."""
        family: str | None = self._get("family", solver)
        return family

    def champion_cells(self, setting: str) -> list[CellRecord]:
        return [CellRecord.model_validate(cell) for cell in (self._get("cells", setting) or {}).values()]

    def alpha_spent(self, champion: str) -> float:
        return float(self._get("alpha", champion) or 0)

    def open_confirmations(self) -> list[OpenConfirmation]:
        if not self._journal.path.exists():
            return []
        with self._journal.open() as journal:
            return list(map(OpenConfirmation.model_validate, journal.index.all(_OPEN)))

    def lifetime_spent(self, champion: str) -> float:
        """The alpha spent against this champion under --lifetime-alpha, which the first release lacked."""
        return float(self._get("lifetime", champion) or 0)

    def spend_alpha(self, frozen: Frozen, candidate: str, most: float, lifetime_alpha: float) -> Spending:
        """Take a confirmation's alpha, under the lock. Asked again, it gives the same answer."""
        identity, targets = f"{frozen.uid}/{candidate}/alpha", targets_key(frozen)
        with self._journal.open() as journal:
            left = lifetime_share(lifetime_alpha, journal.index.get("lifetime", frozen.champion) or 0)
            entry = {"type": "opened", "champion": frozen.champion, "targets": targets}
            journal.add(identity, entry | {"alpha": min(most, left), "lifetime_alpha": lifetime_alpha})
            alpha, spent_before = journal.index.get("spending", identity)
            uses = int(journal.index.get("uses", targets)) - 1 if frozen.population.targets else 0
        return Spending(identity, alpha, spent_before, uses)

    def leader(self, key: str) -> Leader | None:
        leader = self._get("leader", key)
        return Leader.model_validate(leader) if leader else None

    def unreviewed(self, champion: str) -> Proposed | None:
        """The finalist against this champion that the last run with models could get no review for."""
        proposal = self._get("unreviewed", champion)
        return Proposed.model_validate(proposal) if proposal else None

    def can_carry_on(self, frozen: Frozen, acceptable: Acceptable) -> bool:
        """Whether `claim_open_confirmation` would find one. This only reads."""
        return bool(
            self._get("taken", frozen.uid) or _suitable(self.open_confirmations(), frozen, acceptable)
        )

    def claim_open_confirmation(self, frozen: Frozen, acceptable: Acceptable) -> OpenConfirmation | None:
        """Take the most hopeful one that this run can carry on, and write that down so no other run does."""
        with self._journal.open() as journal:
            stored = map(OpenConfirmation.model_validate, journal.index.all(_OPEN))
            if waiting := _suitable(stored, frozen, acceptable):
                secret = max(waiting, key=lambda each: each.score).opened.secret
                journal.add(f"{frozen.uid}/taken", {"type": "taken", "run": frozen.uid, "secret": secret})
            taken = journal.index.get("taken", frozen.uid)
            return OpenConfirmation.model_validate(taken) if taken else None

    def add(self, frozen: Frozen, lessons: Lessons) -> None:
        entry = {"type": "lessons", "run": frozen.uid, "run_id": frozen.run_id}
        with self._journal.open() as journal:
            journal.add(f"{frozen.uid}/lessons", {**entry, "lessons": lessons.model_dump(mode="json")})

    def _get(self, kind: str, key: str = "") -> Any:
        if not self._journal.path.exists():
            return None
        with self._journal.open() as journal:
            return journal.index.get(kind, key)


def targets_key(frozen: Frozen) -> str:
    """Two confirmations with the same key drew from the same named targets."""
    return _digest(sorted(frozen.population.targets.values()))


def cell_setting(frozen: Frozen) -> str:
    """Two runs with the same key can use each other's cells of the champion."""
    return _digest([frozen.champion, frozen.rules_hash, frozen.sandbox, frozen.image, frozen.seconds])


def pair_setting(frozen: Frozen) -> str:
    """Two runs with the same key can carry on each other's confirmations."""
    population, revision = frozen.population, frozen.revision
    parts: list[object] = [cell_setting(frozen), sorted(population.targets.items()), population.generated]
    if revision:  # Its candidate is an answer to these comments, and to no others.
        parts += [revision.head.commit, revision.comments]
    return _digest(parts)


def leader_key(champion: str, named_targets: Iterable[str], seconds: float) -> str:
    """A leader leads only against one champion, for one choice of --targets and at one time per cell.

    It outlives an edit of the problem, such as any commit to a repository, since it is always raced afresh.
    """
    return _digest([champion, sorted(named_targets), float(seconds)])


def verdict_key(frozen: Frozen, fingerprint: str) -> str:
    targets = sorted(frozen.targets.values())
    return _digest([fingerprint, frozen.champion, frozen.rules_hash, targets, frozen.seconds])


def small_gain_key(frozen: Frozen, fingerprint: str) -> str:
    """A gain that was too small for one --min-effect may be large enough for another."""
    return _digest([verdict_key(frozen, fingerprint), frozen.settings["min_effect"]])


def open_key(frozen: Frozen, fingerprint: str) -> str:
    """An undecided candidate is a duplicate only for a run that could carry on its confirmation."""
    return _digest([fingerprint, pair_setting(frozen)])


def _suitable(
    stored: Iterable[OpenConfirmation], frozen: Frozen, acceptable: Acceptable
) -> list[OpenConfirmation]:
    return [each for each in stored if each.setting == pair_setting(frozen) and acceptable(each)]


def _digest(parts: object) -> str:
    return sha256(repr(parts).encode())[:32]


def _fold(index: Index, entry: dict[str, Any]) -> None:
    match entry["type"]:
        case "opened":
            index.put(
                "alpha", entry["champion"], (index.get("alpha", entry["champion"]) or 0) + entry["alpha"]
            )
            index.put("uses", entry["targets"], (index.get("uses", entry["targets"]) or 0) + 1)
            if "lifetime_alpha" in entry:
                before = index.get("lifetime", entry["champion"]) or 0
                index.put("spending", entry["id"], [entry["alpha"], before])
                index.put("lifetime", entry["champion"], before + entry["alpha"])
        case "taken":
            # A repaired journal may have lost the line that left it open.
            if left_open := index.get(_OPEN, entry["secret"]):
                index.put("taken", entry["run"], left_open)
                _close(index, left_open)
        case "repaired":
            for champion, alpha in entry["owed"].items():
                for kind in ("alpha", "lifetime"):
                    index.put(kind, champion, (index.get(kind, champion) or 0) + alpha)
            # A lost line may have decided one, and a test must not get a second chance on the same alpha.
            for left_open in index.all(_OPEN):
                _close(index, left_open)
        case "note":
            others = [note for note in index.get("notes") or () if note != entry["text"]]
            index.put("notes", "", [entry["text"], *others][:MAX_NOTES])
        case "lessons":
            index.delete("taken", entry["run"])
            _learn(index, Lessons.model_validate(entry["lessons"]))


def _close(index: Index, left_open: dict[str, Any]) -> None:
    index.delete(_OPEN, left_open["opened"]["secret"])
    index.delete("verdict", left_open["verdict_key"])


def _learn(index: Index, lessons: Lessons) -> None:
    memory = Memory.model_validate(index.get("memory") or {})
    for attempt in lessons.attempts:
        memory = remember(memory, attempt)
    index.put("memory", "", with_retrospective(memory, lessons.retrospective).model_dump(mode="json"))
    if lessons.archive:
        added = [entry.model_dump(mode="json") for entry in lessons.archive]
        index.put("archive", "", [*(index.get("archive") or ()), *added][-MAX_ARCHIVED:])
    _learn_verdicts_and_cells(index, lessons)
    for solver, family in lessons.families.items():
        index.put("family", solver, family)
    for champion, proposal in lessons.unreviewed.items():
        index.put("unreviewed", champion, proposal and proposal.model_dump(mode="json"))
    for key, leader in lessons.leaders.items():
        index.put("leader", key, leader and leader.model_dump(mode="json"))
    for left_open in lessons.left_open:
        index.put(_OPEN, left_open.opened.secret, left_open.model_dump(mode="json"))
        index.put("verdict", left_open.verdict_key, "its confirmation is still open")


def _learn_verdicts_and_cells(index: Index, lessons: Lessons) -> None:
    """A loss stands only for as long as the champion's cells behind it can be trusted."""
    cells = index.get("cells", lessons.setting) or {}
    reused_unchecked = bool(cells) and lessons.replaces_cells is None
    at_risk = index.get("lost_to_old_cells", lessons.setting) or []
    if lessons.found_mismatch:
        for key in at_risk:
            index.delete("verdict", key)
        at_risk = []
    at_risk = [key for key in at_risk if key not in lessons.verdicts]
    index.put("lost_to_old_cells", lessons.setting, [*at_risk, *lessons.lost_to_old_cells])
    for key, verdict in lessons.verdicts.items():
        if not (reused_unchecked and verdict.startswith("lost ")):
            index.put("verdict", key, verdict)
    if reused_unchecked:
        return
    cells = {
        key: cell for key, cell in cells.items() if cell["host_class"] not in (lessons.replaces_cells or ())
    }
    for cell in lessons.champion_cells:
        cells[f"{cell.instance}/{cell.draw.seed}/{cell.host_class}"] = cell.model_dump(mode="json")
    index.put("cells", lessons.setting, cells)
