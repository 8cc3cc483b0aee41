"""When to send the next prompt: late enough to have results to show, early enough to keep workers busy."""

import math
from collections.abc import Iterable

from nightloop.engine.run import Run
from nightloop.engine.state.race_table import Candidate
from nightloop.search.lines import is_line

CELLS_IN_HAND = 2
"""More candidates are asked for when only this many cells per worker are left to run."""

BLIND_SHARE = 0.25
"""At most this share of a run's iterations wait for their first results at one time."""

PROFILE_SECONDS = 300.0
PROFILE_SHARE = 0.1
"""The first prompt waits for a profile at most this long, or this share of the time to propose."""

CHALLENGER_SECONDS = 600.0
CHALLENGER_SHARE = 0.25
"""The first prompt waits for the challengers at most this long, or this share of the time to propose."""


def is_time_to_propose(run: Run) -> bool:
    if not _workers_need_more(run):
        return False
    if not run.frozen.authors or not run.clock.fits(1):
        return True
    if run.state.iterations:
        return not _awaits_results(run)
    return not _awaits_profile(run) and not _awaits_challengers(run)


def leader_is_known(run: Run) -> bool:
    """Whether the challengers and the user's files have had their first cells."""
    return all(one.verdict or len(one.gains) >= run.state.race.rule.screen for one in _challengers(run))


def _workers_need_more(run: Run) -> bool:
    return run.state.race.backlog(closed=False) <= run.jobs.workers() * (
        CELLS_IN_HAND + _cells_per_reply(run)
    )


def _awaits_profile(run: Run) -> bool:
    """Whether to wait for the champion's first cells. They improve the prompt, and the race needs them."""
    if run.past.champion_cells:
        return False
    measured = run.state.race.champion_cells
    unknown = sum(position not in measured for position in range(len(run.frozen.targets)))
    # An imported task's `seconds` is a generous timeout, and its first result holds advice for the author.
    longest = math.inf if run.frozen.imported else PROFILE_SECONDS
    return 0 < _seconds_for(run, unknown) <= min(longest, PROFILE_SHARE * _seconds_left(run))


def _awaits_challengers(run: Run) -> bool:
    """Whether to wait until the race has tried the challengers on each target, or has set them aside."""
    rule = run.state.race.rule
    positions = max(rule.targets, rule.screen)
    cells = sum(positions - len(one.gains) for one in _short_of(run, _challengers(run), positions))
    return 0 < _seconds_for(run, cells) <= min(CHALLENGER_SECONDS, CHALLENGER_SHARE * _seconds_left(run))


def _awaits_results(run: Run) -> bool:
    """Whether so many candidates have no first results yet that the next prompt should wait for them."""
    screen = run.state.race.rule.screen
    written = (one for one in run.state.candidates.values() if one.proposal.origin == "model")
    unscreened = _short_of(run, written, screen)
    needs_parent = any(is_line(one.proposal.island) for one in unscreened)  # A new line has no other.
    if not needs_parent and len({one.proposal.iteration for one in unscreened}) < _most_blind_iterations(run):
        return False
    # A candidate's first cell runs alone. A prompt without results is better than none before the deadline.
    wait = run.clock.cell_seconds() + _seconds_for(run, sum(screen - len(one.gains) for one in unscreened))
    return wait + run.clock.reply_seconds() < _seconds_left(run)


def _most_blind_iterations(run: Run) -> int:
    """As many as it takes to give every worker cells until the next reply comes, within BLIND_SHARE."""
    cells_each = len(run.frozen.authors) * run.state.race.rule.full
    needed = math.ceil(run.jobs.workers() * (1 + _cells_per_reply(run)) / cells_each)
    return max(1, min(needed, int(BLIND_SHARE * (run.settings.iters or 0))))


def _short_of(run: Run, candidates: Iterable[Candidate], positions: int) -> list[Candidate]:
    """Only a candidate that the race wants more cells for counts, so no wait can last for ever."""
    standings = run.state.race.standings(closed=False)
    racing = (one for one in candidates if one.name in standings)
    return [one for one in racing if len(one.gains) < min(positions, standings[one.name].wanted)]


def _challengers(run: Run) -> list[Candidate]:
    return list(run.state.candidates.values())[: len(run.frozen.entrants)]


def _cells_per_reply(run: Run) -> float:
    return min(run.clock.reply_seconds() / run.clock.cell_seconds(), run.state.race.rule.full)


def _seconds_for(run: Run, cells: int) -> float:
    return math.ceil(cells / max(run.jobs.workers(), 1)) * run.clock.cell_seconds()


def _seconds_left(run: Run) -> float:
    return run.clock.left_to_propose(max(run.jobs.workers(), 1))
