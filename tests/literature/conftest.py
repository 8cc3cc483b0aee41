"""A loopback catalogue, and a library that searches it."""

import pytest

from nightloop.literature.library import Library
from nightloop.models.choice import ModelChoice
from nightloop.models.guard import guard_for
from nightloop.store.workspace import Workspace
from tests.literature.loopback import serving


@pytest.fixture
def catalogue(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("OPENALEX_API_KEY", raising=False)
    monkeypatch.setattr("nightloop.literature.web.FIRST_RETRY_SECONDS", 0)
    with serving() as server:
        yield server


@pytest.fixture
def library(catalogue, tmp_path):
    def make(*sources, more=""):
        (tmp_path / "loop.toml").write_text(catalogue.table(*sources, more=more), encoding="utf-8")
        return Library(guard_for(Workspace(tmp_path), ModelChoice(), concealed=["hidden-one"]))

    return make
