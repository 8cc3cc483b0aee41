"""Helpers for running small solvers."""

import contextlib
import json
import textwrap
import time
import uuid
from pathlib import Path

import pytest

from nightloop.problem.packing import pack
from nightloop.problem.solver import Solver
from nightloop.workers.pool import Cell
from nightloop.workers.sandboxes import diagnose
from tests.support import unavailable

MEMORY_MB = 256
AMPLE_SECONDS = 60


def require(sandbox):
    if obstacle := diagnose(sandbox):
        if sandbox == "apptainer":  # the one sandbox that CI need not have
            pytest.skip(obstacle)
        unavailable(obstacle)


def cell(body, *, top="", instance=None, seconds=AMPLE_SECONDS, seed=0):
    """A cell whose solve() has this body, below the module-level code `top`."""
    body = textwrap.indent(textwrap.dedent(body), "    ")
    source = f"import os, sys, time\n{textwrap.dedent(top)}\ndef solve(instance, seconds, seed):\n{body}\n"
    return Cell(Solver.from_source(source), pack(instance or {}), seconds, seed)


def run(pool, body, **options):
    return pool.submit([cell(body, **options)]).result(timeout=240)[0]


def last_answer(outcome):
    assert outcome.failure is None
    return json.loads(outcome.answers[-1].json)


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


class Marker:
    """A process name by which a test sees a solver's processes from outside its sandbox."""

    def __init__(self):
        self.name = f"nl{uuid.uuid4().hex[:12]}"
        self.code = f"os.write(os.open('/proc/self/comm', os.O_WRONLY), b'{self.name}')"

    def running(self):
        return len(self.pids())

    def pids(self):
        found = []
        for status in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                text = status.read_bytes()
                if f"({self.name})".encode() in text and b") Z" not in text:
                    found.append(int(status.parent.name))
        return found
