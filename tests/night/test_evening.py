import time
from datetime import date, datetime

import pytest

from nightloop.config.night import NightSettings
from nightloop.night.evening import deadline, evening, scheduled_evening
from tests.night.nights import EVAL_ONLY

USUAL = NightSettings(start="22:00", deadline="6:00")


@pytest.fixture(autouse=True)
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(("day", "hours"), [("2027-03-27", 7), ("2027-10-30", 9), ("2026-12-31", 8)])
def test_a_night_keeps_its_date_and_deadline_across_midnight_and_clock_changes(day, hours):
    start = at(f"{day} 22:00")
    end = start + hours * 3600
    for now in range(int(start), int(end), 600):
        assert (scheduled_evening(USUAL, now), deadline(USUAL, now)) == (date.fromisoformat(day), end)
    assert scheduled_evening(USUAL, start - 1) is scheduled_evening(USUAL, end) is None
    assert evening(USUAL, end) == date.fromisoformat(day)


def test_a_start_after_midnight_belongs_to_the_evening_before():
    assert evening(NightSettings(start="02:30"), at("2027-03-28 03:00")) == date(2027, 3, 27)


def test_hours_that_span_noon_are_one_night():
    office = NightSettings(start="09:00", deadline="17:00")
    assert evening(office, at("2027-01-05 09:00")) == evening(office, at("2027-01-05 16:59"))


def test_a_manual_night_never_uses_up_the_scheduled_one(inline_toy, monkeypatch):
    toy = inline_toy()
    toy.configure('[night]\nstart = "22:00"\ndeadline = "06:00"' + EVAL_ONLY)

    def night_at(text):
        cells = len(toy.pool.cells)
        monkeypatch.setattr(time, "time", lambda: at(text))
        return toy.loop("night").json["id"], len(toy.pool.cells) > cells

    assert night_at("2027-01-05 21:30") == ("night-2027-01-05-manual", True)
    assert night_at("2027-01-05 21:40") == ("night-2027-01-05-manual", False)
    assert night_at("2027-01-05 22:00") == ("night-2027-01-05", True)
    assert night_at("2027-01-06 01:00") == ("night-2027-01-05", False)
    assert night_at("2027-01-06 08:00") == ("night-2027-01-05", False)
    assert night_at("2027-01-06 22:00") == ("night-2027-01-06", True)
