"""Trying each worker before it gets a cell, and settling the environment that all of them must have."""

import asyncio
import platform
from collections import Counter
from collections.abc import Callable

from nightloop.errors import NightloopError
from nightloop.workers.cluster import remote
from nightloop.workers.cluster.member import Member
from nightloop.workers.cluster.mounting import Mounting
from nightloop.workers.cluster.roster import Roster
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.pool import Environment, ImageSpec

RETRY_SECONDS = 300.0


class Admission:
    def __init__(
        self, roster: Roster, token: str, spec: ImageSpec, sandbox: str, on_note: Callable[[str], None]
    ) -> None:
        self.environment: Environment | None = None
        self.refusals: list[str] = []
        self.first_offers: dict[Member, Environment] = {}
        """The environments of the workers that are waiting for `settle`."""
        self._roster = roster
        self._token = token
        self._spec = spec
        self._sandbox = sandbox
        self._on_note = on_note
        self._own_image = Recipe.of(spec).id
        self._mounting = Mounting(spec.mount) if spec.mount else None
        self._settled = asyncio.Event()
        self._trials: set[asyncio.Task[None]] = set()

    def start_due_trials(self) -> None:
        for member in self._roster.members.values():
            if member.standing == "due for trial":
                member.standing = "on trial"
                self._trials.add(trial := asyncio.create_task(self._try(member)))
                trial.add_done_callback(self._trials.discard)

    def settle(self) -> None:
        """Prefer the coordinator's own image, then isolation, then what most workers have."""
        counts = Counter(self.first_offers.values())
        self.environment = max(
            counts, key=lambda each: (each.image == self._own_image, each.isolated, counts[each])
        )
        self._sandbox = self.environment.sandbox
        self._settled.set()

    async def _try(self, member: Member) -> None:
        try:
            member.offer = await self._matching_offer(member)
        except NightloopError as error:
            if not member.gone.done():
                await self._refuse(member, str(error))
        else:
            member.standing = "admitted"
            self._roster.recount()

    async def _matching_offer(self, member: Member) -> remote.Offer:
        member.host = str(await member.call(platform.node))
        if (theirs := await member.call(remote.version)) != remote.version():
            raise NightloopError(f"it has nightloop {theirs}, and this run has {remote.version()}")
        if self._mounting:
            await self._mounting.deliver(member)
        offer = await self._join(member)
        if self.environment is None:
            self.first_offers[member] = offer.environment
            await self._settled.wait()
        if offer.environment.sandbox != self._sandbox:  # `auto` chose another there
            offer = await self._join(member)
        if self.environment and offer.environment != self.environment:
            raise NightloopError(
                f"its worker image is {offer.environment.image}, and this run's is {self.environment.image}; "
                "give it the same Python build, C library and package versions"
            )
        return offer

    async def _join(self, member: Member) -> remote.Offer:
        return await member.task(remote.join, self._token, self._spec, self._sandbox)

    async def _refuse(self, member: Member, reason: str) -> None:
        member.standing, member.offer = "refused", None
        self._roster.recount()
        if (refusal := f"Refused {member.name}: {reason.rstrip('.')}.") not in self.refusals:
            self.refusals.append(refusal)
            self._on_note(refusal)
        await asyncio.sleep(RETRY_SECONDS)
        member.standing = "due for trial"
