"""Putting a question to a role: choosing its provider and its terms, and recording the prompt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from nightloop.engine.lab import limits
from nightloop.engine.run import Run
from nightloop.engine.setup.roles import Role
from nightloop.models.roles import Task
from nightloop.search.briefing import Briefing, LabTerms
from nightloop.store.budget import ROUNDING_USD
from nightloop.store.events import Asked, Question

FEWEST_LAB_REPLIES = 3
"""With money or time for fewer than these, a model does better to answer at once."""


@dataclass(frozen=True)
class Addressee:
    provider: str | None
    """Whom to try first, unless the role has its own provider. With None, another family is chosen."""
    role: str | None = None
    """By default, the task's own role."""


def ask(
    run: Run, task: Task, addressees: Sequence[Addressee], write: Callable[[Briefing], str], **about: object
) -> None:
    """Ask each addressee what `write` writes for it. Raise PromptRefused if that must not be sent."""
    questions = []
    for number, addressee in enumerate(addressees, start=len(run.state.conversation.exchanges)):
        role = run.setup.roles[addressee.role or task.role]
        own_provider = run.models.choice.by_role.get(role.name)
        provider = own_provider or addressee.provider
        briefing = replace(run.development.briefing(), role_prompt=role.prompt)
        prompt = write(briefing)
        # In the lab, a large repository's prompt is much the shorter one.
        offer = role.terms(run.models.choice.providers[provider], run.settings) if provider else None
        size = len(
            (write(replace(briefing, lab=offer)) if offer and briefing.repository else prompt).encode()
        )
        terms = _terms(run, task, role, provider, size, len(addressees))
        if terms:
            prompt = write(replace(briefing, lab=terms))
        run.setup.guard.check(prompt)
        fields = {
            "id": number,
            "purpose": task.purpose,
            "role": role.name,
            "preferred": provider,
            "no_stand_in": own_provider is not None,
            "prompt": run.folder.blobs.put(prompt.encode()),
            "turns": terms.turns if terms else 1,
            "tools": terms.tools if terms else (),
        }
        questions.append(Question.model_validate(fields | about))
    run.record(Asked(questions=tuple(questions)))


def _terms(
    run: Run, task: Task, role: Role, provider: str | None, prompt_bytes: int, askings: int
) -> LabTerms | None:
    providers = run.models.choice.providers
    # If routing is still to choose the provider, any of them must be able to work on these terms.
    possible = [provider] if provider else list(run.models.choice.chain)
    offers = [role.terms(providers[name], run.settings) for name in possible]
    if not all(offers):
        return None
    reply = max(run.models.worst_case(name, prompt_bytes + limits.TURN_BYTES, task) for name in possible)
    if run.settings.call_budget and reply > run.settings.call_budget + ROUNDING_USD:
        return None
    keep = limits.kept_for_review(run, prompt_bytes) if task.proposes else 0
    has_money = run.models.budget.fits((FEWEST_LAB_REPLIES + askings - 1) * reply + keep)
    has_time = limits.seconds_for_lab(run, task.proposes) > FEWEST_LAB_REPLIES * run.clock.reply_seconds()
    return min(filter(None, offers), key=lambda terms: terms.turns) if has_money and has_time else None
