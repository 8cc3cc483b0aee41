"""What a night keeps of a slot's run."""

from nightloop.engine.conversation import Exchange
from nightloop.engine.state import RunState
from nightloop.night.events import Outcome


def outcome_of(state: RunState) -> Outcome:
    winner = state.winner if state.promoted else None
    return Outcome(
        status=state.ended.status if state.ended else "interrupted",
        detail=state.ended.detail if state.ended else "",
        final=state.finished,
        stop_reason=state.concluded.stop_reason if state.concluded else None,
        promoted=winner is not None,
        gain=state.decision(state.confirmations[-1]).mean if winner else None,
        won_by_model=winner is not None and winner.proposal.origin == "model",
        fell_back=any(map(_fell_back, state.conversation.exchanges)),
        spent_usd=round(state.conversation.committed_usd, 8),
        cells=state.cells,
    )


def _fell_back(exchange: Exchange) -> bool:
    """Whether the provider whose turn it was gave way to another, or to nobody."""
    if exchange.unanswered and exchange.unanswered.cause == "provider_unavailable":
        return True
    asked = {call.started.provider for call in exchange.calls}
    return len(asked | {exchange.question.seat} - {None}) > 1
