"""Endings that depend on how a run was cut short, or on whose candidate won it."""

from nightloop.engine.state.run_state import read_state
from nightloop.store.events import Verdict
from nightloop.store.workspace import Workspace
from nightloop.study.steps.endings import ending_of
from tests.toy import proposal, solver


def finished_run(toy, *flags):
    toy.add_provider("author", generation=[proposal(solver(5))])
    toy.run("--iters", 1, "--run-id", "night", *flags)
    return read_state(Workspace(toy.root).run_folder("night", "toy"))


def test_a_carried_winner_is_not_credited(inline_toy):
    state = finished_run(inline_toy())
    assert ending_of(state)[0] == "confirmed"
    state.winner.proposal = state.winner.proposal.model_copy(update={"origin": "carried"})
    assert ending_of(state)[0] == "inconclusive"


def test_a_confirmation_that_ran_out_of_time_is_out_of_budget(inline_toy):
    state = finished_run(inline_toy())
    state.winner.verdict = Verdict(status="undecided", reason="")
    assert ending_of(state)[0] == "out_of_budget"


def test_a_run_that_cannot_pay_for_an_iteration_is_out_of_budget(inline_toy):
    assert ending_of(finished_run(inline_toy(), "--budget", 0.015))[0] == "out_of_budget"


def test_beating_a_champion_that_crashes_confirms_nothing(inline_toy):
    assert ending_of(finished_run(inline_toy(start=solver("1 / 0"))))[0] == "broken_harness"
