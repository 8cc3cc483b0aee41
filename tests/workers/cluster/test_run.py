"""The real command on a real scheduler."""

import pytest

from tests.toy import Toy, finish, wait_until
from tests.workers.cells import Marker, eventually
from tests.workers.cluster.dask_processes import Dask


@pytest.mark.slow
def test_a_run_survives_a_killed_worker_and_a_lost_scheduler_and_promotes(tmp_path):
    marker, gate = Marker(), tmp_path / "open"
    held_at_the_gate = f"""
import os, time
def solve(instance, seconds, seed):
    {marker.code}
    while not os.path.exists({str(gate)!r}): time.sleep(0.02)
    return 5
"""
    toy = Toy(tmp_path / "workspace", challenger=held_at_the_gate)
    command = ["run", "--problem", "toy", "--iters", 0, "--time", 200, "--run-id", "r", "--cluster"]
    with Dask(tmp_path) as dask:
        doomed = dask.add_worker("doomed")
        first = toy.start(*command, dask.address)
        wait_until(marker.running)
        doomed.kill()
        wait_until(lambda: toy.events("r", "job_faulted"))
        assert eventually(lambda: not marker.running())
        dask.add_worker("late")
        wait_until(marker.running)
        dask.scheduler.kill()
        stopped = finish(first)
    assert (stopped.code, stopped.json["status"]) == (1, "worker_unavailable")
    assert "scheduler was lost" in stopped.json["detail"]

    gate.touch()
    (tmp_path / "again").mkdir()
    with Dask(tmp_path / "again") as dask:
        dask.add_worker("north", threads=2)
        toy.write("loop.toml", 'sandbox = "process"\n')
        foreign = toy.write("foreign.py", "def solve(instance, seconds, seed): return [0][0]")
        refused = toy.run("--iters", 0, "--candidate", foreign, "--cluster", dask.address)
        resumed = toy.loop(*command, dask.address)
    assert (refused.code, "isolates nothing" in refused.stderr + refused.stdout) == (2, True)
    assert (resumed.code, resumed.json["promoted"]) == (0, True)
    cells = [event["pair"][side] for event in toy.events("r", "paired") for side in ("champion", "candidate")]
    assert {(cell["host"], cell.get("failure")) for cell in cells} == {("north", None)}
    assert '"north"' in (toy.root / "runs/r/toy/evidence.json").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "cause", ["stop", *(pytest.param(cause, marks=pytest.mark.slow) for cause in ("pause", "deadline"))]
)
def test_the_wait_for_a_first_worker_can_be_ended(tmp_path, cause):
    toy = Toy(tmp_path / "workspace")
    limit = ["--wall-minutes", 0.02] if cause == "deadline" else []
    with Dask(tmp_path) as dask:
        waiting = toy.start("run", "--problem", "toy", "--cluster", dask.address, *limit)
        assert "Waiting for the cluster's workers" in waiting.stderr.readline()
        if cause != "deadline":
            toy.loop(cause)
        ended = finish(waiting, timeout=60)
    assert (ended.code, ended.json["status"]) == (1, "paused" if cause == "pause" else "worker_unavailable")
    assert cause in ended.json["detail"]
