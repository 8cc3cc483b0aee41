"""Which night `loop night` means."""

from nightloop.config.night import NightSettings
from nightloop.night.evening import evening, scheduled_evening
from nightloop.night.record import NightRecord, read_nights
from nightloop.store.workspace import Workspace


def current_night_id(workspace: Workspace, settings: NightSettings, now: float) -> str:
    """Only a start within the scheduled hours begins the scheduled night.

    A night that is started by hand at another time gets its own id, so the scheduled one still runs.
    """
    scheduled = f"night-{evening(settings, now)}"
    if scheduled_evening(settings, now):
        return scheduled
    nights, _ = read_nights(workspace)
    if nights and _is_current(nights[-1], settings, now):
        return nights[-1].id
    return f"{scheduled}-manual"


def _is_current(night: NightRecord, settings: NightSettings, now: float) -> bool:
    still_open = not night.finished and now < night.plan.deadline_epoch
    return still_open or night.plan.evening == evening(settings, now)
