"""A run's side of a cluster, on one event loop: it follows the workers as they come and go."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from distributed import Client

from nightloop.errors import MachineError, NightloopError
from nightloop.workers.cluster import remote
from nightloop.workers.cluster.admission import Admission
from nightloop.workers.cluster.dispatch import Dispatch
from nightloop.workers.cluster.member import Member
from nightloop.workers.cluster.roster import Roster
from nightloop.workers.cluster.site import Site, disconnect
from nightloop.workers.pool import Environment, ImageSpec

LOOK_SECONDS = 0.25
SILENCE_SECONDS = 60.0
STRAGGLER_SECONDS = 10.0
FAREWELL_SECONDS = 2.0


@dataclass(frozen=True)
class Wanted:
    spec: ImageSpec
    sandbox: str
    workers: int | None
    wait_minutes: float


class Coordinator:
    def __init__(self, site: Site, wanted: Wanted, on_note: Callable[[str], None]) -> None:
        self.wanted = wanted
        self.roster = Roster()
        self._token = secrets.token_hex(8)
        self.dispatch = Dispatch(self.roster, self._token)
        self._admission = Admission(self.roster, self._token, wanted.spec, wanted.sandbox, on_note)
        self._site = site
        self._on_note = on_note
        self._client: Client | None = None
        self._watch: asyncio.Task[None] | None = None
        self._last_usable = time.monotonic()

    async def open(self) -> Environment:
        """Return once a worker is ready for cells."""
        self._client = await self._site.connect()
        self._on_note("Waiting for the cluster's workers")
        await self._look(self._client)
        self._watch = asyncio.create_task(self._keep_looking(self._client))
        await self._await_first_offers()
        self._admission.settle()
        while not self.roster.capacity:
            await self._pause()
        assert self._admission.environment
        return self._admission.environment

    async def close(self) -> None:
        joined = [member for member in self.roster.members.values() if member.offer]
        farewells = [member.call(remote.leave, self._token) for member in joined]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*farewells, return_exceptions=True), FAREWELL_SECONDS)
        self.roster.give_up("the pool is closed")
        if self._watch:
            self._watch.cancel()
        try:
            if self._client:
                await disconnect(self._client)
        finally:
            await self._site.close()

    async def _await_first_offers(self) -> None:
        """Wait a little for every connected worker, so that an unusual host does not set the run's
        environment just by answering first.
        """
        offers, members = self._admission.first_offers, self.roster.members.values()
        while not offers:
            all_refused = all(member.standing == "refused" for member in members)
            if all_refused and not await self._site.expects_more(len(members)):
                raise MachineError(self._with_refusals("No worker of the cluster can be used."))
            await self._pause()
        deadline = time.monotonic() + STRAGGLER_SECONDS
        while time.monotonic() < deadline and any(
            m.standing != "refused" and m not in offers for m in members
        ):
            await self._pause()

    async def _pause(self) -> None:
        await asyncio.sleep(0.05)
        if self.roster.fault:
            raise MachineError(self.roster.fault)

    async def _keep_looking(self, client: Client) -> None:
        try:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                await self._look(client)
        except NightloopError as error:
            self.roster.give_up(str(error))
        finally:
            self.roster.give_up("nightloop stopped following the cluster's workers")

    async def _look(self, client: Client) -> None:
        threads = await _threads_by_worker(client)
        members = self.roster.members
        lost = [member for address, member in members.items() if address not in threads]
        for address in threads.keys() - members.keys():
            members[address] = Member(client, address, threads[address])
        for member in lost:
            self.roster.remove(member)
        if lost:
            self.roster.recount()
        for member in lost:
            if member.offer:
                self._on_note(f"Lost a worker on {member.name}. Its cells will run again.")
                await self._site.replace_worker()
        self._admission.start_due_trials()
        self._check_patience()

    def _check_patience(self) -> None:
        minutes = self.wanted.wait_minutes
        if self.roster.capacity:
            self._last_usable = time.monotonic()
        elif time.monotonic() - self._last_usable > minutes * 60:
            raise MachineError(
                self._with_refusals(f"The cluster had no usable worker for {minutes:g} minutes.")
            )

    def _with_refusals(self, message: str) -> str:
        return " ".join([message, *self._admission.refusals[-3:]])


async def _threads_by_worker(client: Client) -> dict[str, int]:
    try:
        if client.scheduler is None:
            raise ConnectionError("it closed the connection")
        async with asyncio.timeout(SILENCE_SECONDS):
            return dict(await client.nthreads())
    except (OSError, RuntimeError) as error:
        cause = str(error) or f"it did not answer for {SILENCE_SECONDS:g} s"
        raise MachineError(f"The Dask scheduler was lost: {cause}.") from error
