"""Getting a run's questions answered: deciding who takes each call, and when to give a question up."""

import time
from collections.abc import Sequence

from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange
from nightloop.models import routing
from nightloop.models.client import MAX_CALLS_PER_QUESTION
from nightloop.models.roles import GENERATION, POSTMORTEM, Task
from nightloop.models.transports.contract import Reply, Request
from nightloop.search.prompts import SYSTEM
from nightloop.store.budget import ROUNDING_USD
from nightloop.store.events import Asked, CallStarted, NoAnswer, Question, Unanswered

SHORT_WAIT_SECONDS = 60
BYTES_PER_TOKEN = 3
_PREFIX = "call/"


def ask(run: Run, task: Task, providers: Sequence[str | None], prompt: str, **about: object) -> None:
    """Put the same prompt to each provider. Raise PromptRefused if it holds what must not be sent."""
    run.setup.guard.check(prompt)
    shared = {"purpose": task.purpose, "prompt": run.folder.blobs.put(prompt.encode()), **about}
    questions = [
        Question.model_validate({"id": number, "preferred": provider, **shared})
        for number, provider in enumerate(providers, start=len(run.state.conversation.exchanges))
    ]
    run.record(Asked(questions=tuple(questions)))


def advance(run: Run) -> None:
    for exchange in run.state.conversation.open():
        if not exchange.in_flight and exchange.answer is None:
            _place(run, exchange)


def write_off_lost(run: Run) -> None:
    """Charge the calls that never ended, and bring the budget up to date with the ledger."""
    for call in run.state.conversation.calls:
        if call.ended is None:
            run.models.write_off(call.started.call, call.usd, "run")
        else:
            run.models.budget.settle(call.started.call, call.usd)


def hang_up(run: Run) -> None:
    """Cancel the calls in flight, keeping any reply that still arrives."""
    for key in run.in_flight.keys(_PREFIX):
        run.in_flight.forget(key)
    for number, reply in run.models.hang_up().items():
        _finish(run, number, reply)
    write_off_lost(run)


def prompt_bytes(prompt: str) -> int:
    return len(SYSTEM.encode()) + len(prompt.encode())


def kept_for_review(run: Run, size: int) -> float:
    """The money that proposing must leave unspent. A short run has no finalist, and so no review."""
    return 0.0 if run.frozen.is_short else run.models.review_cost(size)


def _place(run: Run, exchange: Exchange) -> None:
    question, task = exchange.question, exchange.task
    last = exchange.calls[-1].ended if exchange.calls else None
    if last and last.failure == "cancelled" and not task.repeat_if_lost:
        return _give_up(run, exchange, "lost", last.detail)
    route = _route(run, question.preferred, question.subject)
    seconds = run.clock.left_to_race(run.jobs.workers()) if task.proposes else run.clock.left()
    cause = f"{route.reason}: {last.detail}" if last else route.reason
    if seconds <= 0:
        return _give_up(run, exchange, "deadline", "there was no time left to ask")
    if len(exchange.calls) >= MAX_CALLS_PER_QUESTION:
        return _give_up(run, exchange, "provider_unavailable", cause)
    if route.provider is not None:
        return _call(run, exchange, route.provider, route.reason, seconds)
    if route.wait_until is None or route.wait_until - time.time() > min(seconds, _patience(run, exchange)):
        return _give_up(run, exchange, "provider_unavailable", cause)
    return None


def _route(run: Run, preferred: str | None, subject: str | None = None) -> routing.Route:
    """A question with no preferred provider goes to another family than the one that wrote its subject."""
    state = run.state
    gains = {one.proposal.question: one.mean_gain or 0.0 for one in state.candidates.values()}
    history = state.conversation.history(gains)
    if preferred is not None:
        return routing.route(run.models.choice, preferred, history, time.time())
    family = state.candidates[subject or ""].proposal.family
    return routing.reviewer(run.models.choice, family or "", history, time.time())


def _patience(run: Run, exchange: Exchange) -> float:
    """How long to wait for a provider. One author's wait must not keep the other from working."""
    others = (name for name in run.frozen.authors if name != exchange.question.preferred)
    if exchange.task is GENERATION and any(_route(run, name).provider for name in others):
        return SHORT_WAIT_SECONDS
    return exchange.task.longest_wait


def _call(run: Run, exchange: Exchange, provider: str, routed: str, seconds: float) -> None:
    task, conversation = exchange.task, run.state.conversation
    if task is POSTMORTEM and any(each.in_flight for each in conversation.about(POSTMORTEM)):
        return  # They go one at a time, so that each is weighed against what the others really cost.
    settings, number = run.models.settings_for(provider, task), len(conversation.calls)
    prompt = run.folder.blobs.text(exchange.question.prompt)
    request = Request(task.purpose, SYSTEM, prompt, min(settings.timeout_seconds, seconds))
    too_dear = f"a call to {provider} can cost ${run.models.worst_case(provider, request.size, task):.4g}"
    if limit := _limit_exceeded(run, task, provider, request):
        _give_up(run, exchange, "budget", f"{too_dear}, beyond {limit}")
        return

    def record_intent(usd: float) -> None:
        run.record(
            CallStarted(
                call=number,
                question=exchange.question.id,
                provider=provider,
                model=settings.model,
                reserved_usd=usd,
                routed=routed,
            )
        )

    keep = kept_for_review(run, request.size) if task.proposes else 0.0
    if reply := run.models.start(number, provider, task, request, keep=keep, record_intent=record_intent):
        run.in_flight.add(f"{_PREFIX}{number}", reply, lambda done: _finish(run, number, done.result()))
    elif not conversation.any_in_flight:  # Otherwise a call that settles may yet free enough money.
        _give_up(run, exchange, "budget", f"{too_dear}, beyond --budget")


def _limit_exceeded(run: Run, task: Task, provider: str, request: Request) -> str | None:
    """Name the flag, other than --budget, that this call would go beyond."""
    call_budget = run.settings.call_budget
    if call_budget and run.models.worst_case(provider, request.size, task) > call_budget + ROUNDING_USD:
        return "--call-budget"
    if task is POSTMORTEM:
        spent = sum(call.usd for each in run.state.conversation.about(POSTMORTEM) for call in each.calls)
        likely = run.models.worst_case(provider, len(request.prompt) // BYTES_PER_TOKEN, task)
        if spent + likely > run.settings.postmortem_budget + ROUNDING_USD:
            return "--postmortem-budget"
    return None


def _finish(run: Run, number: int, reply: Reply) -> None:
    call = run.state.conversation.calls[number]
    if call.ended is None:
        run.models.finish(number, call.usd, reply, run.setup.guard)


def _give_up(run: Run, exchange: Exchange, cause: NoAnswer, detail: str) -> None:
    run.record(Unanswered(question=exchange.question.id, cause=cause, detail=detail))
