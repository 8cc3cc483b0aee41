"""Saying how each candidate has done in the race, and claiming no more than its cells show."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cmp_to_key

from nightloop.engine.records.table import HuntTable
from nightloop.engine.state.race_table import Candidate, RaceTable
from nightloop.search.memory import MAX_COUNTERS, Attempt
from nightloop.stats.gain import finite
from nightloop.stats.intervals import interval
from nightloop.store.events import Frozen

FEWEST_TO_TELL = 3
"""Two gains can agree by chance, and then their interval is far too narrow."""


def attempt_of(candidate: Candidate, race: RaceTable, frozen: Frozen, scrub: Callable[[str], str]) -> Attempt:
    proposal, gains = candidate.proposal, candidate.gains
    standing = race.standings(closed=False).get(candidate.name)
    wants_cells = standing is not None and standing.wanted > len(gains)
    attempt = Attempt(
        solver=candidate.solver,
        label=f"{frozen.run_id}/{candidate.name}",
        provider=proposal.provider,
        kind=scrub(proposal.kind),
        idea=scrub(proposal.idea),
        parents=proposal.parents,
        champion=frozen.champion,
        outcome=scrub(_outcome(candidate)),
        failed=candidate.failed_cell is not None,
        gain=candidate.mean_gain,
        gains=candidate.mean_gain_by_target(),
        cells=len(gains),
        island=proposal.island,
        lesson=candidate.lesson,
        blocked=candidate.objection is not None,
        interval=interval(gains) if len(gains) > 1 else None,
        margins={target: _margin(each) for target, each in candidate.gains_by_target().items()},
        counter_ratios={scrub(name): ratio for name, ratio in _counter_ratios(candidate, race).items()},
        racing=wants_cells and not candidate.is_finalist and not candidate.failed_cell,
        iteration=proposal.iteration if proposal.origin == "model" else None,
    )
    if isinstance(race, HuntTable):  # A best value is a fact, and has no interval.
        is_out = candidate.failed_cell or candidate.objection
        outcome = attempt.outcome if is_out else scrub(race.outcome(candidate))
        return attempt.replace(outcome=outcome, interval=None, margins={})
    return attempt


def ranking(race: RaceTable) -> tuple[str, ...]:
    """The solvers that are ahead, best first. As in the race, two are compared on the positions both ran."""

    def behind(one: Candidate, other: Candidate) -> int:
        shared = min(len(one.gains), len(other.gains))
        own, rival = (sum(finite(each.racing_gains)[:shared]) for each in (one, other))
        return (own < rival) - (own > rival)

    live = [one for one in race.candidates.values() if one.is_entrant and not one.verdict]
    ahead = sorted((one for one in live if (one.mean_gain or 0) > 0), key=lambda one: -len(one.gains))
    screened = [one for one in ahead if len(one.gains) >= race.rule.screen]
    return tuple(one.solver for one in sorted(screened, key=cmp_to_key(behind)))


def _outcome(candidate: Candidate) -> str:
    """Whatever happened to a finalist after its review is left out."""
    if cell := candidate.failed_cell:
        return f"{cell.failure} on {cell.draw.label}: {cell.detail[-300:]}"
    if candidate.objection:
        return f"blocked: {candidate.objection}"
    if candidate.is_finalist:
        return "led the race"
    if len(candidate.gains) < FEWEST_TO_TELL:
        return "too few pairs to tell" if candidate.gains else "waiting for its first result"
    if not any(candidate.gains):
        return "tied with the champion in every pair"
    low, high = interval(candidate.gains)
    if low <= 0 <= high:
        return "cannot be told apart from the champion"
    return "ahead of the champion" if low > 0 else "behind the champion"


def _margin(gains: Sequence[float]) -> float | None:
    low, high = interval(gains)
    return (high - low) / 2 if len(gains) > 1 else None


def _counter_ratios(candidate: Candidate, race: RaceTable) -> dict[str, float]:
    own: dict[str, float] = defaultdict(float)
    champions: dict[str, float] = defaultdict(float)
    for position, cell in sorted(candidate.cells.items()):
        reference = race.champion_cell(position, cell.host_class)
        for name, value in cell.counters.items():
            if reference and name in reference.counters:
                own[name] += value
                champions[name] += reference.counters[name]
    ratios = [(name, own[name] / total) for name, total in champions.items() if total > 0]
    return dict([(name, ratio) for name, ratio in ratios if math.isfinite(ratio)][:MAX_COUNTERS])
