"""A scheduler in this process, and Slurm jobs that each run one worker for it."""

import asyncio
import contextlib
import itertools
import math
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from dask_jobqueue.slurm import SLURMJob
from distributed import Client, Scheduler, Security

from nightloop.config.cluster import ClusterSettings
from nightloop.errors import MachineError, NightloopError, UsageError
from nightloop.workers.cluster.job_size import job_size
from nightloop.workers.cluster.site import connect
from nightloop.workers.cluster.slurm_commands import COMMAND_SECONDS, JobName, slurm_variables
from nightloop.workers.pool import ImageSpec
from nightloop.workers.sandbox import scratch_mb

WORKER_MB = 1024
SBATCH_SECONDS = 120.0
SQUEUE_SECONDS = 10.0
_NO_DASHBOARD = "127.0.0.1:0"  # Dask always serves some pages, so keep them off the network


class _PrivateJob(SLURMJob):  # type: ignore[misc]
    """A job that inherits neither our keys nor our folder. Other users cannot read its script."""

    @property
    def submit_command(self) -> str:
        variables = [f"{name}={value}" for name, value in slurm_variables().items()]
        return shlex.join(["env", "-i", "-C", "/", *variables, "sbatch"])

    @contextlib.contextmanager
    def job_file(self) -> Iterator[str]:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".sh") as file:
            print(self.job_script(), file=file, flush=True)
            yield file.name


class Slurm:
    def __init__(
        self,
        settings: ClusterSettings,
        spec: ImageSpec,
        workers: int | None,
        notes: Path,
        on_note: Callable[[str], None],
    ) -> None:
        if not shutil.which("sbatch"):
            raise UsageError(
                "loop.toml has a [cluster] table, but Slurm's sbatch is not on the PATH. "
                "Run on a login node, remove the table, or name a running scheduler with --cluster."
            )
        self._settings = settings
        self._size = job_size(settings, spec.size)
        cells, cell_mb = self._size.cells, spec.memory_mb
        self._jobs = min(settings.jobs, math.ceil(workers / cells)) if workers else settings.jobs
        self._memory_mb = settings.memory_mb or WORKER_MB + cells * (cell_mb + scratch_mb(cell_mb))
        self._name = JobName(notes)
        self._on_note = on_note
        # Whoever can reach a scheduler can run code in it, and a login node has many users.
        self._security = Security.temporary()
        self._scheduler: Scheduler | None = None
        self._numbers = itertools.count()
        self._submissions: list[asyncio.Task[None]] = []
        self._counted_at = time.monotonic()

    async def connect(self) -> Client:
        await self._start_scheduler()
        self._name.remember()
        for _ in range(self._jobs):
            await self._submit()
        noun = "jobs" if self._jobs > 1 else "job"
        self._on_note(f"Submitted {self._jobs} Slurm {noun} named {self._name.text}")
        return await connect(self._address, self._security)

    async def expects_more(self, connected: int) -> bool:
        if time.monotonic() - self._counted_at < SQUEUE_SECONDS:
            return connected < self._jobs
        self._counted_at = time.monotonic()
        try:
            jobs = await asyncio.to_thread(self._name.count_jobs)
        except MachineError:  # a busy controller is no reason to leave the queue
            return True
        if jobs == 0:
            where = self._settings.log_folder or "a folder that you name as cluster.log_folder"
            raise MachineError(f"The Slurm jobs ended before a worker was ready. Their logs go to {where}.")
        return connected < jobs

    async def replace_worker(self) -> None:
        try:
            await self._submit()
        except NightloopError as error:
            self._on_note(f"The lost worker is not replaced. {error}")

    async def close(self) -> None:
        if self._submissions:
            _, unfinished = await asyncio.wait(self._submissions, timeout=COMMAND_SECONDS)
            if await asyncio.to_thread(self._name.cancel_jobs, self._on_note) and not unfinished:
                self._name.forget()
        if self._scheduler:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._scheduler.close(), 2)

    @property
    def _address(self) -> str:
        assert self._scheduler
        return str(self._scheduler.address)

    async def _start_scheduler(self) -> None:
        try:
            self._scheduler = await Scheduler(
                interface=self._settings.interface,
                port=0,
                protocol="tls",
                security=self._security,
                dashboard=False,
                dashboard_address=_NO_DASHBOARD,
            )
        except ValueError as error:
            raise UsageError(f"cluster.interface cannot be used: {error}") from error
        except (OSError, RuntimeError) as error:
            raise MachineError(f"The Dask scheduler did not start: {error.__cause__ or error}") from error

    async def _submit(self) -> None:
        """Submit one job.

        An interrupted sbatch would still create its job, so it is left to finish, and `close` waits for it.
        """
        self._submissions.append(asyncio.create_task(self._job().start()))
        try:
            await asyncio.wait_for(asyncio.shield(self._submissions[-1]), SBATCH_SECONDS)
        except TimeoutError:
            raise MachineError(f"sbatch did not answer for {SBATCH_SECONDS:g} s.") from None
        except (RuntimeError, ValueError) as error:
            cause = str(error).rpartition("stderr:")[2].strip()
            raise UsageError(f"Slurm did not take the job that [cluster] describes: {cause}") from error

    def _job(self) -> SLURMJob:
        settings = self._settings
        log = f"{settings.log_folder}/%x-%j.log" if settings.log_folder else "/dev/null"
        return _PrivateJob(
            self._address,
            name=f"{self._name.text}-{next(self._numbers)}",
            job_name=self._name.text,
            queue=settings.partition,
            account=settings.account,
            walltime=settings.walltime,
            cores=self._size.cells,  # the worker's threads
            job_cpu=self._size.cores,
            processes=1,
            nanny=False,
            memory=f"{self._memory_mb}MiB",
            job_mem=f"{self._memory_mb}M",
            python=f"exec {shlex.quote(settings.python or sys.executable)}",
            interface=settings.interface,
            protocol="tls",
            death_timeout=60,
            worker_extra_args=["--no-dashboard", "--dashboard-address", _NO_DASHBOARD],
            job_extra_directives=[
                f"--output={log}",
                "--no-requeue",
                *self._size.directives,
                *settings.directives,
            ],
            job_script_prologue=[*self._certificate_lines(), *settings.prologue],
        )

    def _certificate_lines(self) -> list[str]:
        """Put the certificates in the job's script, which only its owner can read.

        No shared disk is needed.
        """
        tls = self._security.get_tls_config_for_role("worker")
        values = {"CA_FILE": tls["ca_file"], "WORKER__CERT": tls["cert"], "WORKER__KEY": tls["key"]}
        return [
            f"export DASK_DISTRIBUTED__COMM__TLS__{name}={shlex.quote(pem)}" for name, pem in values.items()
        ]
