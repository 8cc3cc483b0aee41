"""Choosing the solver that `try` compares a draft with."""

from nightloop.engine.state.conversation import Exchange
from nightloop.engine.state.run_state import RunState
from nightloop.models.roles import GENERATION, POSTMORTEM, REPAIR, REVISION


def yardstick(state: RunState, exchange: Exchange) -> tuple[str, str]:
    """Return what to call that solver, and its hash.

    Only an author's draft starts as the solver to beat. A repairer's starts as one that failed, and a
    reviewer's as the finalist itself. A role that was asked a question measures what its asker would.
    """
    origin = state.conversation.origin(exchange)
    if origin.task in (GENERATION, REVISION):
        return "its parent", origin.question.parents[0]
    if origin.task in (REPAIR, POSTMORTEM) and origin.question.subject:
        first = state.candidates[origin.question.subject].proposal
        while first.origin == "model" and first.replaces:
            first = state.candidates[first.replaces].proposal
        if first.origin == "model":
            return "its parent", first.parents[0]
    return "the champion", state.frozen.champion
