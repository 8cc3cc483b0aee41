"""Sending a job to a free worker, after whatever solver or instance its host does not have yet."""

import asyncio
import contextlib
from collections.abc import Sequence

from nightloop.errors import MachineError, NightloopError
from nightloop.workers.cluster import remote
from nightloop.workers.cluster.member import Member
from nightloop.workers.cluster.parcels import MissingParcel, Parcel
from nightloop.workers.cluster.roster import Roster
from nightloop.workers.pool import Cell, Outcome


class Dispatch:
    def __init__(self, roster: Roster, token: str) -> None:
        self._roster = roster
        self._token = token
        self._deliveries: dict[tuple[str, str], asyncio.Task[None]] = {}
        """Every delivery, finished or not, by its host and the parcel's hash."""

    async def run(self, cells: Sequence[Cell], host_class: str | None) -> list[Outcome]:
        async with self._roster.slot(host_class) as member:
            try:
                return await self._run_on(member, cells)
            except NightloopError as error:
                self._roster.doubt(member.host)
                raise MachineError(self._roster.fault or f"a worker on {member.name}: {error}") from error

    async def _run_on(self, member: Member, cells: Sequence[Cell]) -> list[Outcome]:
        parcels: set[Parcel] = set()
        by_hash = []
        for cell in cells:
            solver, instance = Parcel.of_solver(cell.solver), Parcel.of_instance(cell.instance)
            parcels |= {solver, instance}
            script_hash = None
            if cell.script:
                parcels.add(script := Parcel.of_solver(cell.script))
                script_hash = script.hash
            by_hash.append(
                remote.CellByHash(solver.hash, instance.hash, cell.seconds, cell.seed, script_hash)
            )
        order = remote.Order(self._token, tuple(by_hash), member.slots)
        await asyncio.wait([self._delivery(member, parcel) for parcel in parcels])
        try:
            return await member.task(remote.run_job, order)
        except MissingParcel:  # this worker has a temporary folder of its own, or that was emptied
            for parcel in parcels:
                await member.call(remote.receive, self._token, parcel)
            return await member.task(remote.run_job, order)

    def _delivery(self, member: Member, parcel: Parcel) -> asyncio.Task[None]:
        """Send a parcel to a host only once.

        Other jobs on that host wait for the same delivery, so its failure is ignored here. A job that then
        misses the parcel sends it again.
        """

        async def deliver() -> None:
            with contextlib.suppress(MachineError):
                await member.call(remote.receive, self._token, parcel)

        key = (member.host, parcel.hash)
        if key not in self._deliveries:
            self._deliveries[key] = asyncio.create_task(deliver())
        return self._deliveries[key]
