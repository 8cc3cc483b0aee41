"""Candidates from models: asking for them, reading the replies, and sending failures back."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby

from nightloop.engine import guarding
from nightloop.engine.run import Run
from nightloop.engine.state import development
from nightloop.engine.state.conversation import PROPOSING, Exchange
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps import calls, intake
from nightloop.models.guard import PromptRefused
from nightloop.search import prompts
from nightloop.search.population import choose_parents
from nightloop.search.proposal import BadProposal
from nightloop.search.replies import parse_proposal
from nightloop.store.events import CallEnded, Proposed, ProposingEnded

MAX_REPAIRS = 3
MAX_REVISIONS = 1


def start_iteration(run: Run) -> ProposingEnded | None:
    """Ask every seat the same thing, or say why that cannot be done."""
    setup, champion, iteration = run.setup, run.frozen.champion, run.state.iterations

    @cache
    def sendable(solver: str) -> bool:
        return run.has_solver(solver) and guarding.is_sendable(setup, run.solver(solver))

    known = [each for each in development.possible_parents(run) if sendable(each.solver)]
    parents = choose_parents(known, champion, iteration)
    memory = development.memory(run)
    prompt = prompts.generation_prompt(
        development.briefing(setup, run.frozen.mission),
        [run.solver(parent) for parent in parents.solvers],
        development.profiles(run, parents.solvers[0]),
        memory.replace(near_misses=tuple(miss for miss in memory.near_misses if sendable(miss.solver))),
        champion,
        lambda solver: run.solver(solver if sendable(solver) else champion),
    )
    size = calls.prompt_bytes(prompt)
    needed = sum(
        run.wallet.worst_case(preferred, size) for preferred in run.frozen.authors
    ) + run.wallet.for_review(size)
    if not run.wallet.fits(needed):
        if run.state.conversation.any_in_flight:
            return None
        detail = (
            f"An iteration and a review can cost ${needed:.4g}, and ${max(run.wallet.left(), 0):.4g} is left."
        )
        return ProposingEnded(reason="budget", detail=detail)
    lineage = {"parents": parents.solvers, "island": parents.island, "iteration": iteration}
    try:
        calls.ask(run, "generation", run.frozen.authors, prompt, **lineage)
    except PromptRefused as error:
        return ProposingEnded(reason="prompt_refused", detail=str(error))
    return None


def read_replies(run: Run) -> None:
    for exchange in run.state.conversation.open(*PROPOSING):
        if exchange.answer:
            _read(run, exchange, exchange.answer)


def send_back_failures(run: Run) -> None:
    """A failed smoke run is repaired and a blocked finalist revised, each a bounded number of times."""
    for candidate in list(run.state.candidates.values()):
        proposal = candidate.proposal
        if proposal.origin != "model" or not candidate.verdict or run.state.winner:
            continue
        if candidate.failed_smoke and proposal.repairs < MAX_REPAIRS:
            _send_back(run, candidate, "repair")
        elif candidate.objection and proposal.revisions < MAX_REVISIONS:
            _send_back(run, candidate, "revision")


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


def _send_back(run: Run, candidate: Candidate, purpose: str) -> None:
    if run.state.conversation.find(purpose, candidate.name):
        return
    briefing, solver = development.briefing(run.setup, run.frozen.mission), run.solver(candidate.solver)
    if candidate.objection:
        objection = guarding.scrubbed(run.setup, candidate.objection)
        prompt = prompts.revision_prompt(briefing, solver, objection, candidate.mean_gain_by_target())
    else:
        cell = candidate.cells[0]
        error = f"{cell.failure}: {cell.detail}\n{run.blobs.text(cell.log)[-2000:]}"
        prompt = prompts.repair_prompt(briefing, solver, guarding.scrubbed(run.setup, error))
    proposal = candidate.proposal
    lineage = {"parents": (candidate.solver,), "island": proposal.island, "iteration": proposal.iteration}
    with suppress(PromptRefused):  # the next iteration meets the same refusal, and reports it
        calls.ask(run, purpose, [proposal.provider], prompt, subject=candidate.name, **lineage)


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
        repairs=(earlier.repairs if earlier else 0) + (question.purpose == "repair"),
        revisions=(earlier.revisions if earlier else 0) + (question.purpose == "revision"),
    )
    if answer.failure:
        return intake.refuse(run, proposal, f"{answer.failure}: {answer.detail}")
    try:
        reply, parent = run.blobs.text(answer.reply), run.solver(question.parents[0])
        offered = parse_proposal(reply, parent, repository=run.problem.is_repository)
    except BadProposal as error:
        return intake.refuse(run, proposal, f"{error.kind}: {error}")
    proposal = proposal.model_copy(update={"idea": offered.idea, "kind": offered.kind})
    if not guarding.is_sendable(run.setup, offered.solver):
        return intake.refuse(run, proposal, "its code names a concealed target, a secret or a local path")
    return intake.admit(run, proposal, offered.solver)
