"""Opening workers for a problem, and which code may run when they do not isolate it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from nightloop.config.run import RunSettings
from nightloop.errors import UsageError
from nightloop.problem.folder import Problem
from nightloop.problem.repository import mounts
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import fingerprint
from nightloop.search.proposal import BadProposal
from nightloop.search.tuner import tuning_of
from nightloop.store.workspace import Workspace
from nightloop.workers.cluster.job_size import job_size
from nightloop.workers.local import open_pool
from nightloop.workers.pool import ImageSpec, Pool
from nightloop.workers.room import room_for


def open_workers(
    workspace: Workspace,
    problem: Problem,
    settings: RunSettings,
    on_note: Callable[[str], None],
    while_waiting: Callable[[], None] = lambda: None,
) -> Pool:
    manifest = problem.manifest
    spec = ImageSpec(
        manifest.requirements, problem.tools, manifest.image, manifest.memory_mb, manifest.cell_size
    )
    if not manifest.image:
        spec = replace(spec, pins=problem.install_packages(on_note).pins)
    if isinstance(problem, RepositoryProblem) and problem.mount:
        if not mounts.is_there(problem.mount):
            on_note("Writing the repository's fixed files to the cache, for all cells to share")
        spec = replace(spec, mount=problem.mounted_at().name)
    cluster = workspace.config.cluster
    if settings.cluster_address or cluster:
        from nightloop.workers.cluster import open_cluster

        return open_cluster(
            spec,
            cluster,
            address=settings.cluster_address,
            sandbox=settings.sandbox,
            workers=settings.workers,
            notes=workspace.signals,
            on_note=on_note,
            while_waiting=while_waiting,
        )
    return open_pool(spec, sandbox=settings.sandbox, workers=settings.workers, on_note=on_note)


def require_room(workspace: Workspace, problem: Problem, settings: RunSettings) -> None:
    """Refuse cells that do not fit, without opening any workers."""
    if settings.cluster_address:  # What its workers have is known only once they join.
        return
    if cluster := workspace.config.cluster:
        job_size(cluster, problem.manifest.cell_size)
    else:
        room_for(problem.manifest.cell_size).workers(settings.workers)


def is_own(problem: Problem, solver: Solver) -> bool:
    """Whether it is one of the problem folder's solvers, or differs from one only in tuned constants."""
    return _design(solver) in map(_design, problem.own_solvers)


def require_isolation(problem: Problem, solvers: Iterable[tuple[str, Solver]], models: bool = False) -> None:
    """Refuse, by name, the first thing that may not run in the plain process sandbox."""
    if problem.shape == "imported":
        raise UsageError(
            "The process sandbox isolates nothing, so it does not run an imported task's evaluator. "
            "Use Docker or bubblewrap (see `loop doctor`), "
            "or pass --allow-unisolated to run that code with your own rights."
        )
    foreign = [name for name, solver in solvers if not is_own(problem, solver)]
    if foreign or models:
        raise UsageError(
            f"The process sandbox isolates nothing, so it runs only the problem's own solvers, not "
            f"{foreign[0] if foreign else 'code from a model'}. "
            "Use Docker or bubblewrap (see `loop doctor`), "
            "or pass --allow-unisolated to run that code with your own rights."
        )


def _design(solver: Solver) -> str:
    try:
        tuning = tuning_of(solver)
        return tuning.template if tuning else fingerprint(solver)
    except BadProposal:
        return solver.hash
