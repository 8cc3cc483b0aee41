"""Keeping a server on this machine apart from timed cells."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from nightloop.config.providers import ProviderSettings
from nightloop.workers.cores import usable_cores


def cores_for(count: int) -> list[int]:
    """A server gets the last cores."""
    return list(usable_cores()[-count:]) if count else []


@contextmanager
def without_server_cores(providers: Mapping[str, ProviderSettings]) -> Iterator[None]:
    """Workers that are opened meanwhile do not see the cores that are kept for servers."""
    kept = max((each.serve.cores for each in providers.values() if each.serve), default=0)
    if not kept:
        yield
        return
    cores = usable_cores()
    os.sched_setaffinity(0, cores[:-kept])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
