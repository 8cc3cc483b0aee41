"""Copying the development results out of a run. Prompts and memory are built from these copies alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from statistics import fmean

from nightloop.config.mission import Mission
from nightloop.engine.cells.keeper import Keeper
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state import conditions
from nightloop.engine.state.attempts import attempt_of, ranking
from nightloop.engine.state.clock import Clock
from nightloop.engine.state.past import Past
from nightloop.engine.state.race_table import Candidate, RaceTable
from nightloop.engine.state.solvers import Solvers
from nightloop.search.briefing import BestValue
from nightloop.search.development import Development, KnownSolver
from nightloop.search.memory import MAX_COUNTERS, MAX_OUTPUT_BYTES, Attempt
from nightloop.search.prompts import Briefing, TargetProfile
from nightloop.search.quoting import clip
from nightloop.search.user_notes import read_notes
from nightloop.store.blobs import Blobs
from nightloop.store.events import Frozen
from nightloop.store.measurements import CellRecord, gap_to_record
from nightloop.workers.runner import WARM_UP_SECONDS


class Observer:
    """It watches the race. It is not given the confirmations, and it scrubs all text that it passes on."""

    def __init__(
        self,
        setup: Setup,
        frozen: Frozen,
        race: RaceTable,
        past: Past,
        solvers: Solvers,
        blobs: Blobs,
        clock: Clock,
    ) -> None:
        self._setup = setup
        self._frozen = frozen
        self._race = race
        self._past = past
        self._solvers = solvers
        self._blobs = blobs
        self._clock = clock
        self._log = cache(self._read_log)

    def briefing(self) -> Briefing:
        cells = self._cells(self._frozen.champion)
        measured = conditions.as_measured(self._setup, self._frozen, self._race, cells, self._clock)
        return replace(briefing(self._setup, self._frozen.mission), conditions=measured)

    def attempts(self) -> list[Attempt]:
        """Tonight's candidates that have a result."""
        entrants = (one for one in self._race.candidates.values() if one.is_entrant)
        return [self._attempt(one) for one in entrants if one.gains or one.failed_cell]

    def snapshot(self, iterations: int = 0) -> Development:
        candidates, tonight = self._race.candidates.values(), self.attempts()
        unmeasured = [
            self._attempt(one)
            for one in candidates
            if one.is_entrant
            and one.proposal.origin != "tuner"
            and not (one.gains or one.failed_cell or one.verdict)
        ]
        hashes = {self._frozen.champion}
        for attempt in (*self._past.memory.near_misses, *tonight, *unmeasured):
            hashes |= {attempt.solver, attempt.champion, *attempt.parents}
        waiting = [one.solver for one in candidates if one.proposal.solver and not one.gains]
        leader = self._race.leader
        sure = {one.solver for one in candidates if one.is_entrant and self._race.may_be_built_on(one)}
        hashes |= sure
        return Development(
            briefing=self.briefing(),
            champion=self._frozen.champion,
            solvers={digest: self._known(digest) for digest in filter(self._solvers.has, hashes)},
            past=self._past.memory.replace(notes=self._past.notes()),
            tonight=tuple(tonight),
            untried=tuple(filter(None, map(self._solvers.tuning, waiting))),
            origins=tuple(one.proposal.origin for one in candidates),
            iterations=iterations,
            unmeasured=tuple(unmeasured),
            ranking=ranking(self._race),
            leader=leader.solver if leader and not leader.verdict else None,
            doubtful=frozenset(hashes - sure - {self._frozen.champion}),
        )

    def profiles(self, digest: str) -> tuple[TargetProfile, ...]:
        cells, profiles = self._cells(digest), []
        for target in self._frozen.targets:
            if measured := [cell for cell in cells if cell.draw.target == target and cell.curve]:
                profiles.append(self._profile(target, measured))
        return tuple(profiles)

    def output(self, digest: str) -> str:
        """What a solver printed in one cell of the race: one in which it failed, or else its first."""
        cells = sorted(self._cells(digest), key=lambda cell: not cell.failure)
        return next((self._log(cell.log) for cell in cells if cell.log), "")

    def _read_log(self, digest: str) -> str:
        return clip(self._setup.guard.scrub(self._blobs.text(digest)).strip(), MAX_OUTPUT_BYTES)

    def _attempt(self, candidate: Candidate) -> Attempt:
        attempt = attempt_of(candidate, self._race, self._frozen, self._setup.guard.scrub)
        return attempt.replace(tuning=self._solvers.tuning(candidate.solver))

    def _known(self, digest: str) -> KnownSolver:
        return KnownSolver(
            solver=self._solvers.get(digest),
            family=self._family(digest),
            may_show=bool(self._frozen.authors) and self._solvers.may_show(digest),
            may_run=self._solvers.may_run(digest),
            profiles=self.profiles(digest) if self._frozen.authors else (),
            output=self.output(digest) if self._frozen.authors else "",
        )

    def _family(self, digest: str) -> str | None:
        if digest == self._frozen.champion:
            return None
        for candidate in self._race.candidates.values():
            if candidate.proposal.solver == digest:
                return candidate.proposal.family
        return self._past.family(digest)

    def _cells(self, digest: str) -> list[CellRecord]:
        """A solver's cells of the race, in an order that does not depend on which finished first."""
        race = self._race
        if digest != self._frozen.champion:
            alike = (one for one in race.candidates.values() if one.proposal.solver == digest)
            return [cell for one in alike for _, cell in sorted(one.cells.items())]
        tonight = [cell for _, by_class in sorted(race.champion_cells.items()) for cell in by_class.values()]
        drawn = {cell.draw for cell in tonight}
        earlier = (cell for cell in self._past.champion_cells if cell.draw not in drawn)
        targets = self._frozen.targets
        return [*tonight, *(cell for cell in earlier if targets.get(cell.draw.label) == cell.instance)]

    def _profile(self, target: str, cells: list[CellRecord]) -> TargetProfile:
        value, record = fmean(cell.curve[-1][1] for cell in cells), self._frozen.records.get(target)
        metric, curve = self._frozen.metric, cells[0].curve
        return TargetProfile(
            target=target,
            value=value,
            gap=gap_to_record(metric, record.value, value) if record else None,
            seconds_used=fmean(cell.seconds_used for cell in cells),
            seconds_to_best=fmean(next(at for at, v in cell.curve if v == cell.value) for cell in cells),
            improvements=round(fmean(cell.improvements for cell in cells)),
            curve=tuple((at, gap_to_record(metric, curve[-1][1], reached)) for at, reached in curve),
            counters=self._mean_counters(cells),
        )

    def _mean_counters(self, cells: Iterable[CellRecord]) -> tuple[tuple[str, float], ...]:
        values = defaultdict(list)
        for cell in cells:
            for name, value in cell.counters.items():
                values[self._setup.guard.scrub(name)].append(value)
        return tuple((name, fmean(each)) for name, each in values.items())[:MAX_COUNTERS]


def briefing(setup: Setup, mission: Mission | None) -> Briefing:
    manifest = setup.problem.manifest
    return Briefing(
        problem=setup.problem.name,
        brief=setup.problem.brief,
        direction=manifest.direction,
        seconds=setup.seconds,
        # The address in `name @ URL` is the user's own, and may hold a password.
        requirements=tuple(each.partition("@")[0].strip() for each in manifest.requirements),
        mode=setup.settings.generation_mode,
        notes=read_notes(setup.workspace.notes),
        problem_notes=read_notes(setup.workspace.problem_notes(setup.problem.name)),
        hypothesis=f"{mission.hypothesis}\n\n{mission.success}" if mission else "",
        repository=setup.problem.is_repository,
        targets=setup.chosen.development,
        conditions=conditions.before_any_cell(setup),
        best_values=tuple(_best_values(setup)) if setup.problem.hunts_records else (),
        warm_up_seconds=WARM_UP_SECONDS,
        cell_size=manifest.cell_size,
        is_folder=setup.problem.shape in ("folder", "program")
        or (setup.problem.shape == "file" and len(setup.champion.files) > 1),
        commands=manifest.solver,
        program=next(iter(setup.champion.files)) if setup.problem.shape == "imported" else "",
        comments=tuple(map(setup.guard.scrub, setup.revising.comments)) if setup.revising else (),
    )


def _best_values(setup: Setup) -> Iterator[BestValue]:
    keeper = Keeper(setup.workspace, setup.problem)
    for target in setup.chosen.development:
        best, record = keeper.best(target, setup.instances.named(target)), setup.records.get(target)
        yield BestValue(target, best.value if best else None, record.value if record else None)
