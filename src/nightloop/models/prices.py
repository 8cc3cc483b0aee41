"""What a call can cost at worst, and what it did cost. An unknown price is None, never zero."""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from nightloop.config.providers import Price, ProviderSettings

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MAKERS = {"claude-cli": "anthropic", "anthropic": "anthropic", "codex-cli": "openai", "openai": "openai"}

# Room for what is wrapped around the prompt: a chat template, and a CLI's own preamble.
_API_OVERHEAD_TOKENS = 512
_CLI_OVERHEAD_TOKENS = 4096

# These parameters select rates other than the standard ones in the price table.
_REPRICING_PARAMETERS = frozenset({"speed", "inference_geo"})
_STANDARD_TIERS = ("auto", "default", "standard", "standard_only", "on_demand")


@dataclass(frozen=True)
class Usage:
    """Token counts. `input` includes the cached tokens, and `output` the reasoning."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour, at a higher rate."""
    service_tier: str | None = None
    """The tier that the service says it used, which may not be the one that was asked for."""


def reservation(settings: ProviderSettings, prompt_bytes: int) -> float | None:
    """Returns the most that a call can cost. `prompt_bytes` counts the system text and prompt in UTF-8."""
    overhead = _CLI_OVERHEAD_TOKENS if settings.kind.endswith("-cli") else _API_OVERHEAD_TOKENS
    # No token is shorter than a byte, and writing to a cache is the dearest way to read a prompt.
    tokens = prompt_bytes + len(json.dumps(settings.parameters)) + overhead
    for_an_hour = tokens if settings.kind == "claude-cli" or "cache_control" in settings.parameters else 0
    if price := settings.price:
        dearest = max(price.input, *_cache_rates(price))
        return price.call + (tokens * dearest + settings.max_output_tokens * price.output) / 1e6
    worst = Usage(tokens, settings.max_output_tokens, cache_write=tokens, cache_write_1h=for_an_hour)
    asked, standard = cost(settings, worst), cost(settings, replace(worst, service_tier="default"))
    return asked and max(asked, standard or 0.0)


def cost(settings: ProviderSettings, usage: Usage | None) -> float | None:
    """Returns what a call cost. Without token counts, that is known only if tokens are free."""
    price = settings.price
    if price is None:
        return None if usage is None else _list_price(settings, usage)
    if usage is None:
        return None if price.input or price.output or any(_cache_rates(price)) else price.call
    read_rate, write_rate = _cache_rates(price)
    read = min(usage.cache_read, usage.input)
    written = min(usage.cache_write, usage.input - read)
    for_input = (usage.input - read - written) * price.input + read * read_rate + written * write_rate
    return price.call + (for_input + usage.output * price.output) / 1e6


def _cache_rates(price: Price) -> tuple[float, float]:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    return read, write


def listed_context(settings: ProviderSettings) -> int | None:
    """Returns the model's context size, if the price table has it."""
    entry = _look_up(settings, Usage(1, 1), None)
    return entry.model.context_window if entry else None


def _list_price(settings: ProviderSettings, usage: Usage) -> float | None:
    if _REPRICING_PARAMETERS & settings.parameters.keys():
        return None
    tier = usage.service_tier or str(settings.parameters.get("service_tier", "default"))
    price = _look_up(settings, usage, None if tier in _STANDARD_TIERS else tier)
    if price is None:
        return None
    # The table gives the standard rates for a tier that it does not know.
    tiers = [variant.when.get("service_tier") for variant in price.model.price_variants or ()]
    return (float(price.total_price) or None) if tier in (*_STANDARD_TIERS, *tiers) else None


def _look_up(settings: ProviderSettings, usage: Usage, tier: str | None) -> "PriceCalculation | None":
    if settings.kind == "command" or not settings.model:
        return None
    import genai_prices

    try:
        counts = genai_prices.Usage(
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.cache_write_1h or None,
        )
        context = {"service_tier": tier} if tier else None
        if maker := _MAKERS.get(settings.kind):
            return genai_prices.calc_price(counts, settings.model, provider_id=maker, price_context=context)
        return genai_prices.calc_price(
            counts, settings.model, provider_api_url=settings.base_url, price_context=context
        )
    except (LookupError, ValueError):  # The model is not listed, or the counts contradict each other.
        return None
