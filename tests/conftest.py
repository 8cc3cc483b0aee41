"""Which tests run, and fixtures for tests of whole commands."""

import functools
import itertools
import signal

import jinja2
import pytest
import typer.main

from nightloop.cli import main
from nightloop.engine.cells.in_flight import InFlight
from tests.pools import InlinePool, ShuffledPool
from tests.support import ROOT
from tests.toy import Finished, Toy

SLOW_TIMEOUT_SECONDS = 900
POOLS = ["in-order", "shuffled-1", "shuffled-2"]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Run the slow tests too.")
    parser.addoption("--exhaustive", action="store_true", help="Add what takes too long for .ci/run.")


def pytest_report_header(config):
    return [] if _wants_slow_tests(config) else ["Slow tests run only with --all, or when they are named."]


def pytest_collection_modifyitems(config, items):
    slow = [item for item in items if item.get_closest_marker("slow")]
    for item in slow:
        item.add_marker(pytest.mark.timeout(SLOW_TIMEOUT_SECONDS))
    unwanted = [] if _wants_slow_tests(config) else slow
    if not config.getoption("exhaustive"):
        unwanted = unwanted + [item for item in items if item.get_closest_marker("exhaustive")]
    left_out = {item for item in unwanted if not _is_named(item, config)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def _wants_slow_tests(config):
    return config.getoption("all") or config.getoption("keyword") or config.getoption("markexpr")


def _is_named(item, config):
    names = {argument.rpartition("::")[2] for argument in config.args if "::" in argument}
    return item.name in names or item.originalname in names


def pytest_generate_tests(metafunc):
    """The engine's tests run on both pools, unless a test says why it needs its results in order."""
    test = metafunc.definition
    if not test.path.is_relative_to(ROOT / "tests" / "engine") or "toy_pool" not in metafunc.fixturenames:
        return
    chooses_its_pools = any(mark.args[0] == "toy_pool" for mark in test.iter_markers("parametrize"))
    if not chooses_its_pools and not test.get_closest_marker("in_order"):
        shuffled = [pytest.param(order, marks=pytest.mark.slow) for order in POOLS[1:]]
        metafunc.parametrize("toy_pool", [POOLS[0], *shuffled], indirect=True)


@pytest.fixture(scope="session", autouse=True)
def start_up_once(tmp_path_factory):
    """A real process compiles its templates and builds its command line once. So do a thousand tests."""
    compiled = jinja2.FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))
    with_cache = functools.partialmethod(jinja2.Environment.__init__, bytecode_cache=compiled)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jinja2.Environment, "__init__", with_cache)
        patch.setattr(typer.main, "get_command", functools.cache(typer.main.get_command))
        yield


class InlineToy(Toy):
    """The toy workspace, with `loop` run inside the test's process on an InlinePool."""

    pool: InlinePool
    capsys: pytest.CaptureFixture

    def loop(self, *arguments):
        return self.main("--workspace", self.root, *arguments)

    def main(self, *arguments):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
        self.capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return Finished(code, *self.capsys.readouterr())


@pytest.fixture
def toy_pool(request, monkeypatch):
    if getattr(request, "param", "in-order") == "in-order":
        return InlinePool()
    pool, handle_next = ShuffledPool(seed=request.node.name), InFlight.handle_next

    def finish_some_and_handle_next(in_flight, timeout):
        pool.finish_some()
        return handle_next(in_flight, timeout)

    monkeypatch.setattr(InFlight, "handle_next", finish_some_and_handle_next)
    return pool


@pytest.fixture
def lines_to_cut(request, stride):
    """Every `stride`th line of a ledger. A stride of 1 is shared between the pools, unless --exhaustive."""
    if stride > 1 or request.config.getoption("exhaustive"):
        return itertools.count(1, stride)
    return itertools.count(1 + POOLS.index(request.node.callspec.params["toy_pool"]), len(POOLS))


@pytest.fixture
def inline_toy(tmp_path, monkeypatch, capsys, toy_pool):
    """Makes InlineToy workspaces, from Toy's arguments. A run on one takes a fraction of a second."""
    monkeypatch.setattr("os.fsync", lambda descriptor: None)  # only a power cut would notice
    monkeypatch.setattr("nightloop.engine.cells.isolation.open_pool", lambda *arguments, **options: toy_pool)

    def make(name="workspace", **options):
        toy = InlineToy(tmp_path / name, **options)
        toy.pool, toy.capsys = toy_pool, capsys
        return toy

    return make
