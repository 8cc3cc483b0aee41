"""Turning loop.toml into tonight's slots, and checking each as its run would."""

from dataclasses import dataclass, replace

from nightloop.commands.dry_run import preview_of
from nightloop.config.night import NightSettings, SlotSettings
from nightloop.engine.setup.preflight import preflight
from nightloop.engine.setup.resolve import RunRequest
from nightloop.errors import NightloopError, UsageError
from nightloop.night import rotation
from nightloop.night.evening import deadline, evening
from nightloop.night.events import Opened, Slot
from nightloop.night.record import NightRecord, read_nights
from nightloop.store.workspace import Workspace

_SET_BY_THE_NIGHT = {"wall_minutes": None, "deadline_epoch": None, "dry_run": False}


@dataclass(frozen=True)
class Planned:
    slot: Slot
    request: RunRequest
    asks: str = ""
    seconds: float | None = None
    fault: str | None = None
    worst_case_usd: float | None = None
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    opened: Opened
    slots: list[Planned]

    @property
    def faults(self) -> list[str]:
        bad = (each for each in self.slots if each.fault)
        return [f"Slot {each.slot.number} ({each.slot.problem}) cannot run: {each.fault}" for each in bad]


def night_settings(workspace: Workspace) -> NightSettings:
    settings = workspace.config.night
    if settings is None or not settings.slots:
        raise UsageError(
            f"{workspace.config_file} has no slots. Add at least these two lines to it "
            '(`loop init` writes a whole night in a new workspace):\n[[night.slots]]\nproblem = "cvrp"'
        )
    return settings


def plan_night(record: NightRecord, now: float, provider: str | None = None) -> Plan:
    """A slot that has begun stays as it was planned. The others follow loop.toml, so they can be mended."""
    settings = night_settings(record.workspace)
    provider = provider or (record.plan.provider if record.exists else None)
    begun = {each.slot.number: each for each in begun_slots(record)}
    earlier = [night for night in read_nights(record.workspace)[0] if night.id != record.id]
    fresh = {
        number: _plan_slot(
            record, number, table, provider or _turn(settings, number, earlier), bool(provider)
        )
        for number, table in enumerate(settings.slots, 1)
        if number not in begun
    }
    slots = [each for _, each in sorted((fresh | begun).items())]
    started_at = record.started_at or now
    opened = Opened(
        evening=record.plan.evening if record.exists else evening(settings, now),
        deadline_epoch=deadline(settings, started_at),
        minutes=settings.minutes or sum(each.slot.minutes for each in slots),
        budget=settings.budget,
        provider=provider,
        slots=tuple(each.slot for each in slots),
    )
    return Plan(opened, slots)


def rehearsed(workspace: Workspace, plan: Plan) -> Plan:
    """Give each waiting slot its own dry run, which also checks the prompt, logins and sandbox."""
    return Plan(
        plan.opened, [each if each.seconds is None else _rehearsed(workspace, each) for each in plan.slots]
    )


def _rehearsed(workspace: Workspace, planned: Planned) -> Planned:
    try:
        shown = preview_of(preflight(workspace, workspace.problem(planned.slot.problem), planned.request))
    except (NightloopError, OSError) as error:
        return replace(planned, fault=workspace.portable(str(error)))
    fault = "; ".join(shown.obstacles) or None
    return replace(planned, fault=fault, worst_case_usd=shown.worst_case_usd, notices=tuple(shown.notices))


def begun_slots(record: NightRecord) -> list[Planned]:
    slots = record.plan.slots if record.exists else ()
    begun = (slot for slot in slots if record.progress(slot).outcome.final or record.run_state(slot))
    return [Planned(slot, _request_to_resume(record.workspace, slot)) for slot in begun]


def _turn(settings: NightSettings, number: int, earlier: list[NightRecord]) -> str | None:
    """Find the provider whose turn it is. Slots of the same night begin with different providers."""
    table = settings.slots[number - 1]
    offset = sum(bool(other.rotate) for other in settings.slots[: number - 1])
    if not table.rotate:
        return None
    return rotation.provider_for_turn(table.rotate, rotation.turns_taken(table, earlier), offset)


def _plan_slot(
    record: NightRecord, number: int, table: SlotSettings, provider: str | None, by_hand: bool
) -> Planned:
    run_id = f"{record.id}-{number}"
    values = {**table.given(), **_SET_BY_THE_NIGHT, "run_id": run_id}
    if table.eval_only:
        # With no time set, the champion is rerun at the time that it was confirmed at.
        values = {"candidate": (), "time": None, **values}
    elif provider:
        values["provider"] = provider
    request = RunRequest(values)
    settings = request.asked(record.workspace)
    slot = Slot(
        number=number,
        run_id=run_id,
        problem=table.problem,
        eval_only=settings.eval_only,
        minutes=table.minutes,
        budget=0,
        provider=None if settings.eval_only else settings.provider,
        rotate=table.rotate,
        overridden=by_hand or settings.routing_override or bool(settings.model),
    )
    return _checked(record.workspace, slot, request)


def _checked(workspace: Workspace, slot: Slot, request: RunRequest) -> Planned:
    try:
        problem = workspace.problem(slot.problem)
        setup = preflight(workspace, problem, request)
    except (NightloopError, OSError) as error:
        return Planned(slot, request, fault=workspace.portable(str(error)))
    budget = setup.settings.budget if setup.choice.authors else 0
    asks = "nobody" if slot.eval_only else " and ".join(setup.choice.authors) or "the tuner"
    slot = slot.model_copy(update={"problem": problem.name, "budget": budget})
    return Planned(slot, request, asks, setup.seconds)


def _request_to_resume(workspace: Workspace, slot: Slot) -> RunRequest:
    """Ask only for what a ledger does not keep, so that an edit of loop.toml cannot block the resume."""
    tables = workspace.config.night.slots if workspace.config.night else ()
    own = next((each for each in tables[slot.number - 1 :][:1] if each.problem == slot.problem), None)
    now = workspace.config.overridden(own.given() if own else {})
    not_kept = now.model_dump(include={"ledger", "workers", "cluster_address"})
    return RunRequest({"problem": slot.problem, "run_id": slot.run_id, **not_kept}, uses_loop_toml=False)
