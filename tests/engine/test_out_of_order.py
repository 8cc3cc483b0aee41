"""What must hold when several workers finish their jobs in any order."""

from concurrent.futures import Future

import pytest

from nightloop.errors import MachineError
from tests.toy import solver

pytestmark = pytest.mark.parametrize("toy_pool", [f"shuffled-{seed}" for seed in range(4)], indirect=True)


def finished_pairs(toy, run_id):
    return [event["pair"]["index"] for event in toy.events(run_id, "paired")]


def test_the_verdict_waits_for_earlier_pairs_and_spare_jobs_are_cancelled(inline_toy):
    toy = inline_toy(challenger=solver(5))
    strict = ("--alpha", 1e-6)  # it takes so many pairs that some are sure to finish out of order
    assert toy.run("--iters", 0, "--run-id", "night", *strict).json["promoted"]
    finished = finished_pairs(toy, "night")
    assert finished != sorted(finished)
    (decided,) = toy.events("night", "decided")
    assert set(range(decided["decision"]["pairs"])) <= set(finished)
    assert toy.pool.left_running_at_close == 0


def test_a_confirmation_that_is_stopped_with_a_gap_fills_it_in_the_next_run(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    submit, never_finishing = toy.pool.submit, [Future()]

    def stop_at_a_gap(cells, host_class=None):
        if len(cells) == 2 and never_finishing:  # the first pair
            return never_finishing.pop()
        if len(finished_pairs(toy, "first")) >= 2:
            toy.write(".nightloop/stop", "now")
        return submit(cells, host_class)

    with monkeypatch.context() as patch:
        patch.setattr(toy.pool, "submit", stop_at_a_gap)
        assert toy.run("--iters", 0, "--run-id", "first").statuses == ["undecided"]
    assert toy.run("--iters", 0, "--run-id", "second").json["promoted"]
    first, second = finished_pairs(toy, "first"), finished_pairs(toy, "second")
    assert 0 not in first and 0 in second
    (decided,) = toy.events("second", "decided")
    assert set(range(decided["decision"]["pairs"])) <= {*first, *second}
    (found,) = toy.loop("verify").json["problems"]
    assert (found["faults"], found["not_rechecked"]) == ([], [])


def test_a_fault_on_every_worker_stops_the_run_and_counts_against_no_candidate(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.pool.faults += [MachineError("the daemon is gone")] * 100
    stopped = toy.run("--iters", 0, "--run-id", "night")
    assert (stopped.code, stopped.json["status"], stopped.statuses) == (1, "worker_unavailable", ["smoke"])
    toy.pool.faults.clear()
    assert toy.run("--run-id", "night").statuses == ["promoted"]
