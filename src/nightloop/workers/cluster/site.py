"""Where workers come from, and the plainest such place: a scheduler that somebody else runs."""

import asyncio
import contextlib
import ssl
from typing import Protocol

from distributed import Client, Security
from distributed.comm.addressing import get_address_host_port

from nightloop.errors import MachineError, UsageError

CONNECT_SECONDS = 5


class Site(Protocol):
    async def connect(self) -> Client:
        """Start whatever has to be started."""

    async def expects_more(self, connected: int) -> bool:
        """Whether to go on waiting for a first usable worker, when none of those connected is one."""

    async def replace_worker(self) -> None:
        """Replace a usable worker that has gone."""

    async def close(self) -> None:
        """End what `connect` started, however far it got."""


class RunningScheduler:
    def __init__(self, address: str) -> None:
        try:
            _, port = get_address_host_port(address)
        except (ValueError, RuntimeError):
            port = 0
        if not 0 < port < 2**16:
            raise UsageError(f"--cluster needs an address like tcp://HOST:8786, not {address!r}")
        self._address = address

    async def connect(self) -> Client:
        try:
            security = Security()  # from Dask's own configuration
            context = security.get_connection_args("client")["ssl_context"]
        except (OSError, ValueError) as error:
            raise UsageError(f"Dask's TLS settings (distributed.comm.tls) cannot be used: {error}") from error
        if context is None and (self._address.startswith("tls:") or security.require_encryption):
            raise UsageError(
                f"{self._address} needs a certificate in Dask's TLS settings (distributed.comm.tls)"
            )
        return await connect(self._address, security)

    async def expects_more(self, connected: int) -> bool:
        return connected == 0

    async def replace_worker(self) -> None:
        """Do nothing, because somebody else starts this scheduler's workers."""

    async def close(self) -> None:
        """Do nothing, because somebody else stops this scheduler and its workers."""


async def connect(address: str, security: Security) -> Client:
    client = Client(
        address, security=security, timeout=CONNECT_SECONDS, asynchronous=True, set_as_default=False
    )
    try:
        async with asyncio.timeout(CONNECT_SECONDS + 2):
            await client
    except Exception as error:  # Dask has no error type for a wrong peer, protocol or certificate
        await disconnect(client)
        raise MachineError(f"Cannot reach a Dask scheduler at {address}: {_cause(error)}.") from error
    return client


async def disconnect(client: Client) -> None:
    with contextlib.suppress(OSError):  # a timeout too: the scheduler may be gone
        await asyncio.wait_for(client.close(), 2)


def _cause(error: BaseException) -> str:
    while error.__cause__ and not isinstance(error, ssl.SSLError | TimeoutError):
        error = error.__cause__
    return str(error).rstrip(".") or "it did not answer in time"
