import os
import tempfile
from pathlib import Path

import pytest

from nightloop.workers.local import open_pool
from nightloop.workers.pool import ImageSpec
from nightloop.workers.sandboxes import SANDBOXES
from tests.workers.cells import MEMORY_MB, require


@pytest.fixture(scope="module", autouse=True)
def cache_outside_the_home():
    """It outlives the tests, because an image takes seconds to build."""
    default = Path(tempfile.gettempdir(), f"nightloop-test-cache-{os.getuid()}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NIGHTLOOP_CACHE", os.environ.get("NIGHTLOOP_CACHE", str(default)))
        yield


@pytest.fixture
def opened():
    """Opens pools, and closes them after the test."""
    pools = []

    def open_one(sandbox, spec=None, on_note=print, **options):
        require(sandbox)
        pools.append(open_pool(spec or ImageSpec(), sandbox=sandbox, on_note=on_note, **options))
        return pools[-1]

    yield open_one
    for pool in pools:
        pool.close()


def shared_pool(sandbox):
    require(sandbox)
    pool = open_pool(ImageSpec(memory_mb=MEMORY_MB), sandbox=sandbox, on_note=print)
    yield pool
    pool.close()


@pytest.fixture(scope="module", params=SANDBOXES)
def pool(request):
    yield from shared_pool(request.param)


# A container is slow to start. The quick tests still hold Docker to the contract, through `pool`.
ISOLATED = [
    pytest.param(name, marks=[pytest.mark.slow] if name == "docker" else [])
    for name in SANDBOXES
    if name != "process"
]


@pytest.fixture(scope="module", params=ISOLATED)
def isolated(request):
    yield from shared_pool(request.param)
