"""Going on with a built-in problem whose files an upgrade has changed."""

from collections.abc import Iterator
from contextlib import suppress

from nightloop.engine.state.history import History
from nightloop.errors import NightloopError, UsageError
from nightloop.problem.folder import Problem, ProblemCopy
from nightloop.problem.repository.accumulation import BUILT_ON
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.solver import ENTRY, Solver
from nightloop.problem.versions import is_a_version, versions_of
from nightloop.store.best.accumulated import confirmed_then
from nightloop.store.best.champions import Champions
from nightloop.store.blobs import Blobs
from nightloop.store.events import Frozen
from nightloop.store.ledger import Ledger
from nightloop.store.workspace import Workspace


def problem_for_new_run(workspace: Workspace, problem: Problem) -> Problem:
    """If the workspace has measured an earlier starting solver, that stays its starting solver.

    Open confirmations, verdicts and spent alpha all belong to one champion, and would be lost with it.
    """
    for solver in _earlier_starting_solvers(problem):
        if _has_been_champion(workspace, problem.name, solver.hash):
            return problem.starting_from(solver)
    return problem


def problem_for_resumed_run(workspace: Workspace, problem: Problem, frozen: Frozen, blobs: Blobs) -> Problem:
    """A run that an upgrade overtook goes on with its own copy of the problem.

    The copy is code that will run on this machine, so it is used only if its hashes are a listed version's.
    """
    if isinstance(problem, RepositoryProblem) and (built_on := frozen.problem_files.get(BUILT_ON)):
        return problem.building_on(confirmed_then(Champions(workspace, problem.name), blobs.get(built_on)))
    before, now = frozen.problem_files, problem.file_hashes
    if before != now and is_a_version(problem.name, before):
        if not is_a_version(problem.name, now):
            raise _edited(frozen, now)
        problem = ProblemCopy(problem.name, {path: blobs.get(digest) for path, digest in before.items()})
    for solver in _earlier_starting_solvers(problem):
        if solver.hash == frozen.champion:
            return problem.starting_from(solver)
    return problem


def _edited(frozen: Frozen, now: dict[str, str]) -> UsageError:
    """Name every file that differs, because the first may be the upgrade's doing and not the user's."""
    before = frozen.problem_files
    paths = [path for path in sorted({*before, *now}) if before.get(path) != now.get(path)]
    changes = "; ".join(f"the problem's file {path} has changed" for path in paths)
    remedy = "Undo your own changes to go on, or start a new run."
    return UsageError(f"The run {frozen.run_id} cannot be resumed: {changes}. {remedy}")


def _earlier_starting_solvers(problem: Problem) -> Iterator[Solver]:
    """The oldest comes first. There are none if the user has put a solver of their own in the folder."""
    starts = list(dict.fromkeys(version.solvers[ENTRY] for version in versions_of(problem.name)))
    if starts and problem.starting_solver.hash in starts:
        kept = {solver.hash: solver for solver in problem.own_solvers}
        yield from (kept[digest] for digest in starts[: starts.index(problem.starting_solver.hash)])


def _has_been_champion(workspace: Workspace, problem: str, solver: str) -> bool:
    history = History(workspace, problem)
    if history.alpha_spent(solver) or any(attempt.champion == solver for attempt in history.memory().recent):
        return True
    # A run that has not finished may have left nothing in the journal yet.
    for folder in workspace.run_folders(problem):
        with suppress(NightloopError):  # one damaged run must not stop the others
            first = next(Ledger(folder.ledger).read(), None)
            if first and isinstance(first.event, Frozen) and first.event.champion == solver:
                return True
    return False
