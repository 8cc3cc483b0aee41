"""What a person has to put right, even after a run that did its work."""

from collections.abc import Iterator

from nightloop.engine.state.run_state import RunState
from nightloop.search.quoting import one_line
from nightloop.store.events.rechecks import Retest

# These failures do not go away by themselves.
_LASTING = {
    "login": "could not log in",
    "quota": "is out of quota",
    "unknown_model": "does not know its model",
}


def attention(state: RunState) -> list[str]:
    return [
        *_doubts(state),
        *state.frozen.left_out,
        *_dead_providers(state),
        *_outage(state),
        *_unreviewed(state),
        *_suspects(state),
        *_out_of_alpha(state),
    ]


def doubt(retest: Retest) -> str:
    """Say what a recheck holds against the champion."""
    tally, champion = retest.tally, f"The champion {retest.champion[:12]}"
    pairs = f"{tally.pairs} fresh pairs at {retest.seconds:g} s"
    if retest.is_refuted:
        return f"{champion} is refuted: {tally.mean:+.3%} on its predecessor over {pairs}."
    if retest.failed:
        trouble = f"failed ({retest.failure}) in {retest.failed}"
    else:
        trouble = f"found nothing in {retest.unanswered}"
    return f"{champion} {trouble} of {pairs}, where its predecessor answered."


def doubt_with_remedy(problem: str, retest: Retest) -> str:
    """The command names the predecessor, so that running it twice cannot undo a second promotion."""
    return f"{doubt(retest)} To roll it back: loop rollback --problem {problem} --to {retest.earlier_number}"


def _doubts(state: RunState) -> list[str]:
    if state.promoted or state.successor:
        return []
    return [doubt_with_remedy(state.frozen.problem, retest) for retest in state.rechecks.known.doubts]


def _dead_providers(state: RunState) -> Iterator[str]:
    ended = (call for call in state.conversation.calls if call.failure != "cancelled")
    latest = {call.started.provider: call.ended for call in ended if call.ended}
    for provider, call in latest.items():
        if trouble := _LASTING.get(call.failure or ""):
            yield f"{provider} {trouble}: {one_line(call.detail, 200).rstrip('.')}."


def _outage(state: RunState) -> Iterator[str]:
    """The status says this already if no provider ever answered."""
    ending = state.proposing_ended
    answered = any(call.ended and not call.failure for call in state.conversation.calls)
    if ending and ending.reason == "provider_unavailable" and answered:
        yield f"Proposing ended early: {one_line(ending.detail, 300).rstrip('.')}."


def _unreviewed(state: RunState) -> Iterator[str]:
    for one in state.candidates.values():
        if one.verdict and one.verdict.status == "blocked" and not one.objection:
            yield f"The finalist {one.name} got no review, so it could not be confirmed."


def suspect_targets(state: RunState) -> list[str]:
    return sorted({cell.draw.label for cell in state.all_cells() if cell.failure == "suspect"})


def _suspects(state: RunState) -> Iterator[str]:
    if targets := suspect_targets(state):
        yield f"Held as suspect, far beyond the record: a value on {', '.join(targets)}. Check the verifier."


def _out_of_alpha(state: RunState) -> Iterator[str]:
    if state.concluded and state.concluded.out_of_alpha:
        yield "Earlier tests spent more than --lifetime-alpha, so nothing can be confirmed. Raise it."
