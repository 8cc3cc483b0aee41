"""Getting questions answered: routing, paying for and recording each call to a model."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal

from nightloop.config.providers import ProviderSettings
from nightloop.engine.guarding import check_sendable
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import PROPOSING, Call, Exchange
from nightloop.engine.wallet import worst_case
from nightloop.models import routing
from nightloop.models.transports.contract import Reply, Request
from nightloop.models.transports.registry import open_transport
from nightloop.problem.code import in_background
from nightloop.search.prompts import SYSTEM
from nightloop.store.budget import ROUNDING_USD
from nightloop.store.events import Asked, CallEnded, CallStarted, Question, Unanswered

MAX_CALLS_PER_QUESTION = 12
SHORT_WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 12 * 3600
POSTMORTEM_TOKENS = 4000
BYTES_PER_TOKEN = 3
HANG_UP_SECONDS = 2.5
_PREFIX = "call/"


def ask(run: Run, purpose: str, authors: Sequence[str | None], prompt: str, **about: object) -> None:
    """Put the same prompt to each seat. Raises PromptRefused if it holds what must not be sent."""
    check_sendable(run.setup, prompt)
    shared = {"purpose": purpose, "prompt": run.blobs.put(prompt.encode()), **about}
    numbered = enumerate(authors, start=len(run.state.conversation.exchanges))
    questions = [
        Question.model_validate({"id": number, "seat": preferred, **shared}) for number, preferred in numbered
    ]
    run.record(Asked(questions=tuple(questions)))


def advance(run: Run) -> None:
    for exchange in run.state.conversation.open():
        if not exchange.in_flight and exchange.answer is None:
            _place(run, exchange)


def write_off_lost(run: Run) -> None:
    """A call whose reply never reached the ledger may have been served, so it is charged in full."""
    for call in run.state.conversation.calls:
        if call.ended is None:
            detail = "the reply was lost when the run was cut off"
            run.record(
                CallEnded(call=call.started.call, cost_usd=call.usd, failure="cancelled", detail=detail)
            )
        run.wallet.settle(call.started.call, call.usd)


def hang_up(run: Run) -> None:
    """Cancel the calls in flight, keeping any reply that still arrives."""
    run.hang_up.set()
    deadline = time.monotonic() + HANG_UP_SECONDS
    while run.in_flight.keys(_PREFIX) and (left := deadline - time.monotonic()) > 0:
        run.in_flight.handle_next(left)
    for key in run.in_flight.keys(_PREFIX):
        run.in_flight.forget(key)
    write_off_lost(run)


def prompt_bytes(prompt: str) -> int:
    return len(SYSTEM.encode()) + len(prompt.encode())


def route(run: Run, preferred: str | None, subject: str | None = None) -> routing.Route:
    choice, history = run.setup.choice, _history(run)
    if preferred is not None:
        return routing.route(choice, preferred, history, time.time())
    author = run.state.candidates[subject or ""].proposal.family
    return routing.reviewer(choice, author or "", history, time.time())


def _place(run: Run, exchange: Exchange) -> None:
    question = exchange.question
    last = exchange.calls[-1].ended if exchange.calls else None
    # A review is asked again, since losing it would block a finalist because of a crash.
    if last and last.failure == "cancelled" and question.purpose != "review":
        return _give_up(run, exchange, "lost", last.detail)
    chosen = route(run, question.preferred, question.subject)
    seconds = (
        run.clock.left_to_race(run.pool.capacity()) if question.purpose in PROPOSING else run.clock.left()
    )
    cause = f"{chosen.reason}: {last.detail}" if last else chosen.reason
    if seconds <= 0:
        return _give_up(run, exchange, "deadline", "there was no time left to ask")
    if len(exchange.calls) >= MAX_CALLS_PER_QUESTION:
        return _give_up(run, exchange, "provider_unavailable", cause)
    if chosen.provider is not None:
        return _call(run, exchange, chosen.provider, chosen.reason, seconds)
    if chosen.wait_until is None or chosen.wait_until - time.time() > min(seconds, _patience(run, question)):
        return _give_up(run, exchange, "provider_unavailable", cause)
    return None


def _patience(run: Run, question: Question) -> float:
    """A limit is waited out, but not for a mere lesson, nor while it keeps the other seat from working."""
    if question.purpose in ("postmortem", "retrospective"):
        return SHORT_WAIT_SECONDS
    others = (preferred for preferred in run.frozen.authors if preferred != question.preferred)
    if question.purpose == "generation" and any(route(run, preferred).provider for preferred in others):
        return SHORT_WAIT_SECONDS
    return LONGEST_WAIT_SECONDS


def _provider_for(run: Run, question: Question, name: str) -> ProviderSettings:
    """A post-mortem is a paragraph. Reserving a whole solver's worth for it would never fit its budget."""
    provider = run.setup.choice.providers[name]
    if question.purpose != "postmortem":
        return provider
    return provider.model_copy(
        update={"max_output_tokens": min(provider.max_output_tokens, POSTMORTEM_TOKENS)}
    )


def _call(run: Run, exchange: Exchange, provider: str, routed: str, seconds: float) -> None:
    question, settings = exchange.question, _provider_for(run, exchange.question, provider)
    prompt, number = run.blobs.text(question.prompt), len(run.state.conversation.calls)
    usd = worst_case(settings, run.settings, prompt_bytes(prompt))
    if question.purpose == "postmortem" and any(
        each.in_flight for each in run.state.conversation.about("postmortem")
    ):
        return None  # one at a time, so that each is weighed against what the others really cost
    if over := _over_own_limit(
        run, question, usd, worst_case(settings, run.settings, len(prompt) // BYTES_PER_TOKEN)
    ):
        return _give_up(run, exchange, "budget", f"a call to {provider} can cost ${usd:.4g}, beyond {over}")
    keep = run.wallet.for_review(prompt_bytes(prompt)) if question.purpose in PROPOSING else 0.0
    if not run.wallet.reserve(number, usd, keep):
        if not run.state.conversation.any_in_flight:  # else a settled call may yet free enough
            _give_up(run, exchange, "budget", f"a call to {provider} can cost ${usd:.4g}, beyond --budget")
        return None
    run.record(
        CallStarted(
            call=number,
            question=question.id,
            provider=provider,
            model=settings.model,
            reserved_usd=usd,
            routed=routed,
        )
    )
    key = provider, settings.max_output_tokens
    transport = run.transports[key] = run.transports.get(key) or open_transport(settings)
    request = Request(question.purpose, SYSTEM, prompt, usd, min(settings.timeout_seconds, seconds))
    reply = in_background(lambda: transport.call(request, run.hang_up))
    return run.in_flight.add(f"{_PREFIX}{number}", reply, lambda done: _settle(run, number, usd, done))


def _over_own_limit(run: Run, question: Question, usd: float, likely_usd: float) -> str | None:
    if run.settings.call_budget is not None and usd > run.settings.call_budget + ROUNDING_USD:
        return "--call-budget"
    if question.purpose == "postmortem":
        spent = sum(call.usd for each in run.state.conversation.about("postmortem") for call in each.calls)
        if spent + likely_usd > run.settings.postmortem_budget + ROUNDING_USD:
            return "--postmortem-budget"
    return None


def _settle(run: Run, number: int, reserved: float, done: Future[Reply]) -> None:
    reply = done.result()
    ended = CallEnded(
        call=number,
        cost_usd=reserved if reply.cost_usd is None else reply.cost_usd,
        reply=run.blobs.put(run.storable(reply.text).encode()) if reply.text else None,
        failure=reply.failure.kind if reply.failure else None,
        detail=run.storable(reply.failure.detail) if reply.failure else "",
        retry_at=reply.failure.retry_at if reply.failure else None,
        model=reply.model,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        parameters=reply.parameters,
    )
    run.record(ended)
    run.wallet.settle(number, ended.cost_usd)


def _give_up(
    run: Run,
    exchange: Exchange,
    cause: Literal["budget", "deadline", "provider_unavailable", "lost"],
    detail: str,
) -> None:
    run.record(Unanswered(question=exchange.question.id, cause=cause, detail=detail))


def _history(run: Run) -> list[routing.Attempt]:
    conversation = run.state.conversation
    gains = {one.proposal.question: one.mean_gain or 0.0 for one in run.state.candidates.values()}

    def attempts(calls: list[Call]) -> list[routing.Attempt]:
        return [
            routing.Attempt(
                call.started.provider,
                call.failure,
                call.ended.retry_at,
                call.ended_at,
                call.usd,
                0.0 if call.ended.failure else gains.get(call.started.question, 0.0),
            )
            for call in calls
            if call.ended
        ]

    before = [call for call in conversation.calls if call.started.question < conversation.forgiven]
    since = [call for call in conversation.calls if call.started.question >= conversation.forgiven]
    return [*routing.forgive(attempts(before)), *attempts(since)]
