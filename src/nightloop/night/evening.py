"""A night's date and deadline. They use local time, so they stay at the same hour when the clocks change."""

from datetime import date, datetime, time, timedelta

from nightloop.config.night import NightSettings

NOON = time(12)
LONGEST_SECONDS = 23 * 3600
"""A night with no deadline ends after this long, so that a forgotten pause never blocks the next one."""


def scheduled_evening(settings: NightSettings, now: float) -> date | None:
    """The date of the scheduled night whose hours these are, if any."""
    clock = datetime.fromtimestamp(now)
    opened = _next(settings.start, clock) - timedelta(days=1)
    return _evening(opened) if clock < _next(settings.deadline or NOON, opened) else None


def evening(settings: NightSettings, now: float) -> date:
    return scheduled_evening(settings, now) or _evening(datetime.fromtimestamp(now))


def deadline(settings: NightSettings, started_at: float) -> float:
    if settings.deadline is None:
        return started_at + LONGEST_SECONDS
    return _next(settings.deadline, datetime.fromtimestamp(started_at)).timestamp()


def _evening(clock: datetime) -> date:
    return (clock - timedelta(hours=12)).date()


def _next(wanted: time, after: datetime) -> datetime:
    today = datetime.combine(after.date(), wanted)
    return today if today > after else today + timedelta(days=1)
