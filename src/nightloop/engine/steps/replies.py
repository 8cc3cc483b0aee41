"""Turning models' replies into candidates, and sending failed candidates back to their authors."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from nightloop.engine.lab.submission import submitted
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps import intake
from nightloop.engine.steps.asking import Addressee, ask
from nightloop.models.guard import PromptRefused
from nightloop.models.roles import PROPOSING, REPAIR, REVISION, Task
from nightloop.search import prompts
from nightloop.search.briefing import Briefing
from nightloop.search.proposal import BadProposal, Proposal
from nightloop.search.replies import parse_proposal
from nightloop.store.events import CallEnded, Proposed

MAX_REPAIRS = 3
MAX_REVISIONS = 1


def read_replies(run: Run) -> None:
    for exchange in run.state.conversation.open(*PROPOSING):
        if exchange.answer:
            _read(run, exchange, exchange.answer)


def send_back_failures(run: Run) -> None:
    """A failed smoke run is repaired and a blocked finalist revised, each a bounded number of times."""
    for candidate in list(run.state.candidates.values()):
        proposal = candidate.proposal
        is_ours = proposal.origin in ("model", "leader") and proposal.provider in run.frozen.models
        if not is_ours or not candidate.verdict or run.state.winner:
            continue
        if candidate.failed_smoke and proposal.repairs < MAX_REPAIRS:
            _send_back(run, candidate, REPAIR)
        elif candidate.objection and proposal.revisions < MAX_REVISIONS:
            _send_back(run, candidate, REVISION)


def failures_by_iteration(run: Run, generations: Sequence[Exchange]) -> list[str]:
    """For each iteration, why it gave no usable reply; empty if it gave one or was cut off."""
    refusals = {one.proposal.question: one.proposal.refused for one in run.state.candidates.values()}

    def failure(exchange: Exchange) -> str:
        if exchange.unanswered:
            return "" if exchange.unanswered.cause == "lost" else exchange.unanswered.detail
        refused = refusals.get(exchange.question.id)
        return refused.reason if refused and refused.status == "invalid" else ""

    iterations = groupby(generations, key=lambda exchange: exchange.question.iteration)
    reasons = ([failure(exchange) for exchange in exchanges] for _, exchanges in iterations)
    return [each[0] if all(each) else "" for each in reasons]


def _send_back(run: Run, candidate: Candidate, task: Task) -> None:
    if run.state.conversation.find(task, candidate.name):
        return
    solver, scrub = run.solvers.get(candidate.solver), run.setup.guard.scrub

    def write(briefing: Briefing) -> str:
        if candidate.objection:
            gains = candidate.mean_gain_by_target()
            return prompts.revision_prompt(briefing, solver, scrub(candidate.objection), gains)
        cell = candidate.cells[0]
        error = f"{cell.failure}: {cell.detail}\n{run.folder.blobs.text(cell.log)[-2000:]}"
        return prompts.repair_prompt(briefing, solver, scrub(error))

    proposal = candidate.proposal
    lineage = {"parents": (candidate.solver,), "island": proposal.island, "iteration": proposal.iteration}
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
        last_fault = exchange.lab_ended.detail if exchange.lab_ended else ""
        return intake.refuse(run, proposal, last_fault or f"{error.kind}: {error}")
    proposal = proposal.model_copy(update={"idea": offered.idea, "kind": offered.kind})
    if not run.setup.guard.may_show(offered.solver):
        return intake.refuse(run, proposal, "its code names a concealed target, a secret or a local path")
    return intake.admit(run, proposal, offered.solver)


def _parsed(run: Run, exchange: Exchange, answer: CallEnded) -> Proposal:
    reply, parent = run.folder.blobs.text(answer.reply), run.solvers.get(exchange.question.parents[0])
    return parse_proposal(reply, parent, repository=run.setup.problem.is_repository)
