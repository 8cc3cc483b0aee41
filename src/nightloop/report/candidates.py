"""A run's candidates as a whole: how far they got, where they came from and which one matters most."""

import re
from collections import defaultdict
from dataclasses import dataclass

from nightloop.engine.results.evaluation import measured
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.search.diffs import diff
from nightloop.store.blobs import Blobs
from nightloop.store.measurements import CellRecord

STAGES = (
    "Proposed",
    "Valid and new",
    "Ran",
    "Past the screen",
    "Replicated",
    "Finalist",
    "Confirmed",
    "Promoted",
)


@dataclass(frozen=True)
class Descendant:
    candidate: Candidate
    parent: Candidate | None
    depth: int


def funnel(state: RunState) -> dict[str, int]:
    """How many candidates got at least as far as each stage."""
    furthest = [_furthest_stage(state, candidate) for candidate in state.candidates.values()]
    return {stage: sum(got >= index for got in furthest) for index, stage in enumerate(STAGES)}


def featured(state: RunState) -> Candidate | None:
    """The candidate to show in detail: the last finalist, or else the best of those that raced longest."""
    if state.confirmations:
        return state.candidates[state.confirmations[-1].opened.candidate]
    if state.winner:
        return state.winner
    raced = [one for one in state.candidates.values() if one.gains]
    return max(raced, key=lambda one: (not one.failed_cell, len(one.gains), one.mean_gain), default=None)


def lineage(state: RunState) -> list[Descendant]:
    """Every candidate, each followed by those that were made from it."""
    children: dict[str | None, list[Candidate]] = defaultdict(list)
    for candidate in state.candidates.values():
        parent = parent_of(state, candidate)
        children[parent.name if parent else None].append(candidate)
    ordered, waiting = [], [Descendant(root, None, 0) for root in reversed(children[None])]
    while waiting:
        ordered.append(latest := waiting.pop())
        offspring = reversed(children[latest.candidate.name])
        waiting += [Descendant(child, latest.candidate, latest.depth + 1) for child in offspring]
    return ordered


def parent_of(state: RunState, candidate: Candidate) -> Candidate | None:
    """The earlier candidate of this run that it mends or builds on."""
    proposal = candidate.proposal
    if proposal.replaces in state.candidates:
        return state.candidates[proposal.replaces or ""]
    for earlier in state.candidates.values():
        if earlier is candidate:
            break
        if earlier.proposal.solver in set(proposal.parents) - {state.frozen.champion}:
            return earlier
    return None


def diff_against(blobs: Blobs, solver: str | None, candidate: Candidate) -> str:
    if solver is None or candidate.proposal.solver is None:
        return ""
    changes = diff(blobs.solver(solver), blobs.solver(candidate.solver))
    return re.sub("\r\n?", "\n", changes)  # Python ends a comment at a lone carriage return too


def cells_of(state: RunState, candidate: Candidate) -> list[CellRecord]:
    """The candidate's cells from the race, followed by those that it ran as a finalist."""
    own = [each for each in state.confirmations if each.opened.candidate == candidate.name]
    pairs = [*candidate.siblings, *(pair for each in own for pair in each.finished.values())]
    return [*candidate.cells.values(), *(pair.candidate for pair in pairs)]


def cells_of_champion(state: RunState) -> list[CellRecord]:
    """The champion's cells on the development targets."""
    raced = [cell for by_class in state.race.champion_cells.values() for cell in by_class.values()]
    return raced + [each.cell for each in measured(state, "evaluation")]


def _furthest_stage(state: RunState, candidate: Candidate) -> int:
    rule, status = state.race.rule, state.status_of(candidate)
    reached = (
        True,
        candidate.is_entrant,
        bool(candidate.cells) and not candidate.failed_smoke,
        len(candidate.gains) > rule.screen,
        len(candidate.gains) >= rule.full,
        candidate.is_finalist or candidate.proposal.origin == "carried",
        status == "confirmed",
        status == "promoted",
    )
    return max(index for index, passed in enumerate(reached) if passed)
