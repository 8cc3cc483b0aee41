"""Fixing a run's inputs before anything is measured, and holding a resumed run to them."""

import math
import uuid
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from nightloop.config.declaring import flag_name
from nightloop.config.run import RunSettings
from nightloop.config.settings import RUN
from nightloop.engine.cells.isolation import is_own
from nightloop.engine.setup import submissions
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.history import History, leader_key
from nightloop.engine.state.run_state import RunState
from nightloop.errors import UsageError
from nightloop.problem.solver import sha256
from nightloop.stats.leading import Tally
from nightloop.store.blobs import Blobs
from nightloop.store.events import OUTSIDE, Entrant, Frozen, Leader, Limits, Model
from nightloop.store.workspace import RunFolder
from nightloop.workers.pool import Pool

_LIMITS = set(Limits.model_fields)
_FROZEN = {name for name, setting in RUN.items() if setting.frozen}


def freeze(setup: Setup, folder: RunFolder, pool: Pool, on_note: Callable[[str], None]) -> Frozen:
    problem, environment, blobs = setup.problem, pool.environment, folder.blobs
    kept = problem.kept_files()
    for path, data in kept.items():
        if blobs.put(data) != problem.file_hashes[path]:
            raise UsageError(f"{problem.folder / path} changed while the run was starting. Start it again.")
    for solver in (setup.champion, *problem.own_solvers, *(solver for _, solver in setup.files)):
        blobs.put_solver(solver)
    targets, population = setup.instance_hashes(setup.chosen.development), setup.population()
    records = setup.records
    uid, (leader, keeps_leader) = uuid.uuid4().hex, _leader(setup, environment.isolated, blobs)
    has_deadline = setup.settings.wall_minutes or setup.settings.deadline_epoch
    packages = None if problem.manifest.image else problem.packages_at_hand()
    if packages and packages.pins:
        setup.workspace.keep_pins(problem.name, packages.pins)
    return Frozen(
        uid=uid,
        run_id=folder.run_id,
        problem=problem.name,
        version=version("nightloop"),
        mode=setup.mode,
        settings=_frozen_settings(setup),
        limits=_limits(setup.settings),
        shares_budget=setup.settings.ledger is not None,
        mission=setup.mission,
        problem_files=problem.file_hashes,
        kept_files=tuple(kept),
        rules_hash=problem.rules_hash,
        metric=problem.manifest.metric,
        goal=problem.manifest.goal,
        value_source=problem.value_source(targets),
        imported=problem.shape == "imported",
        floors=dict(problem.floors),
        seconds=setup.seconds,
        cell_size=problem.manifest.cell_size,
        champion=setup.champion.hash,
        champion_seconds=setup.champion_seconds,
        entrants=(*_entrants(setup), *submissions.take(setup, folder, environment.isolated, on_note)),
        target_set=setup.chosen.name,
        targets=targets,
        population=population,
        records={name: records[name] for name in (*targets, *population.targets) if name in records},
        sandbox=environment.sandbox,
        image=environment.image,
        packages=dict(environment.packages) or (packages.versions if packages else {}),
        installed=packages.pins if packages else (),
        isolated=environment.isolated,
        workers=pool.capacity(),
        models=_models(setup),
        authors=setup.choice.authors,
        policy=setup.choice.policy,
        left_out=tuple(map(setup.guard.storable, setup.left_out())),
        leader=leader,
        keeps_leader=keeps_leader,
        revision=setup.revising.store(blobs, setup.guard.scrub) if setup.revising else None,
        # A leader was chosen on earlier seeds, which flatter it. A deadline leaves time for fresh ones.
        race_salt=uid
        if setup.mode == "research" and (leader or has_deadline or problem.hunts_records)
        else "",
    )


def check_resume(state: RunState, setup: Setup) -> Limits:
    """Return the limits to go on with. A limit may be raised, and any other change is refused by name."""
    frozen, limits = state.frozen, _limits(setup.settings)
    changes = changed_settings(frozen, _frozen_settings(setup))
    changes += [
        _lowered(flag_name(key), new, old)
        for (key, new), (_, old) in zip(limits, state.limits, strict=True)
        if _size(new) < _size(old)
    ]
    changes += _changed("the problem's file", frozen.problem_files, setup.problem.file_hashes)
    changes += _changed("the target", frozen.targets, setup.instance_hashes(setup.chosen.development))
    changes += _changed("the confirmation target", frozen.population.targets, setup.population().targets)
    changes += _changed("the provider", frozen.models, _models(setup))
    given = tuple(entrant for entrant in frozen.entrants if entrant.origin != "submitted")
    if setup.files and _entrants(setup) != given:
        changes.append("the --candidate files have changed")
    if frozen.shares_budget != (setup.settings.ledger is not None):
        changes.append(f"it was started {'with' if frozen.shares_budget else 'without'} --ledger")
    if setup.mission and setup.mission != frozen.mission:
        changes.append("the --mission has changed")
    if changes:
        remedy = "Put that back as it was to go on, or start a new run."
        raise UsageError(f"The run {frozen.run_id} cannot be resumed: {changes[0]}. {remedy}")
    return limits


def _lowered(flag: str, new: float | None, old: float | None) -> str:
    if old is None:
        return f"it was started without {flag}, and a limit cannot be added"
    return f"{flag} can be raised, but {_shown(new)} is below {_shown(old)}"


def changed_settings(frozen: Frozen, settings: dict[str, Any]) -> list[str]:
    return [
        f"{flag_name(key)} is {_shown(value)} but was {_shown(frozen.all_settings[key])}"
        for key, value in settings.items()
        if frozen.all_settings.get(key, value) != value
    ]


def _frozen_settings(setup: Setup) -> dict[str, Any]:
    return setup.settings.model_dump(mode="json", include=_FROZEN)


def _leader(setup: Setup, isolated: bool, blobs: Blobs) -> tuple[Leader | None, bool]:
    """The leader to start from, and whether this run may replace it. It may not if it cannot race it."""
    if setup.problem.hunts_records or setup.revising:
        return None, False
    if setup.mode != "research" or setup.mission or setup.seconds < (setup.champion_seconds or 0):
        return None, False
    history = History(setup.workspace, setup.problem.name)
    leader = history.leader(leader_key(setup.champion.hash, setup.settings.targets, setup.seconds))
    if leader is None or not history.blobs.has_solver(leader.solver):
        return None, True
    solver = history.blobs.solver(leader.solver)
    may_run = isolated or setup.settings.allow_unisolated or is_own(setup.problem, solver)
    lacks_reviewer = leader.proposal.family not in (None, OUTSIDE) and not setup.choice.authors
    if not may_run or lacks_reviewer:
        return None, False
    blobs.put_solver(solver)
    if leader.rules_hash != setup.problem.rules_hash:  # Its gains so far may not hold under these rules.
        leader = leader.model_copy(update={"tally": Tally(), "rules_hash": setup.problem.rules_hash})
    return leader, True


def _limits(settings: RunSettings) -> Limits:
    return Limits(**settings.model_dump(include=_LIMITS))


def _entrants(setup: Setup) -> tuple[Entrant, ...]:
    if setup.mode != "research":
        return ()
    bundled = setup.problem.challengers.items()
    return (
        *(Entrant(origin="file", name=name, solver=solver.hash) for name, solver in setup.files),
        *(Entrant(origin="bundled", name=name, solver=solver.hash) for name, solver in bundled),
    )


def _models(setup: Setup) -> dict[str, Model]:
    """The hash leaves out how a provider is reached, so that a run survives a new address or key."""
    reach = {"base_url", "api_key_env", "timeout_seconds", "command", "serve"}
    return {
        name: Model(
            kind=provider.kind,
            family=provider.family,
            model=provider.model,
            settings_hash=sha256(provider.model_dump_json(exclude=reach, exclude_defaults=True).encode()),
        )
        for name, provider in setup.choice.providers.items()
    }


def _changed(what: str, before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"{what} {name} has changed" for name in sorted({*before, *now}) if before.get(name) != now.get(name)
    ]


def _size(limit: float | None) -> float:
    return math.inf if limit is None else limit


def _shown(value: object) -> str:
    if value is None or value == []:
        return "not set"
    return ",".join(value) if isinstance(value, list) else str(value)
