"""Handling a command whose --run-id names a run that has already finished."""

from collections.abc import Collection

from nightloop.config.mission import read_mission
from nightloop.config.run import RunSettings
from nightloop.engine.launch import chosen_problem
from nightloop.engine.setup.freeze import changed_settings
from nightloop.engine.state.run_state import read_state
from nightloop.errors import UsageError
from nightloop.store.workspace import Workspace


def repeats_a_finished_run(workspace: Workspace, settings: RunSettings, flags: Collection[str]) -> bool:
    """Say whether the run has finished. If it has, refuse `flags` that differ from those it ran with.

    Otherwise the stored result would be mistaken for the result of the new flags.
    """
    if settings.run_id is None:
        return False
    problem = chosen_problem(workspace, settings)
    state = read_state(workspace.run_folder(settings.run_id, problem.name, settings.evidence_root))
    if state is None or not state.finished:
        return False
    changes = changed_settings(state.frozen, settings.model_dump(mode="json", include=set(flags)))
    raced = {entrant.solver for entrant in state.frozen.entrants}
    paths = map(workspace.resolve, settings.candidate if "candidate" in flags else ())
    changes += [
        f"it did not race --candidate {path.name} as that is now"
        for path in paths
        if path.exists() and problem.read_candidate(path).hash not in raced
    ]
    mission = workspace.resolve(settings.mission) if settings.mission and "mission" in flags else None
    if mission and mission.exists() and read_mission(mission) != state.frozen.mission:
        changes.append("it was not bound to this --mission")
    if settings.dry_run:
        changes.append("--dry-run has nothing to plan")
    if changes:
        raise UsageError(f"The run {settings.run_id} has finished, and {changes[0]}. Use a new --run-id.")
    return True
