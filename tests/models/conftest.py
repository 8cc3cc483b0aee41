import os
import socket
from threading import Event

import pytest

from nightloop.models.context import LEARNED
from nightloop.models.transports.apis.compatible_api import REFUSED_FIELDS
from nightloop.models.transports.contract import Request
from nightloop.models.transports.registry import open_transport
from tests.models.loopback import KEY, KEY_VARIABLE


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """Every test runs with a scrubbed environment, a temporary home, a dummy key and no client on PATH."""
    for name in set(os.environ) - {"CI", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    LEARNED.clear()  # A later server may get the same port.
    REFUSED_FIELDS.clear()
    home = tmp_path / "home"
    (home / "bin").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    with socket.socket() as dead_end:  # As a proxy that refuses everything, it keeps clients on this machine.
        dead_end.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{dead_end.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield home


@pytest.fixture
def ask():
    def ask(
        settings,
        prompt="Improve this solver.",
        *,
        system="You write solvers.",
        timeout=60,
        cancel=None,
        **lab,
    ):
        request = Request("generation", system, prompt, timeout_seconds=timeout, **lab)
        return open_transport(settings).call(request, cancel or Event())

    return ask
