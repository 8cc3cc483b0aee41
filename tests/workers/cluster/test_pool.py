"""The cluster's pool, on a real scheduler with a worker on each of two hosts."""

import dataclasses
import os
import shutil
import signal
from concurrent.futures import CancelledError
from pathlib import Path

import numpy as np
import pytest

import nightloop
from nightloop.config.cluster import ClusterSettings
from nightloop.errors import MachineError
from nightloop.problem.solver import Solver
from tests.toy import wait_until
from tests.workers.cells import Marker, cell, eventually, last_answer, require, run
from tests.workers.cluster.dask_processes import Dask


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as started:
        started.add_worker("north", host_class="fast")
        started.add_worker("south", host_class="slow")
        yield started


@pytest.fixture
def pool(dask):
    opened = dask.open()
    wait_until(lambda: opened.capacity() == 2)
    yield opened
    opened.close()


def sleeper(marker):
    return [cell(f"yield 1\n{marker.code}\ntime.sleep(600)", seconds=600)]


def test_a_job_runs_on_one_host_of_the_class_asked_for(pool):
    assert pool.host_classes() == {"fast", "slow"}
    pair = [
        cell(f"return instance['a'].sum() + seed + {n}", instance={"a": np.ones(9)}, seed=2) for n in (0, 1)
    ]
    jobs = [pool.submit(pair, host_class) for host_class in ("slow", "slow", "fast")]
    seen = [[(outcome.host, last_answer(outcome)) for outcome in job.result(60)] for job in jobs]
    assert seen == [[(host, 11), (host, 12)] for host in ("south", "south", "north")]
    with pytest.raises(MachineError, match="no worker is of the class 'other'"):
        pool.submit(pair, "other").result(60)


def test_a_cells_script_travels_with_it_and_runs_in_place_of_the_solver(pool):
    script = Solver({"script.py": b"def solve(*_): return open('solver.py').read()"})
    scripted = dataclasses.replace(cell("return 1"), script=script)
    [outcome] = pool.submit([scripted]).result(60)
    assert last_answer(outcome) == scripted.solver.source


def test_a_host_gets_each_parcel_once_and_again_only_if_it_is_damaged(dask, pool):
    def run_on_north():
        [outcome] = pool.submit([cell("return instance['n']", instance={"n": 5})], "fast").result(60)
        assert last_answer(outcome) == 5
        return {path: path.stat().st_ino for path in dask.parcels("north")}

    first = run_on_north()
    assert (len(first), dask.parcels("south")) == (2, [])
    assert run_on_north() == first
    next(iter(first)).write_bytes(b"damaged")
    assert run_on_north() != first
    pool.close()
    assert dask.parcels("north") == []


def test_cancel_and_close_end_the_solver(pool):
    first, second = Marker(), Marker()
    cancelled, closed = pool.submit(sleeper(first)), pool.submit(sleeper(second))
    assert eventually(lambda: first.running() and second.running())
    pool.cancel(cancelled)
    assert eventually(lambda: not first.running())
    assert last_answer(run(pool, "return 3")) == 3
    pool.close()
    assert eventually(lambda: not second.running())
    with pytest.raises(CancelledError):
        closed.result(0)
    with pytest.raises(MachineError, match="closed"):
        pool.submit(sleeper(first)).result(0)


@pytest.mark.slow
def test_workers_limits_the_capacity_and_a_solvers_own_crash_stands(dask):
    limited = dask.open(workers=1)
    assert run(limited, "return 1 / 0").failure.kind == "crash"
    assert (limited.capacity(), len(limited.host_classes())) == (1, 2)
    assert not limited.environment.isolated
    limited.close()


def test_a_sandbox_that_works_on_no_host_is_an_error_at_once(dask):
    with pytest.raises(
        MachineError, match=r"No worker .* Refused (north|south): the apptainer sandbox cannot"
    ):
        dask.open(sandbox="apptainer")


@pytest.mark.slow
def test_hosts_that_differ_are_refused_by_name_and_the_rest_go_on(tmp_path):
    other_numpy = tmp_path / "packages" / "numpy-0.1.dist-info"
    other_numpy.mkdir(parents=True)
    (other_numpy / "METADATA").write_text("Name: numpy\nVersion: 0.1\n", encoding="utf-8")
    (other_numpy.parent / "numpy").symlink_to(Path(np.__file__).parent)
    (other_numpy.parent / "numpy.libs").symlink_to(Path(np.__file__).parent.with_suffix(".libs"))
    other_code = shutil.copytree(Path(nightloop.__file__).parent, tmp_path / "code" / "nightloop")
    (other_code / "workers" / "added.py").write_text("NEW = True\n", encoding="utf-8")
    with Dask(tmp_path) as dask:
        dask.add_worker("good", threads=4096)
        pool = dask.open()
        dask.add_worker("old-numpy", PYTHONPATH=other_numpy.parent)
        dask.add_worker("new-code", PYTHONPATH=other_code.parent)
        wait_until(lambda: sum(note.startswith("Refused") for note in dask.notes) == 2)
        code, numpy = sorted(note for note in dask.notes if note.startswith("Refused"))
        assert code.startswith("Refused new-code: it has nightloop ")
        assert numpy.startswith("Refused old-numpy: its worker image is ")
        assert pool.capacity() == len(os.sched_getaffinity(0))
        jobs = [pool.submit([cell("return 1")]) for _ in range(4)]
        assert {job.result(60)[0].host for job in jobs} == {"good"}


@pytest.mark.slow
def test_losing_workers_and_then_the_scheduler_is_the_machines_fault(tmp_path):
    require("bubblewrap")
    with Dask(tmp_path) as dask:
        killed = dask.add_worker("killed", host_class="a")
        pool = dask.open(sandbox="bubblewrap")
        signalled = dask.add_worker("signalled", host_class="b")
        dask.add_worker("last", host_class="c")
        wait_until(lambda: pool.capacity() == 3)
        markers = {host_class: Marker() for host_class in "abc"}
        jobs = {
            host_class: pool.submit(sleeper(marker), host_class) for host_class, marker in markers.items()
        }
        assert eventually(lambda: all(marker.running() for marker in markers.values()))

        killed.kill()
        with pytest.raises(MachineError, match="a worker on killed"):
            jobs["a"].result(60)
        os.kill(markers["b"].pids()[0], signal.SIGTERM)  # as Slurm does, and the solver is first
        assert eventually(lambda: not markers["b"].running())
        signalled.terminate()
        with pytest.raises(MachineError, match="a worker on signalled"):
            jobs["b"].result(60)
        wait_until(lambda: (pool.capacity(), pool.host_classes()) == (1, {"c"}))

        dask.scheduler.kill()
        with pytest.raises(MachineError):
            jobs["c"].result(60)
        with pytest.raises(MachineError, match="scheduler was lost"):
            wait_until(lambda: pool.capacity() < 0)
        assert eventually(lambda: not any(marker.running() for marker in markers.values()))


def test_waiting_for_a_first_worker_has_an_end(tmp_path):
    with Dask(tmp_path) as dask, pytest.raises(MachineError, match=r"no usable worker for 0\.005 minutes"):
        dask.open(ClusterSettings(wait_minutes=0.005))
