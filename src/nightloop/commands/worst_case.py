"""The most that a run can spend on calls that are answered."""

from nightloop.engine.setup.preflight import Setup
from nightloop.engine.steps.proposing.replies import MAX_REPAIRS, MAX_REVISIONS
from nightloop.models.client import worst_case
from nightloop.models.roles import ANALYST, AUTHOR, REPAIRER, REVIEWER


def worst_case_usd(setup: Setup, submitted: int) -> float:
    """Every candidate is repaired, reviewed and revised as often as it may be, up to the budget."""
    if not setup.choice.authors or setup.mode != "research":
        return 0.0
    settings, candidates = setup.settings, setup.iterations * len(setup.choice.authors)
    written = (1 + MAX_REVISIONS) * _question_usd(setup, AUTHOR) + MAX_REPAIRS * _question_usd(
        setup, REPAIRER
    )
    review = sum(_question_usd(setup, role) for role in (REVIEWER, *setup.roles[REVIEWER].panel))
    tuned = setup.iterations if settings.tuner else 0  # Tuning a model's code does not spare it a review.
    finalists = (1 + MAX_REVISIONS) * candidates + tuned + submitted
    losers = min(settings.postmortem_limit, (1 + MAX_REPAIRS + MAX_REVISIONS) * candidates)
    lessons = (losers + 1) * _question_usd(setup, ANALYST) if candidates else 0.0
    return min(settings.budget, candidates * written + finalists * review + lessons)


def _question_usd(setup: Setup, role: str) -> float:
    """The dearest provider may stand in for any other."""
    choice = setup.choice
    names = [choice.by_role[role]] if role in choice.by_role else choice.chain
    return max(_provider_usd(setup, role, name) for name in names)


def _provider_usd(setup: Setup, role: str, name: str) -> float:
    """In the lab, the reply that passes --lab-budget is followed by one more."""
    call = _call_usd(setup, name)
    terms = setup.roles[role].terms(setup.choice.providers[name], setup.settings)
    if terms is None:
        return call
    if terms.may_ask:
        dearest = max(_call_usd(setup, other) for other in setup.choice.providers)
        return terms.usd + 3 * dearest if dearest else 0.0  # The role that was asked has a last reply too.
    return min(terms.turns * call, terms.usd + 2 * call)


def _call_usd(setup: Setup, name: str) -> float:
    """Later prompts are longer than the first, so this one fills the model's context."""
    provider, limit = setup.choice.providers[name], setup.settings.call_budget
    usd = worst_case(provider, limit, provider.context_tokens)
    return min(usd, limit) if limit else usd
