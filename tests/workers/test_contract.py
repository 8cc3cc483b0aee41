"""What every sandbox does."""

import json
import os
import sys
import threading
import uuid
from concurrent.futures import CancelledError

import numpy as np
import pytest

from nightloop.errors import MachineError
from nightloop.problem.packing import pack
from nightloop.problem.solver import Solver
from nightloop.workers.pool import Cell, ImageSpec
from nightloop.workers.runner import Runner
from nightloop.workers.sandboxes import SANDBOXES, open_sandbox
from tests.workers.cells import MEMORY_MB, Marker, cell, eventually, last_answer, require, run


def test_the_instance_time_and_seed_arrive_and_numpy_answers_become_json(pool):
    instance = {"big": np.arange(1e6), "deep": [{"grid": np.eye(2, dtype=bool)}], "none": np.empty((0, 3))}
    body = """
        instance["big"][0] = 5
        grid = instance["deep"][0]["grid"]
        return [instance["big"].sum(), grid, grid[0, 0], instance["none"].shape, instance["é"], seconds, seed]
    """
    answer = last_answer(run(pool, body, instance=instance | {"é": "ü"}, seconds=50, seed=7))
    assert answer == [499999500005, [[True, False], [False, True]], True, [0, 3], "ü", 50, 7]


def test_cells_run_in_order_and_answers_are_copied_when_yielded(pool):
    generator = cell("best = [1]\nyield best\nbest[0] = 2\nyield best\nbest[0] = 3")
    first, second = pool.submit([generator, cell("return None")]).result()
    assert [answer.json for answer in first.answers] == [b"[1]", b"[2]"]
    assert (first.answer_count, first.failure) == (2, None)
    assert (second.answers, second.failure) == ((), None)
    assert first.host_class in pool.host_classes()


def test_a_solver_is_killed_at_the_deadline_and_keeps_its_score(pool):
    marker = Marker()
    outcome = run(pool, f"{marker.code}\nyield 1\ntime.sleep(seconds)\nyield 2\nwhile True: pass", seconds=1)
    assert last_answer(outcome) == 1
    assert outcome.seconds_used == 1
    assert eventually(lambda: not marker.running())


def test_the_clock_starts_after_the_import(pool):
    assert last_answer(run(pool, "return 1", top="time.sleep(1.1)", seconds=1)) == 1


def test_prints_go_to_a_bounded_log(pool):
    outcome = run(pool, "print('x' * 10**6)\nos.write(1, b'\\nanswer 9\\ndone\\n\\xff')\nreturn 1")
    assert [answer.json for answer in outcome.answers] == [b"1"]
    assert "answer 9" in outcome.log
    assert len(outcome.log) <= 8000


def test_of_many_answers_a_few_are_kept(pool):
    outcome = run(pool, "yield from range(100_000)")
    assert (outcome.answer_count, len(outcome.answers)) == (100_000, 12)
    assert (outcome.answers[0].json, last_answer(outcome)) == (b"0", 99_999)


def test_a_crash_has_its_traceback_without_host_paths(pool):
    failure = run(pool, "import json\njson.loads('é')").failure
    assert failure.kind == "crash"
    assert 'File "solver.py", line 5, in solve' in failure.detail
    assert "json.loads('é')" in failure.detail
    assert "JSONDecodeError" in failure.detail
    assert 'File "/' not in failure.detail
    assert sys.base_prefix not in failure.detail


@pytest.mark.parametrize(
    ("top", "body", "kind", "detail"),
    [
        ("import absent", "return 1", "import_error", "No module named 'absent'"),
        ("", "import numpy\nreturn numpy.array([1, numpy.inf])", "bad_answer", "Out of range float"),
        ("", "return {1}", "bad_answer", "a set is not a JSON value"),
        ("", "os._exit(3)", "crash", "status 3"),
    ],
)
def test_failures_are_named(pool, top, body, kind, detail):
    failure = run(pool, body, top=top).failure
    assert failure.kind == kind
    assert detail in failure.detail


def test_sibling_files_can_be_imported_and_read(pool):
    files = {
        "solver.py": b"from parts.a import A\ndef solve(*_): return [A, open('data.txt').read()]",
        "parts/a.py": b"A = 4",
        "data.txt": b"text",
    }
    [outcome] = pool.submit([Cell(Solver(files), pack({}), 60, 0)]).result()
    assert last_answer(outcome) == [4, "text"]


def test_the_environment_is_scrubbed_and_single_threaded(pool, monkeypatch):
    monkeypatch.setenv("DUMMY_API_KEY", "dummy")
    variables = last_answer(run(pool, "return dict(os.environ)"))
    assert "DUMMY_API_KEY" not in variables
    assert variables["OPENBLAS_NUM_THREADS"] == variables["NUMBA_NUM_THREADS"] == "1"


STAMP_ONCE = """
    STAMP = os.environ["LOOP_CACHE"] + "/stamp"
    def warm_up():
        if not os.path.exists(STAMP):
            open(STAMP, "w").write(os.urandom(8).hex())
"""


def test_concurrent_cells_share_one_build_which_they_cannot_change(pool):
    body = f"yield open(STAMP).read()\nopen(STAMP, 'w').write('{uuid.uuid4()}')"
    jobs = [pool.submit([cell(body, top=STAMP_ONCE)]) for _ in range(3)]
    assert len({last_answer(job.result()[0]) for job in jobs}) == 1
    assert last_answer(run(pool, "return os.listdir(os.environ['LOOP_CACHE'])")) == []


def test_a_failed_build_fails_each_cell_and_is_not_repeated(pool):
    broken = cell("return 1", top="def warm_up(): raise RuntimeError(os.urandom(8).hex())")
    first, second = pool.submit([broken, broken]).result()
    assert first.failure.kind == "warm_up"
    assert first.failure == second.failure


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.slow
def test_numba_compiles_once(opened, sandbox):
    top = f"""
        import numba  # {uuid.uuid4()}
        @numba.njit(cache=True)
        def double(x): return 2 * x
        def warm_up(): double(1)
    """
    body = "return [double(4), len(double.stats.cache_hits), len(double.stats.cache_misses)]"
    assert last_answer(run(opened(sandbox, ImageSpec(("numba",))), body, top=top)) == [8, 1, 0]


@pytest.mark.parametrize("name", SANDBOXES)
def test_warm_up_has_its_own_limit(name):
    require(name)
    sandbox = open_sandbox(ImageSpec(), name, print)
    endless = cell("return 1", top="def warm_up(): time.sleep(600)")
    [outcome] = Runner(sandbox, MEMORY_MB, warm_up_seconds=0.2).run([endless], threading.Event())
    sandbox.close()
    assert (outcome.failure.kind, "0.2 s" in outcome.failure.detail) == ("warm_up", True)


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_cancel_and_close_end_running_and_waiting_jobs(opened, sandbox):
    pool, marker = opened(sandbox, workers=1), Marker()
    sleeper = [cell(f"{marker.code}\ntime.sleep(600)", seconds=600)]
    first, second, third = (pool.submit(sleeper) for _ in range(3))
    assert eventually(marker.running)
    pool.cancel(second)
    pool.cancel(first)
    assert eventually(third.running)
    assert eventually(marker.running)
    pool.close()
    for job in (first, second, third):
        with pytest.raises(CancelledError):
            job.result(timeout=0)
    assert eventually(lambda: not marker.running())
    with pytest.raises(MachineError, match="closed"):
        pool.submit(sleeper).result()


def test_a_build_keeps_its_empty_folders_and_its_links_to_folders(pool):
    top = f"""
        # {uuid.uuid4()}, so that no earlier build is reused
        CACHE = os.environ["LOOP_CACHE"]
        def warm_up():
            if not os.path.exists(CACHE + "/lib/file"):
                os.makedirs(CACHE + "/out/logs")
                os.mkdir(CACHE + "/lib")
                open(CACHE + "/lib/file", "w").close()
                os.symlink("lib", CACHE + "/relative")
                os.symlink(CACHE + "/lib", CACHE + "/out/absolute")
    """
    body = "return [os.listdir(f'{CACHE}/{name}') for name in ('out/logs', 'relative', 'out/absolute')]"
    assert last_answer(run(pool, body, top=top)) == [[], ["file"], ["file"]]


def test_a_cell_is_pinned_to_one_of_our_cores(pool):
    cores = json.loads(run(pool, "return list(os.sched_getaffinity(0))").answers[0].json)
    assert len(cores) == 1
    assert cores[0] in os.sched_getaffinity(0)
