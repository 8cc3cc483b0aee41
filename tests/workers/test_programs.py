"""Solvers that have a `build` and a `command`, or several modules, on real workers."""

import uuid

import numpy as np
import pytest

from nightloop.problem.manifest import Commands
from nightloop.problem.packing import pack
from nightloop.problem.shapes.programs import runnable
from nightloop.problem.solver import Solver
from nightloop.problem.start import with_start
from nightloop.workers.counters import counters_in
from nightloop.workers.pool import Cell
from tests.workers.cells import AMPLE_SECONDS, last_answer
from tests.workers.conftest import shared_pool


@pytest.fixture(scope="module")
def pool():
    yield from shared_pool("process")


def run(pool, script, build="", instance=None, seconds=AMPLE_SECONDS):
    solver = runnable(Solver({"main.sh": script.encode()}), Commands(build=build, command="sh main.sh"))
    return pool.submit([Cell(solver, instance or pack({}), seconds, seed=7)]).result(timeout=240)[0]


def test_a_program_gets_its_instance_time_seed_and_start(pool):
    script = """echo 0; echo; echo '{"moves": 3}' >&2
    printf '[%s, %s, %s, %s]' "$(cat)" $LOOP_SECONDS $LOOP_SEED "$(cat "$LOOP_START")" """
    instance = with_start(pack({"grid": np.eye(2, dtype=int), "name": "é"}), b"[1]")
    outcome = run(pool, script, instance=instance)
    assert last_answer(outcome) == [{"grid": [[1, 0], [0, 1]], "name": "é"}, AMPLE_SECONDS, 7, [1]]
    assert outcome.answer_count == 2
    assert counters_in(outcome.log) == {"moves": 3}


def test_it_is_built_once_and_each_cell_gets_a_fresh_copy(pool, tmp_path):
    build = f"echo built >> '{tmp_path}/builds'; echo 1 > made # {uuid.uuid4()}"
    assert [last_answer(run(pool, "cat made; echo 2 > made", build)) for _ in range(2)] == [1, 1]
    assert (tmp_path / "builds").read_text(encoding="utf-8") == "built\n"


@pytest.mark.slow
def test_a_program_that_is_still_running_keeps_its_last_whole_line(pool):
    assert last_answer(run(pool, "echo 1; printf 2; sleep 600", seconds=2)) == 1


@pytest.mark.parametrize(
    ("script", "build", "kind", "said"),
    [
        ("", "seq 2000; echo 'a.c:3: error: no x' >&2; seq 2000; exit 1", "build", "1: a.c:3: error: no x"),
        ("echo 1; exit 3", "", "crash", "exited with status 3"),
        ("printf '[1,'; kill -SEGV $$", "", "crash", "died of SIGSEGV"),
        ("echo starting; echo 1", "", "bad_answer", "not JSON: 'starting'"),
        ("echo NaN", "", "bad_answer", "not JSON: 'NaN'"),
    ],
)
def test_a_failure_is_named_in_the_programs_own_terms(pool, script, build, kind, said):
    failure = run(pool, script, build).failure
    assert failure.kind == kind
    assert said in failure.detail
    assert "Traceback" not in failure.detail


@pytest.mark.slow
def test_numba_compiles_the_modules_of_a_folder_once(pool):
    pytest.importorskip("numba")
    kernel = b"import numba\n@numba.njit(cache=True)\ndef twice(x):\n    return 2 * x\n"
    search = b"""import kernel, inner.kernel
both = kernel.twice, inner.kernel.twice
def warm_up():
    [each(1) for each in both]
def solve(instance, seconds, seed):
    return [sum(each.stats.cache_hits.values()) for each in both]
"""
    files = {"solver.py": b"from search import *", "search.py": search}
    solver = Solver(files | dict.fromkeys(["kernel.py", "inner/kernel.py"], kernel))
    (outcome,) = pool.submit([Cell(solver, pack({}), AMPLE_SECONDS, 0)]).result(timeout=240)
    assert last_answer(outcome) == [1, 1]
