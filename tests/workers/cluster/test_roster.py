"""Sharing out a host's cores."""

import asyncio

import pytest

from nightloop.problem.cell_size import CellSize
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


@pytest.mark.parametrize(
    ("size", "expected"), [(CellSize(3), [2, 0, 2]), (CellSize(1, 1), [2, 1, 2]), (CellSize(2, 2), [1, 0, 1])]
)
def test_workers_on_one_host_share_out_its_cores_and_gpus_in_whole_cells(size, expected):
    async def slots():
        roster, environment = Roster(), Environment("process", "image", isolated=False)
        offer = Offer(environment, "class", frozenset(range(8)), frozenset("xyz"), size)
        for number, host in enumerate("aab"):
            roster.members[str(number)] = Member(None, str(number), 2, host, "admitted", offer)
        roster.recount()
        return [member.slots for member in roster.members.values()]

    assert asyncio.run(slots()) == expected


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
