"""When to ask for more candidates, and when to stop asking."""

import math
from itertools import takewhile

from nightloop.engine.run import Run
from nightloop.engine.steps import authors, tuning
from nightloop.store.events import ProposingEnded

CELLS_IN_HAND = 2
"""Per worker, so that nobody waits between a reply's arrival and its first cell."""

PROFILE_SECONDS = 300.0
PROFILE_SHARE = 0.1
"""The longest that the first prompt waits for a profile, and that as a share of the time to propose."""


def advance(run: Run) -> None:
    state = run.state
    authors.read_replies(run)
    authors.send_back_failures(run)
    if state.proposing_ended or state.conversation.open("generation") or state.confirming or state.winner:
        return
    if ending := _reason_to_end(run):
        run.record(ending)
    elif _workers_need_more(run) and not _awaits_profile(run):
        ending = _propose(run)
        if ending:
            run.record(ending)


def _propose(run: Run) -> ProposingEnded | None:
    if not run.frozen.authors:
        if tuning.knows_the_leader(run) and not tuning.propose(run):
            return ProposingEnded(
                reason="nothing_to_tune", detail="The leader has no untried `# tune:` constants."
            )
        return None
    if run.settings.tuner and tuning.count(run) < run.state.iterations and tuning.knows_the_leader(run):
        tuning.propose(run)
    return authors.start_iteration(run)


def _workers_need_more(run: Run) -> bool:
    """Ask early enough to keep the workers busy, and late enough to have results to show."""
    while_waiting = min(run.clock.reply_seconds() / run.clock.cell_seconds(), run.state.race.rule.full)
    return run.state.race.backlog(closed=False) <= run.pool.capacity() * (CELLS_IN_HAND + while_waiting)


def _awaits_profile(run: Run) -> bool:
    """The race needs these cells anyway, and the first prompt is better for them."""
    state, workers = run.state, max(run.pool.capacity(), 1)
    if not run.frozen.authors or state.iterations or run.past_champion_cells:
        return False
    unknown = sum(position not in state.race.champion_cells for position in range(len(run.frozen.targets)))
    wait = math.ceil(unknown / workers) * run.clock.cell_seconds()
    return 0 < wait <= min(
        PROFILE_SECONDS, PROFILE_SHARE * run.clock.left_to_propose(workers)
    ) and run.clock.fits(1)


def _reason_to_end(run: Run) -> ProposingEnded | None:
    state, settings = run.state, run.settings
    generations = [
        each
        for each in state.conversation.about("generation")
        if each.question.id >= state.conversation.forgiven
    ]
    latest = generations[-len(run.frozen.authors) :]
    missed = [each.unanswered for each in latest if each.unanswered and each.unanswered.cause != "lost"]
    if latest and len(missed) == len(latest):
        return ProposingEnded(
            reason=missed[0].cause, detail="; ".join(dict.fromkeys(one.detail for one in missed))
        )
    barren = list(takewhile(bool, reversed(authors.failures_by_iteration(run, generations))))
    if 0 < settings.max_generation_failures <= len(barren):
        return ProposingEnded(reason="generation_failures", detail=barren[0])
    if (state.iterations if run.frozen.authors else tuning.count(run)) >= (settings.iters or 0):
        return ProposingEnded(reason="iters")
    if run.clock.left_to_propose(run.pool.capacity()) <= run.clock.reply_seconds():
        return ProposingEnded(reason="deadline")
    if 0 < settings.plateau <= _candidates_since_best(run):
        return ProposingEnded(reason="plateau")
    return None


def _candidates_since_best(run: Run) -> int:
    measured = [one for one in run.state.candidates.values() if one.gains or one.verdict]
    gains = [0.0, *(one.mean_gain or 0.0 for one in measured)]
    return len(measured) - gains.index(max(gains))
