"""How much of its core a cell got. Only bounds that hold under any load are asserted of real cells."""

import subprocess
import sys

import pytest

from nightloop.workers import room
from nightloop.workers.processor import processor_time
from tests.workers.cells import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives the figures")

QUIET = {"wall": 2, "idle": 0, "stolen": 0, "supervisor": 0, "ran": 2, "waited": 0, "threads_ended": 0}
SPIN = "yield 1\nwhile True: pass"
CASES = {
    "alone on its core": ({}, 0),
    "sharing it": ({"ran": 1, "waited": 1}, 1),
    "in a virtual machine that is robbed": ({"ran": 1.5, "stolen": 0.5}, 0.5),
    "asleep while others work": ({"ran": 0}, 0),
    "asleep in a virtual machine that is robbed": ({"ran": 0, "stolen": 0.5}, 0),
    "waiting for its own threads": ({"waited": 14}, 0),
    "waiting for children too brief to be seen": ({"ran": 0.2, "waited": 1.8, "threads_ended": 40}, 0),
}


@pytest.mark.parametrize(("readings", "withheld"), CASES.values(), ids=CASES)
def test_only_time_lost_to_other_work_is_withheld(readings, withheld):
    assert processor_time(QUIET | readings, host_seconds=0).withheld == withheld


def test_two_cores_lose_only_what_other_work_took_from_waiting_threads():
    two_cores = QUIET | {"wall": 4}
    assert (
        processor_time(two_cores | {"ran": 2}, host_seconds=0).withheld == 0
    )  # One thread, and a neighbour.
    assert processor_time(two_cores | {"ran": 4, "waited": 4}, host_seconds=0).withheld == 0
    assert processor_time(two_cores | {"ran": 3, "waited": 1}, host_seconds=0).withheld == 1


def test_the_time_that_the_host_spends_on_a_flood_of_output_is_not_withheld():
    assert processor_time(QUIET | {"ran": 1, "waited": 1}, host_seconds=1).withheld == 0


def test_a_cell_killed_at_its_limit_beside_a_busy_process_was_starved(pool, monkeypatch):
    claim, core = room.claim_cores, pool._runner.sandbox.room.cores[0]
    monkeypatch.setattr(room, "claim_cores", lambda cores, count: claim([core], count))
    loop = f"import os\nos.sched_setaffinity(0, [{core}])\nprint(flush=True)\nwhile True: pass"
    # In the scheduler's group of the other tests, it would get little of the core while they are busy.
    with subprocess.Popen(
        [sys.executable, "-c", loop], stdout=subprocess.PIPE, start_new_session=True
    ) as busy:
        try:
            busy.stdout.readline()
            spent = run(pool, SPIN, seconds=0.5).processor
        finally:
            busy.kill()
    assert spent.withheld > 0.25 * spent.ran > 0


def test_the_work_of_children_counts_as_the_solvers_own(pool):
    body = """
    if not os.fork():
        while time.process_time() < 0.2: pass
        time.sleep(0.3)
        os._exit(0)
    os.wait()
    return 1
    """
    assert run(pool, body).processor.ran >= 0.19


def test_a_solver_cannot_write_its_own_readings(pool):
    forged = QUIET | {"ran": 100, "waited": 100, "wall": 200}
    body = f"import json\nos.write(2, b'0' * 32 + json.dumps({forged}).encode())\nreturn 1"
    assert run(pool, body).processor.ran < 50
