from pathlib import Path

import pytest

from nightloop.problem.code import import_from_folder
from tests.support import ROOT


@pytest.fixture(scope="session")
def folder():
    return ROOT / "problems" / "pglib_opf"


@pytest.fixture(scope="session")
def problem(folder):
    return import_from_folder(folder)


@pytest.fixture(scope="session")
def sample():
    return (Path(__file__).parent / "sample.m").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("opf") / "case.m"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read(problem, save):
    return lambda content: problem.read_instance(save(content))


@pytest.fixture
def instance(read, sample):
    return read(sample)


@pytest.fixture(scope="session")
def solve(folder):
    def solve(instance, name="challengers.interior_point"):
        first = next(import_from_folder(folder, name).solve(instance, 120, 1))
        return {key: values.tolist() for key, values in first.items()}

    return solve
