"""Workers on many machines, through Dask. Only this file can be imported without the extra."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

from nightloop.config.cluster import ClusterSettings
from nightloop.errors import UsageError
from nightloop.problem.packages import install_command
from nightloop.workers.pool import ImageSpec, Pool


def open_cluster(
    spec: ImageSpec,
    cluster: ClusterSettings | None,
    *,
    address: str | None,
    sandbox: str,
    workers: int | None,
    notes: Path,
    on_note: Callable[[str], None],
    while_waiting: Callable[[], None] = lambda: None,
) -> Pool:
    """A pool with at least one usable worker: on the scheduler at `address`, or else on new Slurm jobs.

    `while_waiting` is called a few times a second until then, and ends the wait by raising.
    """
    if workers is not None and workers < 1:
        raise UsageError(f"--workers must be at least 1, not {workers}")
    _require_extra("distributed", *(() if address else ("dask_jobqueue", "cryptography")))

    from nightloop.workers.cluster.coordinator import Coordinator, Wanted
    from nightloop.workers.cluster.pool import ClusterPool
    from nightloop.workers.cluster.site import RunningScheduler, Site
    from nightloop.workers.cluster.slurm_commands import cancel_abandoned_jobs

    cancel_abandoned_jobs(notes, on_note)
    settings = cluster or ClusterSettings()
    site: Site
    if address:
        site = RunningScheduler(address)
    else:
        from nightloop.workers.cluster.slurm import Slurm

        site = Slurm(settings, spec, workers, notes, on_note)
    wanted = Wanted(spec, sandbox, workers, settings.wait_minutes)
    return ClusterPool(Coordinator(site, wanted, on_note), while_waiting)


def _require_extra(*modules: str) -> None:
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise UsageError(
            f"A cluster needs {' and '.join(missing)}, from the extra 'cluster'. "
            f"Install it with: {install_command('nightloop[cluster]')}"
        )
