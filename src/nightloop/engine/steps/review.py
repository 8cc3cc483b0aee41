"""Naming a finalist, and having another family read its code. A review can block, and never promote."""

from functools import partial
from itertools import groupby

from nightloop.engine.run import Run
from nightloop.engine.state import leaders
from nightloop.engine.state.conversation import Exchange
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps import floors, race
from nightloop.engine.steps.proposing.asking import Addressee, ask
from nightloop.models.guard import PromptRefused
from nightloop.models.roles import REVIEW, REVIEWER
from nightloop.search.prompts import review_prompt
from nightloop.search.quoting import one_line
from nightloop.search.replies import parse_review
from nightloop.stats import leading
from nightloop.stats.confirmation import ALPHA_SHARES
from nightloop.store.events import OUTSIDE, FinalistNamed, Reviewed, Verdict


def run_share_of_alpha(run: Run) -> float:
    """The most that --alpha allows the next confirmation. One that is carried on has its own already."""
    own = sum(not each.opened.carried_from for each in run.state.confirmations)
    return run.settings.alpha * ALPHA_SHARES[own] if own < len(ALPHA_SHARES) else 0.0


def is_time_for_a_finalist(run: Run) -> bool:
    state = run.state
    if state.winner or state.finalist or state.confirming or not state.proposing_ended:
        return False
    # The long race plans its own rounds to end in time.
    return race.is_over(run) or (not state.race.weighing and run.clock.left_to_race(run.jobs.workers()) <= 0)


def wants_a_finalist(run: Run) -> bool:
    """If one of tonight's confirmations is undecided, no other starts. A later run carries it on."""
    own = (each.decision for each in run.state.confirmations if not each.opened.carried_from)
    undecided = any(decision and decision.verdict == "undecided" for decision in own)
    has_alpha = run_share_of_alpha(run) > 0 and run.past.lifetime_spent < run.settings.lifetime_alpha
    return has_alpha and not (run.state.winner or run.frozen.is_short or undecided)


def next_finalist(run: Run) -> Candidate | None:
    if not wants_a_finalist(run):
        return None
    tested = {run.state.candidates[each.opened.candidate].solver for each in run.state.confirmations}
    best = next((one for one in run.state.race.best_first() if one.solver not in tested), None)
    if best is None or not leading.is_worth_a_test(
        leaders.tally_of(run.state, best), run.settings.min_effect
    ):
        return None
    workers = run.jobs.workers()
    has_time = leading.has_time_for_a_test(run.clock.cells_left(workers), run.clock.cells_in_all(workers))
    return best if has_time or not run.state.race.weighing else None


def is_cleared(run: Run, candidate: Candidate) -> bool:
    if candidate.proposal.family == OUTSIDE and not run.frozen.models:
        return True  # The user brought it in, as they would a file. The evidence says that it had no review.
    review = candidate.review
    return candidate.proposal.family is None or (review is not None and review.verdict == "pass")


def name_finalist(run: Run) -> None:
    if is_time_for_a_finalist(run) and (finalist := next_finalist(run)):
        run.record(FinalistNamed(candidate=finalist.name))


def advance(run: Run) -> None:
    # A finalist can fail a cell during its review, and then the next one's review runs beside it.
    waiting = [exchange for exchange in run.state.conversation.about(REVIEW) if not exchange.used]
    for _, members in groupby(waiting, key=lambda exchange: exchange.question.subject):
        panel = list(members)
        if all(exchange.answer or exchange.unanswered for exchange in panel):
            run.record(_together([_review(run, exchange) for exchange in panel], panel))
    finalist = run.state.finalist
    if finalist is None or is_cleared(run, finalist) or not floors.are_measured(run, finalist):
        return
    if finalist.review:
        said = (
            "no review" if finalist.review.verdict == "none" else f"the review said {finalist.review.verdict}"
        )
        _block(run, finalist, f"{said}: {finalist.review.text}")
    elif not run.state.conversation.find(REVIEW, finalist.name):
        _ask(run, finalist)


def _ask(run: Run, finalist: Candidate) -> None:
    champion, solver = run.solvers.get(run.frozen.champion), run.solvers.get(finalist.solver)
    # The diff holds every change in the finalist's line, so the reviewer is told each one's idea.
    ideas = [*run.frozen.revision.ideas] if run.frozen.revision else []
    ideas += (step.idea for step in leaders.line_of(run.state, finalist))
    idea = run.setup.guard.scrub("\n".join(ideas))
    write = partial(review_prompt, champion=champion, finalist=solver, idea=idea)
    panel = [Addressee(None, role) for role in (REVIEWER, *run.setup.roles[REVIEWER].panel)]
    try:
        ask(run, REVIEW, panel, write, subject=finalist.name, parents=(finalist.solver,))
    except PromptRefused as error:
        _block(run, finalist, f"no review: {error}")


def _review(run: Run, exchange: Exchange) -> Reviewed:
    candidate, answer = run.state.candidates[exchange.question.subject or ""], exchange.answer
    reviewer = exchange.provider if answer else None
    review = parse_review(run.folder.blobs.text(answer.reply)) if answer and not answer.failure else None
    trouble = answer or exchange.unanswered
    return Reviewed(
        candidate=candidate.name,
        question=exchange.question.id,
        verdict=review.verdict if review else "none",
        provider=reviewer,
        independent=reviewer is not None and run.frozen.models[reviewer].family != candidate.proposal.family,
        text=review.text[-8000:] if review else trouble.detail if trouble else "",
    )


def _together(reviews: list[Reviewed], panel: list[Exchange]) -> Reviewed:
    """A panel passes a finalist only if every member does. The gravest verdict speaks for all."""
    if len(reviews) == 1:
        return reviews[0]
    gravest = min(reviews, key=lambda review: ("flag", "unsure", "none", "pass").index(review.verdict))
    objecting = [pair for pair in zip(panel, reviews, strict=True) if pair[1].verdict != "pass"]
    said = [
        f"The {member.role}: {review.text}"
        for member, review in objecting or zip(panel, reviews, strict=True)
    ]
    together = {
        "text": "\n\n".join(said),
        "independent": any(review.independent for review in reviews),
        "panel": tuple(review.question for review in reviews if review is not gravest),
    }
    return gravest.model_copy(update=together)


def _block(run: Run, finalist: Candidate, reason: str) -> None:
    race.dismiss(run, finalist, Verdict(status="blocked", reason=one_line(reason, 300)))
