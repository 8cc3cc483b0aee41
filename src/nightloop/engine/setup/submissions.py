"""Handing each submission from `loop mcp` to one run at a time, until a run has judged it."""

from collections.abc import Callable
from pathlib import Path

from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState, read_state
from nightloop.errors import DamagedError
from nightloop.problem.solver import Solver
from nightloop.search.diffs import changed_paths
from nightloop.store.events import Entrant
from nightloop.store.locks import holder
from nightloop.store.outside import Submission, Submissions
from nightloop.store.workspace import RunFolder, Workspace

_LOSSES = ("invalid", "duplicate", "failed", "suspect", "lost", "gate_failed", "rejected")


def available(
    setup: Setup, *, isolated: bool, on_note: Callable[[str], None], folder: RunFolder | None = None
) -> list[tuple[Submission, Solver]]:
    """The submissions that a new run would race, each with the solver to race. This only reads."""
    if setup.mode != "research":
        return []
    store, found = Submissions(setup.workspace, setup.problem.name), []
    for submission in store.all():
        if not _is_free(setup.workspace, submission, folder):
            continue
        solver = _up_to_date(setup, store, submission)
        if solver is None:
            where = setup.workspace.relative(store.path(submission.name))
            on_note(f"{submission.name} changes files that have changed since. Redo it, and delete {where}.")
        elif reason := _reason_to_wait(setup, isolated):
            on_note(f"{submission.name} waits for another run, because {reason}.")
        else:
            found.append((submission, solver))
    return found


def take(setup: Setup, folder: RunFolder, isolated: bool, on_note: Callable[[str], None]) -> list[Entrant]:
    """Mark the available submissions as this run's, and copy them to it. The run's lock must be held."""
    store, entrants = Submissions(setup.workspace, setup.problem.name), []
    if setup.mode != "research" or not store.all():
        return []
    with store.locked():
        for submission, solver in available(setup, isolated=isolated, on_note=on_note, folder=folder):
            entrant = Entrant(
                origin="submitted",
                name=submission.name,
                solver=folder.blobs.put_solver(solver),
                idea=submission.idea,
                parent=folder.blobs.put_solver(store.blobs.solver(submission.parent)),
            )
            store.put(submission.model_copy(update={"taken_by": _place(setup.workspace, folder)}))
            entrants.append(entrant)
    return entrants


def entered(state: RunState) -> dict[str, Candidate]:
    """The run's candidates that were submitted, by the submission's name. Entrants are always the first."""
    admitted = zip(state.frozen.entrants, state.candidates.values(), strict=False)
    return {entrant.name: candidate for entrant, candidate in admitted if entrant.origin == "submitted"}


def still_has(workspace: Workspace, folder: RunFolder, name: str) -> bool:
    """This is False if another run took the submission while this one was down, or the user deleted it."""
    submission = Submissions(workspace, folder.problem).get(name)
    return submission is not None and submission.taken_by == _place(workspace, folder)


def settle(workspace: Workspace, folder: RunFolder, state: RunState) -> None:
    """Remove the submissions that a concluded run has judged. The others stay for the next run."""
    store = Submissions(workspace, folder.problem)
    for name, candidate in entered(state).items():
        if _has_failed(candidate) or _has_had_its_chance(state, candidate):
            with store.locked():
                if still_has(workspace, folder, name):
                    store.remove(name)


def _reason_to_wait(setup: Setup, isolated: bool) -> str:
    if setup.revising:
        return "this one revises a pull request"
    if setup.mission:
        return "this one tests a hypothesis of its own"
    if setup.seconds < (setup.champion_seconds or 0):
        return "this one is too short to promote it"
    if not isolated and not setup.settings.allow_unisolated:
        return "code from a model needs Docker or bubblewrap, or else --allow-unisolated"
    return ""


def _is_free(workspace: Workspace, submission: Submission, asker: RunFolder | None) -> bool:
    """A run that is down may never be resumed, so it keeps only what it has already turned down."""
    if submission.taken_by is None:
        return True
    folder = RunFolder(workspace.resolve(Path(submission.taken_by)))
    if folder != asker and holder(folder.lock):
        return False
    try:
        state = read_state(folder)
    except DamagedError:
        return True
    candidate = entered(state).get(submission.name) if state else None
    return candidate is None or not _has_failed(candidate)


def _has_failed(candidate: Candidate) -> bool:
    return bool(candidate.objection or (candidate.verdict and candidate.verdict.status in _LOSSES))


def _has_had_its_chance(state: RunState, candidate: Candidate) -> bool:
    """An undecided confirmation is carried on through the journal, and a runner-up was beaten by a winner."""
    status = candidate.verdict.status if candidate.verdict else None
    return status in ("confirmed", "undecided") or (status == "runner_up" and state.winner is not None)


def _up_to_date(setup: Setup, store: Submissions, submission: Submission) -> Solver | None:
    """In a repository, a submission must not undo later commits. Return None if it collides with one."""
    solver = store.blobs.solver(submission.solver)
    if not setup.problem.is_repository:
        return solver
    parent, base = store.blobs.solver(submission.parent), setup.champion
    changed = set(changed_paths(parent, solver))
    if changed & set(changed_paths(parent, base)) & set(changed_paths(solver, base)):
        return None
    untouched = {path: data for path, data in base.files.items() if path not in changed}
    return Solver(untouched | {path: data for path, data in solver.files.items() if path in changed})


def _place(workspace: Workspace, folder: RunFolder) -> str:
    return workspace.relative(folder.path) or str(folder.path)
