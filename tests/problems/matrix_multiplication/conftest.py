import itertools
import shutil
from types import SimpleNamespace

import pytest

from nightloop.problem.code import import_from_folder
from tests.support import ROOT

FOLDER = ROOT / "problems" / "matrix_multiplication"


@pytest.fixture(scope="session")
def folder():
    return FOLDER


@pytest.fixture(scope="session")
def problem():
    return import_from_folder(FOLDER)


def compiled(path, copy):
    """A solver imported from a copy, so that its compile cache stays out of the checkout."""
    shutil.copy(path, copy)
    module = import_from_folder(copy, path.stem)
    module.warm_up()
    return module


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    return compiled(FOLDER / "solver.py", tmp_path_factory.mktemp("starter"))


@pytest.fixture(scope="session")
def challenger(tmp_path_factory):
    return compiled(FOLDER / "challengers" / "flip_graph.py", tmp_path_factory.mktemp("challenger"))


@pytest.fixture(scope="session")
def read(problem, tmp_path_factory):
    """Read text or bytes as a solution file."""
    path = tmp_path_factory.mktemp("files") / "solution"

    def read(content, target):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return problem.read_solution(path, problem.load(target))

    return read


@pytest.fixture
def count_time(monkeypatch):
    """Make a solver's clock advance one second each time it is read, whatever the machine's speed."""

    def patch(solver):
        monkeypatch.setattr(solver, "time", SimpleNamespace(monotonic=itertools.count().__next__))

    return patch
