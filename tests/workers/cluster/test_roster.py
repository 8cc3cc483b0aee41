"""Sharing out a host's cores."""

import asyncio

from nightloop.workers.cluster.member import Member
from nightloop.workers.cluster.remote import Offer
from nightloop.workers.cluster.roster import Roster
from nightloop.workers.pool import Environment


def roster_of(*workers):
    roster = Roster()
    for number, (host, threads, cores) in enumerate(workers):
        offer = Offer(Environment("process", "image", isolated=False), "class", frozenset(cores))
        roster.members[str(number)] = Member(None, str(number), threads, host, "admitted", offer)
    roster.recount()
    return roster


def test_a_host_runs_no_more_cells_than_it_has_cores():
    async def slots():
        roster = roster_of(
            ("a", 2, {0, 1, 2}), ("a", 2, {0, 1, 2}), ("a", 2, {0, 1, 2}), ("a", 8, {3}), ("b", 1, {0})
        )
        return [member.slots for member in roster.members.values()], roster.capacity

    assert asyncio.run(slots()) == ([2, 1, 0, 1, 1], 5)


def test_after_a_fault_a_host_gets_no_new_job_and_its_running_ones_still_count():
    async def check():
        roster = roster_of(("broken", 1, {0}), ("broken", 1, {1}), ("sound", 1, {0}))
        async with roster.slot(None) as first:
            roster.doubt(first.host)
            assert (first.host, roster.capacity) == ("broken", 2)
            async with roster.slot(None) as second:
                assert second.host == "sound"
        assert roster.capacity == 1

    asyncio.run(check())
