"""Building the next request of a question from the ledger. In the lab, that is the whole conversation."""

from dataclasses import replace

import orjson
from pydantic import JsonValue

from nightloop.authors.lab import toolbox
from nightloop.authors.lab.transcript import fitted
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange, LabTurn
from nightloop.models import context
from nightloop.models.transports.contract import Request, Turn
from nightloop.search.diffs import diff
from nightloop.search.prompts import LAB_SYSTEM, SYSTEM
from nightloop.search.quoting import clip, fenced

BYTES_PER_TOKEN = context.BYTES_PER_TOKEN
MAX_RECAP_BYTES = 40_000


def next_request(run: Run, exchange: Exchange, provider: str, seconds: float) -> Request:
    question, settings = exchange.question, run.models.settings_for(provider, exchange.task)
    prompt, timeout = run.folder.blobs.text(question.prompt), min(settings.timeout_seconds, seconds)
    request = Request(question.purpose, SYSTEM, prompt, timeout, exchange.role)
    if not exchange.in_lab:
        return request
    request = replace(
        request,
        system=LAB_SYSTEM,
        tools=toolbox.specs(question.tools),
        conversation=conversation_name(run, exchange),
    )
    whole = tuple(_as_sent(run, turn, provider) for turn in exchange.turns)
    size = min(settings.context_tokens, context.known_size(settings) or settings.context_tokens)
    room = (size - min(settings.max_output_tokens, size // 2)) * BYTES_PER_TOKEN
    if whole and replace(request, turns=whole).size > room:  # All at once, so that the cache is lost once.
        request = replace(request, prompt=context.without_sections(prompt, *context.PAST_HEADINGS))
    turns = fitted(whole, room - request.size, lambda count: _recap(run, exchange, count))
    most_tokens = _most_tokens(exchange.turns[-1], whole[-1], provider) if whole and turns == whole else None
    if whole and "left_out" in exchange.turns[-1].reply.parameters:
        most_tokens = None  # The last count was of a shorter prompt, and another process may send all of it.
    return replace(request, turns=turns, most_tokens=most_tokens, turn=len(whole) + 1)


def conversation_name(run: Run, exchange: Exchange) -> str:
    return f"{run.frozen.uid}-{exchange.question.id}"


def _as_sent(run: Run, turn: LabTurn, provider: str) -> Turn:
    """A model may write a concealed name by chance. That is blanked, and never stops the conversation."""
    blobs, scrub = run.folder.blobs, run.setup.guard.scrub
    return Turn(
        text=scrub(blobs.text(turn.reply.reply)),
        calls=tuple(
            call.model_copy(update={"name": scrub(call.name), "arguments": scrub(call.arguments)})
            for call in turn.reply.calls
        ),
        results=tuple(blobs.text(result.output) for result in turn.results),
        remark=turn.ended.remark if turn.ended else "",
        thinking=_thinking(run, turn) if turn.provider == provider else None,
    )


def _thinking(run: Run, turn: LabTurn) -> JsonValue:
    """Thinking is signed by its maker, so it cannot be scrubbed. It goes back whole or not at all."""
    text = run.folder.blobs.text(turn.reply.thinking)
    return orjson.loads(text) if text and run.setup.guard.scrub(text) == text else None


def _recap(run: Run, exchange: Exchange, count: int) -> str:
    parent, draft = map(run.solvers.get, (exchange.question.parents[0], exchange.turns[count - 1].draft))
    changes = clip(run.setup.guard.scrub(diff(parent, draft)), MAX_RECAP_BYTES)
    state = f"your draft differed from its parent like this:\n{fenced(changes, 'diff')}"
    return f"The turns up to here are shortened. At this point {state if changes else 'nothing had changed.'}"


def _most_tokens(last: LabTurn, sent: Turn, provider: str) -> int | None:
    """The provider counted the last request, and this one only adds a turn to it."""
    if last.provider != provider or last.reply.input_tokens <= 0:
        return None
    return last.reply.input_tokens + last.reply.output_tokens + replace(sent, thinking=None).size
