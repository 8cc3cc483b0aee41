"""A solver's last prints are kept, although they travel apart from its answers and may arrive later."""

import dataclasses
import threading
import time

import pytest

from nightloop.errors import MachineError
from nightloop.workers.pool import ImageSpec
from nightloop.workers.protocol import conversation, seccomp
from nightloop.workers.runner import Runner
from nightloop.workers.sandboxes import SANDBOXES, open_sandbox
from tests.workers.cells import MEMORY_MB, cell, last_answer, require

LAG_SECONDS = 0.2
LAST_PRINT = "print('last words')"

ENDINGS = {
    "returning": (cell(f"{LAST_PRINT}\nreturn 1"), None),
    "raising": (cell(f"{LAST_PRINT}\nraise ValueError"), "crash"),
    "exiting": (cell(f"{LAST_PRINT}\nos._exit(3)"), "crash"),
    "running out of time": (cell("time.sleep(60)", top=LAST_PRINT, seconds=0.01), None),
    "closing its output": (cell(f"{LAST_PRINT}\nos.close(1)\nos.close(2)\nreturn 1"), None),
    "failing to build": (cell("return 1", top=f"def warm_up(): {LAST_PRINT}; 1 / 0"), "warm_up"),
}


class LaggingLog:
    """A real box whose log is held up on its way to the host."""

    def __init__(self, box, seconds):
        self._box, self._seconds, self._held = box, seconds, []

    def __getattr__(self, name):
        return getattr(self._box, name)

    def receive(self, timeout):
        output = self._box.receive(timeout)
        if output.log:
            self._held.append((time.monotonic() + self._seconds, output.log))
        due = b""
        while self._held and self._held[0][0] <= time.monotonic():
            due += self._held.pop(0)[1]
        return dataclasses.replace(output, log=due, ended=output.ended and not self._held)


@pytest.fixture(scope="module", params=SANDBOXES)
def sandbox(request):
    require(request.param)
    opened = open_sandbox(ImageSpec(memory_mb=MEMORY_MB), request.param, print)
    yield opened
    opened.close()


@pytest.fixture
def run_lagging(sandbox, monkeypatch):
    def run(one, seconds=LAG_SECONDS):
        start = sandbox.start
        monkeypatch.setattr(sandbox, "start", lambda core: LaggingLog(start(core), seconds))
        return Runner(sandbox, MEMORY_MB).run([one], threading.Event())[0]

    return run


@pytest.mark.parametrize(("one", "kind"), ENDINGS.values(), ids=ENDINGS)
def test_the_log_is_whole_however_the_cell_ends(run_lagging, one, kind):
    outcome = run_lagging(one)
    assert outcome.log == "last words\n"
    assert (outcome.failure and outcome.failure.kind) == kind


@pytest.mark.slow
def test_a_log_that_never_arrives_costs_neither_the_answer_nor_solving_time(run_lagging, monkeypatch):
    monkeypatch.setattr(conversation, "STOP_SECONDS", 1)
    outcome = run_lagging(cell(f"{LAST_PRINT}\nreturn 1"), seconds=600)
    assert (last_answer(outcome), outcome.log) == (1, "")
    assert outcome.seconds_held - outcome.seconds_used >= 1


def test_a_sandbox_that_does_not_start_gives_its_cause(run_lagging, sandbox, monkeypatch):
    if not sandbox.environment.isolated:
        pytest.skip("a plain process loads no filter")
    monkeypatch.setattr(conversation, "_SECCOMP", {False: dict.fromkeys(seccomp.MACHINES, "ff" * 8)})
    with pytest.raises(MachineError, match=r"(?s)did not start: .*was refused"):
        run_lagging(cell("return 1"))
