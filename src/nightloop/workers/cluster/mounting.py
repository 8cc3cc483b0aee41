"""Sending a large repository's shared folder to each host that lacks it."""

import asyncio
from collections import defaultdict

from nightloop.problem.repository import mounts
from nightloop.workers.cluster.member import Member


class Mounting:
    """A host keeps the folder in its cache, so later runs send nothing. Nor does a host that shares ours."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._one_at_a_time: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def deliver(self, member: Member) -> None:
        async with self._one_at_a_time[member.host]:
            if await member.task(mounts.is_there, self._name):
                return
            draft, batches = mounts.new_draft(), mounts.batches(self._name)
            while (batch := await asyncio.to_thread(next, batches, None)) is not None:
                await member.call(_receive, draft, batch)
            await member.task(mounts.finish, draft, self._name)


async def _receive(draft: str, batch: list[mounts.Piece]) -> None:
    await asyncio.to_thread(mounts.append, draft, batch)
