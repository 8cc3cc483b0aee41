"""A Docker client whose every wait is bounded and whose every fault is a MachineError."""

import contextlib
from collections.abc import Iterator
from typing import Any

import docker
from docker.errors import DockerException
from urllib3.exceptions import HTTPError

from nightloop.errors import MachineError

PING_SECONDS = 10.0
CALL_SECONDS = 60.0
BUILD_SECONDS = 900.0

Api = Any  # the SDK has no type annotations


def connect(seconds: float) -> Api:
    with asking_docker("connect"):
        api = docker.from_env(timeout=PING_SECONDS, max_pool_size=64).api
    api.timeout = seconds
    send = api.send
    # The SDK attaches, imports and builds with no timeout, whatever the client's is.
    api.send = lambda request, **options: send(request, **options | {"timeout": api.timeout})
    return api


@contextlib.contextmanager
def asking_docker(action: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError, HTTPError) as error:
        raise MachineError(f"Docker could not {action}: {_first_cause(error)}") from error


def _first_cause(error: BaseException) -> str:
    """The daemon's or the system's own words, without the HTTP libraries' wrapping."""
    while not getattr(error, "explanation", None) and (earlier := error.__cause__ or error.__context__):
        error = earlier
    return str(getattr(error, "explanation", None) or error)
