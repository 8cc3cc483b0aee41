"""Fixtures for tests of whole commands."""

import signal
from concurrent.futures import Future

import orjson
import pytest

from nightloop.cli import main
from nightloop.workers.pool import Answer, Environment, Failure, Outcome
from tests.toy import Finished, Toy


class InlinePool:
    """Stands in for the worker processes: it calls the test's own solvers directly, which takes no time."""

    environment = Environment(sandbox="process", image="inline", isolated=False)

    def __init__(self):
        self.cells = []
        self.faults = []
        """Errors to raise in place of the next jobs."""
        self.workers = 1

    def capacity(self):
        return self.workers

    def host_classes(self):
        return frozenset({"inline"})

    def submit(self, cells, host_class=None):
        future = Future()
        if self.faults:
            future.set_exception(self.faults.pop(0))
        else:
            future.set_result([self._run(cell) for cell in cells])
        return future

    def cancel(self, job):
        pass

    def close(self):
        pass

    def _run(self, cell):
        self.cells.append(cell)
        instance, names = orjson.loads(cell.instance.data.partition(b"\n")[0])["values"], {}
        answers, failure = (), None
        try:
            exec(cell.solver.source, names)
            solution = names["solve"](instance, cell.seconds, cell.seed)
            answers = () if solution is None else (Answer(0.01, orjson.dumps(solution)),)
        except Exception as error:  # noqa: BLE001 - a worker reports whatever a solver raises
            failure = Failure("crash", f"{type(error).__name__}: {error}")
        return Outcome(answers, len(answers), failure, 0.01, 0.02, "", "inline", "inline")


class InlineToy(Toy):
    """The toy workspace, with `loop` run inside the test's process on an InlinePool."""

    pool: InlinePool
    capsys: pytest.CaptureFixture

    def loop(self, *arguments):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
        self.capsys.readouterr()
        try:
            code = main(["--workspace", str(self.root), *map(str, arguments)])
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return Finished(code, *self.capsys.readouterr())


@pytest.fixture
def inline_toy(tmp_path, monkeypatch, capsys):
    """Makes InlineToy workspaces, from Toy's arguments. A run on one takes a fraction of a second."""
    pool = InlinePool()
    monkeypatch.setattr("os.fsync", lambda descriptor: None)  # only a power cut would notice
    monkeypatch.setattr("nightloop.engine.cells.isolation.open_pool", lambda *arguments, **options: pool)

    def make(name="workspace", **options):
        toy = InlineToy(tmp_path / name, **options)
        toy.pool, toy.capsys = pool, capsys
        return toy

    return make
