"""Runs and nights whose provider is down. The replies are scripted, and the waits are shortened."""

import importlib
import itertools
import time

import pytest

from tests.models.loopback import KEY, KEY_VARIABLE, Loopback, Scripted
from tests.night.nights import night, slot
from tests.toy import proposal, solver

pytestmark = pytest.mark.in_order  # One question is open at a time, whatever the order of the cells.
GOOD, WORSE = proposal(solver(5)), proposal(solver(30))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setattr("nightloop.engine.driver.LOOK_UP_SECONDS", 0.01)
    monkeypatch.setattr("nightloop.models.routing.BACK_OFF_SECONDS", (0.01, 0.01))
    monkeypatch.setattr("nightloop.models.routing.RETRY_SECONDS", (0.01,), raising=False)


def serve(toy, server):
    toy.configure(
        f'[providers.one]\nkind = "openai-compatible"\nfamily = "one"\nmodel = "m"\nturns = 1\n'
        f'base_url = "{server.url}/v1"\napi_key_env = "{KEY_VARIABLE}"\nprice = {{ output = 50 }}'
    )


@pytest.mark.slow
def test_a_night_proposes_to_its_deadline_through_two_outages(inline_toy):
    importlib.import_module("openai")  # Loading it must not use up the night.
    toy, numbers = inline_toy(), itertools.count(20)

    def up(_):
        time.sleep(0.3)
        return Scripted(proposal(solver(next(numbers))))

    with Loopback(*[Scripted(status=500)] * 6, up, *[Scripted(status=503)] * 4, up) as server:
        serve(toy, server)
        toy.configure(slot(minutes=1.5, time=0.05, iters=999, plateau=0, budget=10, postmortem_limit=0))
        done = night(toy)
    assert (done.code, done.json["slots"][0]["status"]) == (0, "completed")
    assert toy.events("n-1", "proposing_ended")[0]["reason"] == "deadline"
    assert len(toy.events("n-1", "proposed")) >= 2
    failed = [call for call in toy.events("n-1", "call_ended") if call["failure"] == "server"]
    assert [call["cost_usd"] for call in failed] == [0] * 10


@pytest.mark.slow
def test_an_outage_of_both_authors_uses_up_no_iteration(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", price="{}", generation=["exit 69"] * 5 + [GOOD])
    toy.add_provider("two", price="{}", generation=["exit 69"] * 5 + [WORSE])
    result = toy.run("--iters", 1, "--wall-minutes", 60)
    assert (result.json["status"], result.json["stop_reason"]) == ("completed", "iters")
    assert result.statuses


def test_an_author_that_is_down_does_not_hold_up_the_other(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", price="{}", generation=["exit 69"])
    toy.add_provider("two", generation=[WORSE, proposal(solver(31))])
    result = toy.run("--iters", 2, "--wall-minutes", 60)
    assert [one["provider"] for one in result.json["candidates"]] == ["two", "two"]


def test_without_a_deadline_the_run_gives_up_and_says_so(inline_toy, monkeypatch):
    monkeypatch.setattr("nightloop.models.outages.PATIENCE_SECONDS", 0.3)
    toy = inline_toy()
    toy.add_provider("one", price="{}", generation=[WORSE, "exit 69"])
    result = toy.run("--iters", 5).json
    assert result["stop_reason"] == "provider_unavailable"
    assert any("Proposing ended early" in line and "no deadline" in line for line in result["attention"])


def test_failures_that_are_charged_cannot_eat_the_budget(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", price="{ call = 1 }", generation=["exit 1"])
    result = toy.run("--budget", 16, "--wall-minutes", 60).json
    assert (result["status"], result["spent_usd"]) == ("provider_unavailable", 6)
    assert "failed calls" in result["detail"]


@pytest.mark.slow
@pytest.mark.parametrize("status", [400, 401, 402, 404])
def test_what_waiting_cannot_cure_is_asked_once(inline_toy, status):
    toy = inline_toy()
    with Loopback(Scripted("no", status)) as server:
        serve(toy, server)
        result = toy.run("--wall-minutes", 60, "--run-id", "r")
    assert (result.json["status"], len(toy.events("r", "call_started"))) == ("provider_unavailable", 1)


def test_a_program_that_is_missing_is_not_waited_for(inline_toy):
    toy = inline_toy()
    toy.configure('[providers.one]\nkind = "command"\nfamily = "one"\ncommand = ["./missing"]')
    toy.run("--wall-minutes", 60, "--run-id", "r")
    assert len(toy.events("r", "call_started")) == 1
