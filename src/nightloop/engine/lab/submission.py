"""Turning the draft of a conversation in the lab into a proposal."""

from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange
from nightloop.search.memory import OTHER_KIND
from nightloop.search.proposal import BadProposal, Proposal
from nightloop.search.replies.parsing import NO_IDEA, check_proposal


def submitted(run: Run, exchange: Exchange) -> Proposal:
    """The draft as it stands, with the last idea that its author stated. Raises `BadProposal`."""
    stated = [(turn.taken.idea, turn.taken.kind) for turn in exchange.turns if turn.taken.idea]
    idea, kind = stated[-1] if stated else (NO_IDEA, OTHER_KIND)
    solver = run.experiments.bench().solver_in(run.solvers.get(exchange.draft))
    proposal, parent = Proposal(idea, kind, solver), run.solvers.get(exchange.question.parents[0])
    check_proposal(proposal, parent, repository=run.setup.problem.is_repository)
    if not run.setup.guard.may_show(solver):
        raise BadProposal("out_of_scope", "The code may not name an instance, a secret or a local path.")
    return proposal
