"""Checking that this machine and workspace are fit for a night, without writing or calling a model."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from nightloop.commands.verify import verify_workspace
from nightloop.errors import NightloopError
from nightloop.literature.checks import literature_notices
from nightloop.models.choice import billing_notices, models_of
from nightloop.models.prices import reservation
from nightloop.models.serving.checks import serving_notices, serving_obstacle
from nightloop.models.transports.registry import open_transport
from nightloop.problem.cell_size import ONE_CORE, CellSize, so_many
from nightloop.problem.finding import problem_folders
from nightloop.store.best.champions import Champions
from nightloop.store.control import Control
from nightloop.store.workspace import Workspace
from nightloop.workers.cluster.job_size import job_size
from nightloop.workers.room import room_for
from nightloop.workers.sandboxes import SANDBOXES, diagnose

LOW_DISK_BYTES = 2**30


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "note", "failed"]
    """A note is about something that a run can do without."""
    detail: str


def diagnose_workspace(workspace: Workspace) -> Iterator[Finding]:
    yield from _folder(workspace)
    try:
        wanted = workspace.config.sandbox
    except NightloopError as error:
        yield Finding("loop.toml", "failed", f"{error} Correct the file, then run `loop doctor` again.")
        return
    yield Finding(
        "loop.toml", "ok", "valid" if workspace.config_file.exists() else "none; `loop init` writes one"
    )
    yield from _sandboxes(wanted)
    for name in problem_folders(workspace.problems):
        yield _problem(workspace, name)
    yield from _damage(workspace)
    yield from _providers(workspace)
    yield from (Finding("literature", "note", notice) for notice in literature_notices(workspace))


def _folder(workspace: Workspace) -> Iterator[Finding]:
    existing = next(path for path in (workspace.root, *workspace.root.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if not os.access(existing, os.W_OK):
        yield Finding(
            "workspace", "failed", f"{existing} is not writable. Change its rights, or use --workspace."
        )
    elif free < LOW_DISK_BYTES:
        yield Finding(
            "workspace", "failed", f"Only {free / 2**20:.0f} MB are free. Make room, or run `loop prune`."
        )
    else:
        yield Finding("workspace", "ok", f"{workspace.root}, {free / 2**30:.0f} GB free")
    if Control(workspace).paused:
        yield Finding("workspace", "note", "It is paused, so no run will work. Lift that with `loop resume`.")


def _sandboxes(wanted: str) -> Iterator[Finding]:
    obstacles = {name: diagnose(name) for name in SANDBOXES if name != "process"}
    working = [name for name, obstacle in obstacles.items() if obstacle is None]
    for name, obstacle in obstacles.items():
        if obstacle is None:
            chosen = name == wanted or (wanted == "auto" and name == working[0])
            yield Finding(name, "ok", "works, and runs will use it" if chosen else "works")
        else:
            needed = name == wanted or (wanted == "auto" and not working)
            yield Finding(name, "failed" if needed else "note", obstacle)


def _problem(workspace: Workspace, name: str) -> Finding:
    try:
        problem = workspace.problem(name)
        in_use = workspace.targets(problem).in_use()
        Champions(workspace, name).current()
        room = _room(workspace, problem.manifest.cell_size)
    except NightloopError as error:
        return Finding(name, "failed", str(error))
    missing = problem.missing_requirements()
    return (
        Finding(name, "note", missing) if missing else Finding(name, "ok", f"ready, with {in_use.name}{room}")
    )


def _room(workspace: Workspace, size: CellSize) -> str:
    """Words on how many cells of a bigger size fit. Raises UsageError if none does."""
    if size == ONE_CORE or workspace.config.cluster_address:
        return ""
    if cluster := workspace.config.cluster:
        where, cells = "each Slurm job", job_size(cluster, size).cells
    else:
        where, cells = "this machine", room_for(size).cells
    return f"; {where} runs {so_many(cells, 'cell')} of {size} at a time"


def _damage(workspace: Workspace) -> Iterator[Finding]:
    if workspace.root.is_dir():
        for fault in verify_workspace(workspace, None).faults:
            yield Finding("stored work", "failed", fault)


def _providers(workspace: Workspace) -> Iterator[Finding]:
    """A preset's client is not even started unless loop.toml names it."""
    config = workspace.config
    try:
        providers = {**models_of(workspace, config).providers, **config.providers}
    except NightloopError as error:
        yield Finding("providers", "failed", str(error))
        providers = dict(config.providers)
    if not providers:
        yield Finding("providers", "ok", "none is configured, so runs use the tuner and call no model")
    for name, provider in providers.items():
        if obstacle := serving_obstacle(workspace, provider) or open_transport(provider).check():
            yield Finding(name, "failed", obstacle)
        elif reservation(provider, 0) is None:
            yield Finding(
                name, "note", "Its price is unknown, so calls are charged in full. Give it a `price`."
            )
        elif provider.serve:
            where = "in a Slurm job" if provider.serve.slurm else "on this machine"
            yield Finding(name, "ok", f"a run will start its server {where}")
        else:
            yield Finding(name, "ok", f"{provider.kind}, ready")
    for notice in (*billing_notices(providers), *serving_notices(workspace, providers)):
        yield Finding("providers", "note", notice)
