"""Turning models' replies into candidates, and sending failed candidates back to their authors."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from nightloop.engine.lab.submission import submitted
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps import intake
from nightloop.engine.steps.proposing.asking import Addressee, ask
from nightloop.models.guard import PromptRefused
from nightloop.models.roles import PROPOSING, REPAIR, REVISION, Task
from nightloop.search import prompts
from nightloop.search.briefing import Briefing
from nightloop.search.proposal import BadProposal, Fault, Proposal
from nightloop.search.replies import parse_proposal, parse_prose
from nightloop.store.events import CallEnded, Proposed

MAX_REPAIRS = 3
MAX_REVISIONS = 1
# An author can mend these once it is told of them. A reply with no code holds nothing to mend.
_SLIPS: tuple[Fault, ...] = (
    "truncated",
    "no_path",
    "edit_malformed",
    "edit_not_found",
    "edit_ambiguous",
    "outside_block",
    "syntax",
    "no_solve",
)


def read_replies(run: Run) -> None:
    for exchange in run.state.conversation.open(*PROPOSING):
        if exchange.answer:
            _read(run, exchange, exchange.answer)


def send_back_failures(run: Run) -> None:
    """A slip or a failed smoke run is repaired, and a blocked finalist revised, a few times at most."""
    for candidate in list(run.state.candidates.values()):
        proposal = candidate.proposal
        is_ours = proposal.origin in ("model", "leader") and proposal.provider in run.frozen.models
        if not is_ours or not candidate.verdict or run.state.winner:
            continue
        if (candidate.failed_smoke or _slipped(run, proposal)) and proposal.repairs < MAX_REPAIRS:
            _send_back(run, candidate, REPAIR)
        elif candidate.objection and proposal.revisions < MAX_REVISIONS:
            _send_back(run, candidate, REVISION)


def failures_by_iteration(run: Run, generations: Sequence[Exchange]) -> list[str]:
    """For each iteration, why it gave no usable reply; empty if it gave one or was cut off."""
    proposals = [one.proposal for one in run.state.candidates.values()]
    by_question = {proposal.question: proposal for proposal in proposals}
    repairs = {proposal.replaces: proposal for proposal in proposals}

    def failure(exchange: Exchange) -> str:
        if exchange.unanswered:
            return "" if exchange.unanswered.cause == "lost" else exchange.unanswered.detail
        proposal = by_question.get(exchange.question.id)
        while proposal and proposal.refused and proposal.candidate in repairs:
            proposal = repairs[proposal.candidate]
        refused = proposal.refused if proposal else None
        return refused.reason if refused and refused.status == "invalid" else ""

    iterations = groupby(generations, key=lambda exchange: exchange.question.iteration)
    reasons = ([failure(exchange) for exchange in exchanges] for _, exchanges in iterations)
    return [each[0] if all(each) else "" for each in reasons]


def _slipped(run: Run, proposal: Proposed) -> str:
    """Returns the reply's hash if it was refused for a slip. An author in the lab was told already."""
    if not proposal.refused or proposal.question is None:
        return ""
    exchange = run.state.conversation.exchanges[proposal.question]
    if exchange.in_lab or not exchange.answer or exchange.answer.failure:
        return ""
    is_slip = proposal.refused.reason.partition(":")[0] in _SLIPS
    return (exchange.answer.reply or "") if is_slip else ""


def _send_back(run: Run, candidate: Candidate, task: Task) -> None:
    if run.state.conversation.find(task, candidate.name):
        return
    proposal = candidate.proposal
    parent = proposal.solver or proposal.parents[0]
    solver, scrub = run.solvers.get(parent), run.setup.guard.scrub

    def write(briefing: Briefing) -> str:
        if candidate.objection:
            gains = candidate.mean_gain_by_target()
            return prompts.revision_prompt(briefing, solver, scrub(candidate.objection), gains)
        if proposal.refused:
            reply = "" if proposal.solver else parse_prose(run.folder.blobs.text(_slipped(run, proposal)))
            return prompts.repair_prompt(briefing, solver, scrub(proposal.refused.reason), scrub(reply))
        cell = candidate.cells[0]
        error = f"{cell.failure}: {cell.detail}\n{run.folder.blobs.text(cell.log)[-2000:]}"
        return prompts.repair_prompt(briefing, solver, scrub(error))

    lineage = {"parents": (parent,), "island": proposal.island, "iteration": proposal.iteration}
    with suppress(PromptRefused):  # the next iteration meets the same refusal, and reports it
        ask(run, task, [Addressee(proposal.provider)], write, subject=candidate.name, **lineage)


def _read(run: Run, exchange: Exchange, answer: CallEnded) -> None:
    question = exchange.question
    earlier = run.state.candidates[question.subject].proposal if question.subject else None
    proposal = Proposed(
        candidate=intake.next_name(run),
        origin="model",
        provider=exchange.provider,
        idea="",
        parents=question.parents,
        family=run.frozen.models[exchange.provider].family,
        island=question.island,
        iteration=question.iteration,
        question=question.id,
        replaces=question.subject,
        repairs=(earlier.repairs if earlier else 0) + (exchange.task is REPAIR),
        revisions=(earlier.revisions if earlier else 0) + (exchange.task is REVISION),
    )
    if answer.failure and len(exchange.turns) <= 1:
        return intake.refuse(run, proposal, f"{answer.failure}: {answer.detail}")
    try:
        offered = submitted(run, exchange) if exchange.in_lab else _parsed(run, exchange, answer)
    except BadProposal as error:
        draft = None if exchange.in_lab else error.draft
        if draft and error.kind == "syntax" and run.setup.guard.may_show(draft.solver):
            # Intake refuses it too, but keeps the code, so that a repair can edit it.
            stated = proposal.model_copy(update={"idea": draft.idea, "kind": draft.kind})
            return intake.admit(run, stated, draft.solver)
        last_fault = exchange.lab_ended.detail if exchange.lab_ended else ""
        return intake.refuse(run, proposal, last_fault or f"{error.kind}: {error}")
    proposal = proposal.model_copy(update={"idea": offered.idea, "kind": offered.kind})
    if not run.setup.guard.may_show(offered.solver):
        return intake.refuse(run, proposal, "its code names a concealed target, a secret or a local path")
    return intake.admit(run, proposal, offered.solver)


def _parsed(run: Run, exchange: Exchange, answer: CallEnded) -> Proposal:
    reply, parent = run.folder.blobs.text(answer.reply), run.solvers.get(exchange.question.parents[0])
    return parse_proposal(reply, parent, shape=run.setup.problem.shape)
