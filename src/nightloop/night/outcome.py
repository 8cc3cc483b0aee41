"""What a night keeps of a slot's run."""

from nightloop.engine.results.attention import attention
from nightloop.engine.state.conversation import Exchange
from nightloop.engine.state.run_state import RunState
from nightloop.night.events import Outcome


def outcome_of(state: RunState) -> Outcome:
    outcome = Outcome(
        status=state.ended.status if state.ended else "interrupted",
        detail=state.ended.detail if state.ended else "",
        final=state.finished,
        stop_reason=state.concluded.stop_reason if state.concluded else None,
        fell_back=any(map(_fell_back, state.conversation.exchanges)),
        spent_usd=round(state.conversation.committed_usd, 8),
        cells=state.cells,
        attention=tuple(attention(state)),
    )
    if not (state.promoted and state.winner):
        return outcome
    if state.hunt:
        found = {"proposed_by": state.winner.proposal.provider, "proposed_in": state.frozen.run_id}
        return outcome.model_copy(update={"promoted": True, **found})
    confirmation = state.confirmations[-1]
    win = {
        "promoted": True,
        "gain": state.decision(confirmation).mean,
        "proposed_by": state.winner.proposal.provider,
        "proposed_in": confirmation.opened.carried_from or state.frozen.run_id,
    }
    return outcome.model_copy(update=win)


def _fell_back(exchange: Exchange) -> bool:
    """Whether the provider whose turn it was could not be used, so that another one answered or none did."""
    if exchange.unanswered and exchange.unanswered.cause == "provider_unavailable":
        return True
    involved = {exchange.question.preferred, *(call.started.provider for call in exchange.calls)}
    return len(involved - {None}) > 1
