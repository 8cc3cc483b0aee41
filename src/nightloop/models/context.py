"""How much a model can hold, and fitting a request to that."""

import re
from dataclasses import dataclass, replace

from pydantic import JsonValue

from nightloop.config.providers import USUAL_CONTEXT_TOKENS, ProviderSettings
from nightloop.models.transports.contract import CallFailure, Request

BYTES_PER_TOKEN = 3
"""A cautious guess for code and prose. It decides what fits a context, but never what is reserved."""
_MOST_BYTES_PER_TOKEN = 4.5
_SHORTEST_REPLY_TOKENS = 1024
_CHAT_TEMPLATE_TOKENS = 128

PAST_HEADINGS = (
    "Nearest misses",
    "All attempts so far, by family",
    "Notes from earlier authors, newest first",
    "The last retrospective",
    "Dead ends",
    "Candidates that are still racing",
    "Recent attempts, newest first",
    "How this solver did on the development targets",
)
"""The sections that a prompt can do without, in the order in which they are left out."""

REMEDY = (
    "Raise the server's context (OLLAMA_CONTEXT_LENGTH, llama.cpp's -c, vLLM's --max-model-len) and any "
    "context_tokens, or use a larger model"
)


@dataclass
class Limits:
    """What is known of one server's model, besides its settings."""

    context: int | None = None
    reply: int | None = None
    looked_up: bool = False


LEARNED: dict[tuple[str | None, str | None], Limits] = {}
"""This lasts as long as the process, because the user may restart the server with another size."""


def learned(settings: ProviderSettings) -> Limits:
    return LEARNED.setdefault((settings.base_url, settings.model), Limits())


def stated_size(settings: ProviderSettings) -> int | None:
    return None if settings.context_tokens == USUAL_CONTEXT_TOKENS else settings.context_tokens


def known_size(settings: ProviderSettings) -> int | None:
    """Returns the smaller of the stated size and the learned one. This sends nothing."""
    return min(filter(None, [stated_size(settings), learned(settings).context]), default=None)


@dataclass(frozen=True)
class Fit:
    request: Request
    reply_tokens: int
    left_out: tuple[str, ...] = ()

    @property
    def remarks(self) -> dict[str, JsonValue]:
        """What to record with the call's parameters, since the stored prompt is the whole one."""
        return {"left_out": [*self.left_out]} if self.left_out else {}


def fit(
    settings: ProviderSettings, request: Request, bytes_per_token: float = BYTES_PER_TOKEN
) -> Fit | CallFailure:
    """Leaves out the past until a third of the context is free, and limits the reply to what is free."""
    reply = min(settings.max_output_tokens, learned(settings).reply or settings.max_output_tokens)
    size = known_size(settings)
    if size is None:
        return Fit(request, reply)
    left_out = []
    for heading in PAST_HEADINGS:
        if _bytes(request) / bytes_per_token + min(reply, size // 3) <= size:
            break
        if (prompt := without_sections(request.prompt, heading)) != request.prompt:
            request = replace(request, prompt=prompt)
            left_out.append(heading)
    shortest = min(reply, _SHORTEST_REPLY_TOKENS, size // 4)
    needed = int(_bytes(request) / _MOST_BYTES_PER_TOKEN) + shortest
    if needed > size:  # In a doubtful case the server decides, because only it can count.
        cause = f"the context holds {size:,} tokens, and this needs {needed:,} or more"
        return CallFailure("bad_request", f"{cause}. {REMEDY}")
    free = size - _CHAT_TEMPLATE_TOKENS - int(_bytes(request) / bytes_per_token)
    return Fit(request, min(reply, max(shortest, free)), tuple(left_out))


def _bytes(request: Request) -> int:
    return replace(request, most_tokens=None).size


def without_sections(prompt: str, *headings: str) -> str:
    """Leaves out our sections of these names. They quote data, which a user's own sections do not."""
    sections: list[list[str]] = [[]]
    fence = ""
    for line in re.split(r"(?<=\n)", prompt):
        if fence:
            fence = "" if line.rstrip() == fence else fence
        elif opening := re.match(r"(`{3,})[^`]*$", line):
            fence = opening[1]
        elif re.match(r"##? ", line):
            sections.append([])
        sections[-1].append(line)
    titles = {f"## {heading}\n" for heading in headings}
    kept = (lines for lines in sections if not ("```data\n" in lines and lines[0] in titles))
    return "".join(line for lines in kept for line in lines)
