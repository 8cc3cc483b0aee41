"""What can be said about a served provider without starting anything."""

import os
import shutil
from collections.abc import Mapping

from nightloop.config.providers import ProviderSettings
from nightloop.errors import UsageError
from nightloop.store.workspace import Workspace
from nightloop.workers.cores import usable_cores


def serving_obstacle(workspace: Workspace, provider: ProviderSettings) -> str | None:
    """Why its server could not start. A job's program is not looked for, as only the nodes may have it."""
    serve = provider.serve
    if serve is None:
        return None
    if serve.slurm:
        return None if shutil.which("sbatch") else "its server needs Slurm's sbatch, which is not on the PATH"
    program = os.path.expanduser(serve.command[0])  # noqa: PTH111 - a Path would drop a leading "./"
    if not shutil.which(workspace.root / program if os.sep in program else program):
        return f"its server's program {serve.command[0]!r} was not found; put it on PATH, or give its path"
    return _core_obstacle(serve.cores)


def require_cores(providers: Mapping[str, ProviderSettings]) -> None:
    for name, provider in providers.items():
        if provider.serve and (obstacle := _core_obstacle(provider.serve.cores)):
            raise UsageError(f"loop.toml: providers.{name}: {obstacle}.")


def serving_notices(workspace: Workspace, providers: Mapping[str, ProviderSettings]) -> list[str]:
    return [
        f"{name} is served on this machine, where it can take processor time from timed cells. "
        f"To keep them apart, set `cores` in [providers.{name}.serve]."
        for name, provider in providers.items()
        if provider.serve and not (provider.serve.slurm or provider.serve.cores or workspace.config.cluster)
    ]


def _core_obstacle(cores: int) -> str | None:
    if cores and not hasattr(os, "sched_setaffinity"):
        return "serve.cores needs Linux"
    if cores >= len(usable_cores()):
        return f"serve.cores is {cores}, which leaves cells none of the {len(usable_cores())} available"
    return None
