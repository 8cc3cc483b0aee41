"""Which workers there are, and which of them has room for a cell."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator

from nightloop.errors import MachineError
from nightloop.workers.cluster.member import Member


class Roster:
    """Changed only on the event loop. Other threads read `capacity`, `host_classes` and `fault`."""

    def __init__(self) -> None:
        self.members: dict[str, Member] = {}
        self.capacity = 0
        self.host_classes: frozenset[str] = frozenset()
        self.fault: str | None = None
        """Why no job will ever run again."""
        self._changed = asyncio.Event()

    @property
    def admitted(self) -> list[Member]:
        return [member for member in self.members.values() if member.standing == "admitted"]

    def remove(self, member: Member) -> None:
        del self.members[member.address]
        member.gone.set_result(None)

    def give_up(self, fault: str) -> None:
        self.fault = self.fault or fault
        for member in list(self.members.values()):
            self.remove(member)
        self.recount()

    def doubt(self, host: str) -> None:
        """Give the host no job until it passes a new trial.

        A broken host fails fast, so it would always be free and would take most of the jobs.
        """
        for member in self.admitted:
            if member.host == host:
                member.standing = "due for trial"
        self.recount()

    def recount(self) -> None:
        """Call after a change of members. Workers on one host often all report the same cores and GPUs."""
        offers = [(member, member.offer) for member in self.members.values() if member.offer]
        taken_cores: dict[str, set[int]] = defaultdict(set)
        taken_gpus: dict[str, set[str]] = defaultdict(set)
        for member, offer in sorted(offers, key=lambda pair: len(pair[1].cores)):
            cores = sorted(offer.cores - taken_cores[member.host])
            gpus = sorted(offer.gpus - taken_gpus[member.host])
            member.slots = min(member.threads, offer.size.cells_in(len(cores), len(gpus)))
            taken_cores[member.host].update(cores[: member.slots * offer.size.cores])
            taken_gpus[member.host].update(gpus[: member.slots * offer.size.gpus])
        self.host_classes = frozenset(offer.host_class for member, offer in offers if member.slots)
        self._announce()

    @contextlib.asynccontextmanager
    async def slot(self, host_class: str | None) -> AsyncIterator[Member]:
        while (member := self._free(host_class)) is None:
            await self._changed.wait()
        member.busy += 1
        try:
            yield member
        finally:
            member.busy -= 1
            self._announce()

    def _free(self, host_class: str | None) -> Member | None:
        if self.fault:
            raise MachineError(self.fault)
        if host_class is not None and host_class not in self.host_classes:
            raise MachineError(f"no worker is of the class {host_class!r}")
        for member in self.admitted:
            if member.busy < member.slots and member.offer and host_class in (None, member.offer.host_class):
                return member
        return None

    def _announce(self) -> None:
        # A doubted worker's running jobs still count, or the engine would leave other workers idle for them.
        members = self.members.values()
        self.capacity = sum(each.slots if each.standing == "admitted" else each.busy for each in members)
        self._changed.set()
        self._changed.clear()
