"""When to ask for more candidates, and when to stop asking."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

from nightloop.authors.contract import Assignment, Author, Offer
from nightloop.authors.model import ModelAuthor
from nightloop.authors.reviser import Reviser
from nightloop.authors.tuner import TunerAuthor
from nightloop.engine.lab.limits import kept_for_review
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange
from nightloop.engine.steps import confirm, intake
from nightloop.engine.steps.proposing import calls, pacing, replies
from nightloop.engine.steps.proposing.asking import Addressee, ask
from nightloop.models.guard import PromptRefused
from nightloop.models.roles import GENERATION
from nightloop.search.briefing import Briefing
from nightloop.search.development import Development
from nightloop.store.events import ProposingEnded


def advance(run: Run) -> None:
    state = run.state
    replies.read_replies(run)
    replies.send_back_failures(run)
    if state.proposing_ended or state.conversation.open(GENERATION) or state.confirming or state.winner:
        return
    if ending := _reason_to_end(run):
        run.record(ending)
    elif pacing.is_time_to_propose(run):
        ending = _propose(run)
        if ending:
            run.record(ending)


def _propose(run: Run) -> ProposingEnded | None:
    """Give each author its turn, or say why proposing has to end."""
    if revising := run.setup.revising:
        # An answer whose confirmation is still open is not paid for a second time.
        if not run.state.iterations and confirm.has_one_to_carry_on(run):
            return ProposingEnded(reason="carried_on")
        return _give_turn(run, Reviser(revising.solver))
    has_models = bool(run.frozen.authors)
    tuner_is_due = not has_models or (run.settings.tuner and _tunings(run) < run.state.iterations)
    if tuner_is_due and pacing.leader_is_known(run):
        ending = _give_turn(run, TunerAuthor(run.frozen.run_id, has_reviewer=has_models))
        if not has_models:
            return ending
    return _give_turn(run, ModelAuthor()) if has_models else None


def _give_turn(run: Run, author: Author) -> ProposingEnded | None:
    known = run.development.snapshot(run.state.iterations)
    match author.propose(known):
        case Offer() as offer:
            intake.accept(run, offer)
            return None
        case Assignment() as assignment:
            return _assign(run, assignment, partial(_prompt_on_terms, author, known))
        case None:
            detail = "The leader has no untried `# tune:` constants."
            return ProposingEnded(reason="nothing_to_tune", detail=detail)


def _prompt_on_terms(author: Author, known: Development, briefing: Briefing) -> str:
    """Providers get the same assignment, but one may have the lab and another not."""
    assignment = author.propose(replace(known, briefing=briefing))
    assert isinstance(assignment, Assignment)
    return assignment.prompt


def _assign(run: Run, assignment: Assignment, write: Callable[[Briefing], str]) -> ProposingEnded | None:
    """Ask each provider the same thing, if the budget can also pay for a review afterwards."""
    size, budget = calls.prompt_bytes(assignment.prompt), run.models.budget
    needed = run.models.iteration_cost(size) + kept_for_review(run, size)
    if not budget.fits(needed):
        if run.state.conversation.any_in_flight:
            return None
        detail = (
            f"An iteration and a review can cost ${needed:.4g}, and ${max(budget.left(), 0):.4g} is left."
        )
        return ProposingEnded(reason="budget", detail=detail)
    lineage = {"parents": assignment.parents, "island": assignment.island, "iteration": assignment.iteration}
    try:
        ask(run, GENERATION, list(map(Addressee, run.frozen.authors)), write, **lineage)
    except PromptRefused as error:
        return ProposingEnded(reason="prompt_refused", detail=str(error))
    return None


def _tunings(run: Run) -> int:
    return sum(candidate.proposal.origin == "tuner" for candidate in run.state.candidates.values())


def _reason_to_end(run: Run) -> ProposingEnded | None:
    state, settings = run.state, run.settings
    generations = [
        each
        for each in state.conversation.about(GENERATION)
        if each.question.id >= state.conversation.forgiven
    ]
    latest = generations[-len(run.frozen.authors) :]
    missed = [each.unanswered for each in latest if each.unanswered and each.unanswered.cause != "lost"]
    if latest and len(missed) == len(latest) and not any(_is_a_bad_prompt(run, each) for each in latest):
        return ProposingEnded(
            reason=missed[0].cause, detail="; ".join(dict.fromkeys(one.detail for one in missed))
        )
    fruitless = list(takewhile(bool, reversed(replies.failures_by_iteration(run, generations))))
    if 0 < settings.max_generation_failures <= len(fruitless):
        return ProposingEnded(reason="generation_failures", detail=fruitless[0])
    if (state.iterations if run.frozen.authors else _tunings(run)) >= (settings.iters or 0):
        return ProposingEnded(reason="iters")
    if run.clock.left_to_propose(run.jobs.workers()) <= run.clock.reply_seconds():
        return ProposingEnded(reason=run.clock.nearest_limit())
    if 0 < settings.plateau <= _candidates_since_best(run):
        return ProposingEnded(reason="plateau")
    return None


def _is_a_bad_prompt(run: Run, exchange: Exchange) -> bool:
    """Whether a provider rejected this request after it had taken others, so that the next may well pass."""
    if not exchange.calls or exchange.calls[-1].failure != "bad_request":
        return False
    provider = exchange.calls[-1].started.provider
    return any(
        call.started.provider == provider and not call.failure for call in run.state.conversation.calls
    )


def _candidates_since_best(run: Run) -> int:
    measured = [one for one in run.state.candidates.values() if one.gains or one.verdict]
    gains = [0.0, *(one.mean_gain or 0.0 for one in measured)]
    return len(measured) - gains.index(max(gains))
