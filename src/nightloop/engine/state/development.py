"""The development-only view from which prompts and memory are built. It never reads a confirmation."""

from statistics import fmean

from nightloop.config.mission import Mission
from nightloop.config.tables import read_text
from nightloop.engine.guarding import scrubbed
from nightloop.engine.run import Run
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.race_table import Candidate
from nightloop.errors import UsageError
from nightloop.search.briefing import Briefing
from nightloop.search.memory import Attempt, Memory, remember
from nightloop.search.prompts import TargetProfile
from nightloop.store.measurements import CellRecord, gap_to_record


def briefing(setup: Setup, mission: Mission | None) -> Briefing:
    manifest = setup.problem.manifest
    return Briefing(
        problem=setup.problem.name,
        brief=setup.problem.brief,
        direction=manifest.direction,
        seconds=setup.seconds,
        requirements=manifest.requirements,
        mode=setup.settings.generation_mode,
        notes=_notes(setup),
        hypothesis=f"{mission.hypothesis}\n\n{mission.success}" if mission else "",
        repository=setup.problem.is_repository,
        targets=setup.chosen.development,
    )


def attempts(run: Run) -> list[Attempt]:
    """Tonight's candidates that have a result."""
    entrants = (candidate for candidate in run.state.candidates.values() if candidate.is_entrant)
    return [attempt(run, candidate) for candidate in entrants if candidate.gains or candidate.failed_cell]


def attempt(run: Run, candidate: Candidate) -> Attempt:
    proposal = candidate.proposal
    return Attempt(
        solver=candidate.solver,
        label=f"{run.frozen.run_id}/{candidate.name}",
        provider=proposal.provider,
        kind=scrubbed(run.setup, proposal.kind),
        idea=scrubbed(run.setup, proposal.idea),
        parents=proposal.parents,
        champion=run.frozen.champion,
        outcome=scrubbed(run.setup, _outcome(candidate)),
        failed=candidate.failed_cell is not None,
        gain=candidate.mean_gain,
        gains=candidate.mean_gain_by_target(),
        cells=len(candidate.gains),
        island=proposal.island,
        tuning=run.tuning(candidate.solver),
        lesson=candidate.lesson,
        blocked=candidate.objection is not None,
    )


def memory(run: Run) -> Memory:
    known = run.past_memory
    for tonight in attempts(run):
        known = remember(known, tonight)
    return known


def possible_parents(run: Run) -> list[Attempt]:
    remembered = [miss for miss in run.past_memory.near_misses if run.has_solver(miss.solver)]
    return [*remembered, *attempts(run)]


def profiles(run: Run, solver: str) -> list[TargetProfile]:
    """How a solver has done tonight on each development target."""
    race = run.state.race
    cells = [cell for one in race.candidates.values() for cell in one.cells.values() if cell.solver == solver]
    if solver == run.frozen.champion:
        cells = [cell for by_class in race.champion_cells.values() for cell in by_class.values()]
        cells = cells or run.past_champion_cells
    by_target = {
        name: [cell for cell in cells if cell.draw.target == name and cell.curve]
        for name in run.frozen.targets
    }
    return [_profile(run, target, measured) for target, measured in by_target.items() if measured]


def _profile(run: Run, target: str, cells: list[CellRecord]) -> TargetProfile:
    value, record = fmean(cell.curve[-1][1] for cell in cells), run.frozen.records.get(target)
    return TargetProfile(
        target=target,
        value=value,
        gap=gap_to_record(run.frozen.metric, record.value, value) if record else None,
        seconds_used=fmean(cell.seconds_used for cell in cells),
        seconds_to_best=fmean(next(at for at, v in cell.curve if v == cell.value) for cell in cells),
        improvements=round(fmean(cell.improvements for cell in cells)),
    )


def _outcome(candidate: Candidate) -> str:
    """Whatever happened to a finalist after its review stays out."""
    if cell := candidate.failed_cell:
        return f"{cell.failure} on {cell.draw.label}: {cell.detail[-300:]}"
    if candidate.objection:
        return f"blocked: {candidate.objection}"
    if candidate.is_finalist:
        return "led the race"
    if candidate.verdict:
        return candidate.verdict.reason
    return "ahead of the champion so far" if (candidate.mean_gain or 0) > 0 else "not ahead of the champion"


def _notes(setup: Setup) -> str:
    try:
        return read_text(setup.workspace.notes)
    except UsageError:  # absent, or caught in the middle of an edit
        return ""
