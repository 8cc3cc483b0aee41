from pathlib import Path

import pytest

from nightloop.problem.code import import_from_folder
from tests.support import ROOT


@pytest.fixture(scope="session")
def folder():
    return ROOT / "problems" / "miplib_heur"


@pytest.fixture(scope="session")
def problem(folder):
    return import_from_folder(folder)


@pytest.fixture(scope="session")
def sample():
    """Maximise 3 trucks + 2 load - 4 open + 10. The optimum is 29, at trucks = 3, load = 7, open = 1."""
    return (Path(__file__).parent / "sample.mps").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("mip") / "file"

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
