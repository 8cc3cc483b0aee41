import pytest

from nightloop.problem.code import import_from_folder
from tests.support import ROOT


@pytest.fixture(scope="session")
def cvrp():
    return import_from_folder(ROOT / "problems" / "cvrp")


@pytest.fixture
def read(cvrp, tmp_path):
    """Reads an instance from the text or bytes of a .vrp file."""

    def read(content, **options):
        path = tmp_path / "instance.vrp"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cvrp.read_instance(path, **options)

    return read
