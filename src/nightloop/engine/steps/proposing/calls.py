"""Getting a run's questions answered: deciding who takes each call, and when to give a question up."""

import time
from concurrent.futures import Future

from nightloop.engine.lab.limits import kept_for_review
from nightloop.engine.lab.requests import BYTES_PER_TOKEN, conversation_name, next_request
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange
from nightloop.models import outages, routing
from nightloop.models.roles import GENERATION, POSTMORTEM, Task
from nightloop.models.transports.contract import Reply, Request
from nightloop.search.prompts import SYSTEM
from nightloop.store.budget import ROUNDING_USD
from nightloop.store.events import CallStarted, NoAnswer, Unanswered
from nightloop.store.events.lab import LabEnded

SHORT_WAIT_SECONDS = 60
_PREFIX = "call/"


def advance(run: Run) -> None:
    for exchange in run.state.conversation.open():
        if exchange.needs_call:
            _place(run, exchange)


def write_off_lost(run: Run) -> None:
    """Charge the calls that never ended, and bring the budget up to date with the ledger."""
    for call in run.state.conversation.calls:
        if call.ended is None:
            run.models.write_off(call.started.call, call.usd, "run")
        else:
            run.models.budget.settle(call.started.call, call.usd)


def hang_up(run: Run) -> None:
    """Cancel the calls and the tools in flight, keeping any reply that still arrives."""
    run.experiments.cancel()
    for key in run.in_flight.keys(_PREFIX):
        run.in_flight.forget(key)
    for number, reply in run.models.hang_up().items():
        _finish(run, number, reply)
    write_off_lost(run)


def prompt_bytes(prompt: str) -> int:
    return len(SYSTEM.encode()) + len(prompt.encode())


def _place(run: Run, exchange: Exchange) -> None:
    last = exchange.attempts[-1].ended if exchange.attempts else None
    # A lost turn is asked again, or everything that the conversation has paid for would be lost with it.
    # So is a lost answer to a pull request's comments, as no later iteration would make up for it.
    is_repeated = (
        exchange.task.repeat_if_lost or exchange.in_lab or (run.frozen.revision and _proposes(run, exchange))
    )
    if last and last.failure == "cancelled" and not is_repeated:
        return _give_up(run, exchange, "lost", last.detail)
    route = _route(run, exchange)
    seconds = run.clock.left_to_race(run.jobs.workers()) if _proposes(run, exchange) else run.clock.left()
    if seconds <= 0:
        return _give_up(run, exchange, "deadline", "there was no time left to ask")
    if route.provider is not None:
        return _call(run, exchange, route.provider, route.reason, seconds)
    if reason := _reason_not_to_wait(run, exchange, route):
        cause = f"{reason}: {last.detail}" if last else reason
        return _give_up(run, exchange, "provider_unavailable", cause)
    return None


def _reason_not_to_wait(run: Run, exchange: Exchange, route: routing.Route) -> str | None:
    longest_wait, seconds_left = exchange.task.longest_wait, run.clock.left()
    if _proposes(run, exchange):
        seconds_left = 0 if run.state.winner else run.clock.left_to_propose(run.jobs.workers())
    if _holds_up_another_author(run, exchange):
        if route.failing_seconds:
            return route.reason
        longest_wait = SHORT_WAIT_SECONDS
    return outages.reason_to_give_up(
        route,
        time.time(),
        seconds_left=seconds_left,
        longest_wait=longest_wait,
        budget=run.state.limits.budget,
    )


def _proposes(run: Run, exchange: Exchange) -> bool:
    return run.state.conversation.origin(exchange).task.proposes


def _route(run: Run, exchange: Exchange) -> routing.Route:
    """A question with no preferred provider goes to another family than the one that wrote its subject."""
    question, choice, history, now = exchange.question, run.models.choice, _history(run), time.time()
    rejected = {call.started.provider for call in exchange.attempts if call.failure == "bad_request"}
    if exchange.turns and (same := routing.only(choice, exchange.provider, history, now, rejected)).provider:
        return same
    if question.preferred is None:
        family = run.state.candidates[question.subject or ""].proposal.family
        return routing.reviewer(choice, family or "", history, now, rejected)
    if question.no_stand_in:
        return routing.only(choice, question.preferred, history, now, rejected)
    return routing.route(choice, question.preferred, history, now, rejected)


def _history(run: Run) -> list[routing.Attempt]:
    gains = {one.proposal.question: one.mean_gain or 0.0 for one in run.state.candidates.values()}
    return run.state.conversation.history(gains)


def _holds_up_another_author(run: Run, exchange: Exchange) -> bool:
    """Whether the other author has finished its part of this iteration, and so could begin the next."""
    latest = run.state.conversation.about(GENERATION)[-len(run.frozen.authors) :]
    return exchange.task is GENERATION and any(each.used or each.gave_up for each in latest)


def _call(run: Run, exchange: Exchange, provider: str, routed: str, seconds: float) -> None:
    task, conversation = exchange.task, run.state.conversation
    if task is POSTMORTEM and any(each.in_flight for each in conversation.about(POSTMORTEM)):
        return  # They go one at a time, so that each is weighed against what the others really cost.
    settings, number = run.models.settings_for(provider, task), len(conversation.calls)
    request = next_request(run, exchange, provider, seconds)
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

    keep = kept_for_review(run, prompt_bytes(request.prompt)) if _proposes(run, exchange) else 0.0
    began = time.monotonic()

    def finish(done: Future[Reply]) -> None:
        _finish(run, number, outages.with_outage_cost(done.result(), time.monotonic() - began))

    if reply := run.models.start(number, provider, task, request, keep=keep, record_intent=record_intent):
        run.in_flight.add(f"{_PREFIX}{number}", reply, finish)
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
    """A draft that has been worked on is submitted as it stands."""
    question = exchange.question
    if exchange.task.proposes and exchange.turns and exchange.draft != question.parents[0]:
        run.record(LabEnded(question=question.id, how="cut_short", detail=detail))
    else:
        run.record(Unanswered(question=question.id, cause=cause, detail=detail))
    run.models.end(conversation_name(run, exchange))
