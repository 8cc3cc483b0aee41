"""Turning the draft of a conversation in the lab into a proposal."""

from collections.abc import Sequence

from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange, LabTurn
from nightloop.search.memory import OTHER_KIND
from nightloop.search.proposal import BadProposal, Proposal
from nightloop.search.replies.parsing import NO_IDEA, check_proposal


def submitted(run: Run, exchange: Exchange) -> Proposal:
    """The draft as it stands, with the last idea that its author stated. Raises `BadProposal`.

    Once the lab has ended, nobody can mend a syntax error, so the last draft without one is taken.
    """
    try:
        return _after(run, exchange, exchange.turns)
    except BadProposal as error:
        if exchange.lab_ended and error.kind == "syntax":
            for count in reversed(range(1, len(exchange.turns))):
                try:
                    return _after(run, exchange, exchange.turns[:count])
                except BadProposal as earlier:
                    if earlier.kind != "syntax":
                        break
        raise


def _after(run: Run, exchange: Exchange, turns: Sequence[LabTurn]) -> Proposal:
    stated = [(turn.taken.idea, turn.taken.kind) for turn in turns if turn.taken.idea]
    idea, kind = stated[-1] if stated else (NO_IDEA, OTHER_KIND)
    solver = run.experiments.bench().solver_in(run.solvers.get(turns[-1].draft))
    proposal, parent = Proposal(idea, kind, solver), run.solvers.get(exchange.question.parents[0])
    check_proposal(proposal, parent, shape=run.setup.problem.shape)
    if not run.setup.guard.may_show(solver):
        raise BadProposal("out_of_scope", "The code may not name an instance, a secret or a local path.")
    return proposal
