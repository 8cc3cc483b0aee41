"""One Dask worker as the coordinator sees it, and calling a function on it."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast

from distributed import Client

from nightloop.errors import MachineError, NightloopError
from nightloop.workers.cluster.remote import Offer

T = TypeVar("T")


@dataclass(eq=False)
class Member:
    client: Client
    address: str
    threads: int
    host: str = ""
    standing: Literal["due for trial", "on trial", "admitted", "refused"] = "due for trial"
    offer: Offer | None = None
    """What it offered in its last trial, or None if it was refused."""
    slots: int = 0
    """How many jobs it may run at once, each with cores and GPUs of its own."""
    busy: int = 0
    gone: asyncio.Future[None] = field(default_factory=asyncio.Future)

    @property
    def name(self) -> str:
        return self.host or self.address

    async def task(self, function: Callable[..., T], *arguments: object) -> T:
        """Run it on one of the worker's threads. Cancelling this call cancels the task."""

        async def submit() -> T:
            key = f"nightloop-{uuid.uuid4().hex}"
            future = self.client.submit(function, *arguments, key=key, workers=[self.address])
            try:
                return cast(T, await future)
            finally:
                future.release()

        return await self._unless_gone(submit)

    async def call(self, function: Callable[..., object], *arguments: object) -> object:
        """Run it on the worker's event loop, however busy the threads are."""

        async def run() -> object:
            replies = await self.client.run(function, *arguments, workers=[self.address])
            return replies[self.address]

        return await self._unless_gone(run)

    async def _unless_gone(self, request: Callable[[], Awaitable[T]]) -> T:
        """Give up if the worker goes away. Dask would wait for ever for a worker that a task is tied to."""
        reply = asyncio.ensure_future(request())
        either: list[asyncio.Future[Any]] = [reply, self.gone]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if reply.done() and not reply.cancelled():
                return reply.result()
        except NightloopError:
            raise
        except Exception as error:  # whatever else Dask or a worker raises is a fault of the machine
            raise MachineError(f"{type(error).__name__}: {error}") from error
        finally:
            reply.cancel()
        raise MachineError("the connection to it was lost")
