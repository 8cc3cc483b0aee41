"""Copying the development results out of a run. Prompts and memory are built from these copies alone."""

from statistics import fmean

from nightloop.config.mission import Mission
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.past import Past
from nightloop.engine.state.race_table import Candidate, RaceTable
from nightloop.engine.state.solvers import Solvers
from nightloop.search.development import Development, KnownSolver
from nightloop.search.memory import Attempt
from nightloop.search.prompts import Briefing, TargetProfile
from nightloop.search.user_notes import read_notes
from nightloop.store.events import Frozen
from nightloop.store.measurements import CellRecord, gap_to_record


class Observer:
    """It watches the race. It is not given the confirmations, and it scrubs all text that it passes on."""

    def __init__(self, setup: Setup, frozen: Frozen, race: RaceTable, past: Past, solvers: Solvers) -> None:
        self._setup = setup
        self._frozen = frozen
        self._race = race
        self._past = past
        self._solvers = solvers

    def briefing(self) -> Briefing:
        return briefing(self._setup, self._frozen.mission)

    def attempts(self) -> list[Attempt]:
        """Tonight's candidates that have a result."""
        entrants = (one for one in self._race.candidates.values() if one.is_entrant)
        return [self._attempt(one) for one in entrants if one.gains or one.failed_cell]

    def snapshot(self, iterations: int = 0) -> Development:
        candidates, tonight = self._race.candidates.values(), self.attempts()
        hashes = {self._frozen.champion}
        for attempt in (*self._past.memory.near_misses, *tonight):
            hashes |= {attempt.solver, attempt.champion, *attempt.parents}
        waiting = [one.solver for one in candidates if one.proposal.solver and not one.gains]
        return Development(
            briefing=self.briefing(),
            champion=self._frozen.champion,
            solvers={digest: self._known(digest) for digest in filter(self._solvers.has, hashes)},
            past=self._past.memory.replace(notes=self._past.notes()),
            tonight=tuple(tonight),
            untried=tuple(filter(None, map(self._solvers.tuning, waiting))),
            origins=tuple(one.proposal.origin for one in candidates),
            iterations=iterations,
        )

    def _attempt(self, candidate: Candidate) -> Attempt:
        proposal, scrub = candidate.proposal, self._setup.guard.scrub
        return Attempt(
            solver=candidate.solver,
            label=f"{self._frozen.run_id}/{candidate.name}",
            provider=proposal.provider,
            kind=scrub(proposal.kind),
            idea=scrub(proposal.idea),
            parents=proposal.parents,
            champion=self._frozen.champion,
            outcome=scrub(_outcome(candidate)),
            failed=candidate.failed_cell is not None,
            gain=candidate.mean_gain,
            gains=candidate.mean_gain_by_target(),
            cells=len(candidate.gains),
            island=proposal.island,
            tuning=self._solvers.tuning(candidate.solver),
            lesson=candidate.lesson,
            blocked=candidate.objection is not None,
        )

    def _known(self, digest: str) -> KnownSolver:
        return KnownSolver(
            solver=self._solvers.get(digest),
            family=self._family(digest),
            may_show=bool(self._frozen.authors) and self._solvers.may_show(digest),
            may_run=self._solvers.may_run(digest),
            profiles=self._profiles(digest) if self._frozen.authors else (),
        )

    def _family(self, digest: str) -> str | None:
        if digest == self._frozen.champion:
            return None
        for candidate in self._race.candidates.values():
            if candidate.proposal.solver == digest:
                return candidate.proposal.family
        return self._past.family(digest)

    def _profiles(self, digest: str) -> tuple[TargetProfile, ...]:
        race = self._race
        if digest == self._frozen.champion:
            tonight = [cell for by_class in race.champion_cells.values() for cell in by_class.values()]
            cells = tonight or self._past.champion_cells
        else:
            alike = (one for one in race.candidates.values() if one.proposal.solver == digest)
            cells = [cell for one in alike for cell in one.cells.values()]
        profiles = []
        for target in self._frozen.targets:
            if measured := [cell for cell in cells if cell.draw.target == target and cell.curve]:
                profiles.append(self._profile(target, measured))
        return tuple(profiles)

    def _profile(self, target: str, cells: list[CellRecord]) -> TargetProfile:
        value, record = fmean(cell.curve[-1][1] for cell in cells), self._frozen.records.get(target)
        return TargetProfile(
            target=target,
            value=value,
            gap=gap_to_record(self._frozen.metric, record.value, value) if record else None,
            seconds_used=fmean(cell.seconds_used for cell in cells),
            seconds_to_best=fmean(next(at for at, v in cell.curve if v == cell.value) for cell in cells),
            improvements=round(fmean(cell.improvements for cell in cells)),
        )


def briefing(setup: Setup, mission: Mission | None) -> Briefing:
    manifest = setup.problem.manifest
    return Briefing(
        problem=setup.problem.name,
        brief=setup.problem.brief,
        direction=manifest.direction,
        seconds=setup.seconds,
        requirements=manifest.requirements,
        mode=setup.settings.generation_mode,
        notes=read_notes(setup.workspace.notes),
        problem_notes=read_notes(setup.workspace.problem_notes(setup.problem.name)),
        hypothesis=f"{mission.hypothesis}\n\n{mission.success}" if mission else "",
        repository=setup.problem.is_repository,
        targets=setup.chosen.development,
    )


def _outcome(candidate: Candidate) -> str:
    """Say how a candidate did. Whatever happened to a finalist after its review is left out."""
    if cell := candidate.failed_cell:
        return f"{cell.failure} on {cell.draw.label}: {cell.detail[-300:]}"
    if candidate.objection:
        return f"blocked: {candidate.objection}"
    if candidate.is_finalist:
        return "led the race"
    if candidate.verdict:
        return candidate.verdict.reason
    return "ahead of the champion so far" if (candidate.mean_gain or 0) > 0 else "not ahead of the champion"
