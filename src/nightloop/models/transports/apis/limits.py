"""Learns a model's limits from its server: by asking, from a refusal, or from a prompt that was cut."""

import asyncio
import re
from typing import Any

import httpx2

from nightloop.config.providers import ProviderSettings
from nightloop.models.context import REMEDY, Limits, learned
from nightloop.models.prices import Usage
from nightloop.models.transports.apis.meter import Meter
from nightloop.models.transports.contract import CallFailure
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply

_ASKING_SECONDS = 5.0
_SIZE_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length")
_CONTEXT_IN_ERROR = re.compile(
    r"(?:n_ctx\W+|max_model_len\W+|context (?:length|size|window) (?:is |of )?(?:only )?\(?"
    r"|max_new_tokens` must be <= |(?:too long|context limit): [\d +]+(?:tokens )?> "
    r"|maximum (?:prompt length is|number of tokens allowed) \(?)(\d[\d,]{2,10})",
    re.IGNORECASE,
)
_REPLY_IN_ERROR = re.compile(
    r"max_(?:\w+_)?tokens.{0,80}?(?:at most |range.{0,30}\[1, ?|less than or equal to \W?|: \d+ > )(\d{3,9})",
    re.IGNORECASE,
)


def learn_from_refusal(limits: Limits, message: str) -> bool:
    """Returns whether the message states a limit."""
    if found := _CONTEXT_IN_ERROR.search(message):
        limits.context = int(found[1].replace(",", "")) or None
    elif found := _REPLY_IN_ERROR.search(message):
        limits.reply = int(found[1]) or None
    return found is not None


def notice_cut(settings: ProviderSettings, sent: str, usage: Usage) -> CallFailure | None:
    """Compares the server's count with the text that it was sent. A word takes at least a token."""
    count = usage.input
    usual_size = any(abs(count - 2**power) <= 2 for power in range(9, 21))
    fewest = 0.9 * len(re.findall(r"[^\W_]+", sent))
    if usual_size:
        fewest = max(fewest, len(sent) / 5)
    # Some servers leave cached tokens out of their count, and some make up a small one.
    if count + usage.cache_read >= fewest or (count < 2000 and not usual_size):
        return None
    learned(settings).context = count
    cause = f"the server cut the prompt to {count:,} tokens, so the reply is not used"
    return CallFailure("bad_request", f"{cause}. {REMEDY}")


async def ask_server(settings: ProviderSettings) -> None:
    """Asks a compatible server for its context size. One that does not say is simply called."""
    key = api_key(settings)
    headers = {"authorization": f"Bearer {key}"} if key else {}
    limits = learned(settings)
    try:
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=not settings.serve) as client,
            asyncio.timeout(_ASKING_SECONDS),
        ):
            size, settled = await _reported_size(client, settings)
    except TimeoutError:
        size, settled = None, True
    except httpx2.HTTPError:
        size, settled = None, False
    limits.context, limits.looked_up = size or limits.context, settled


async def _reported_size(client: httpx2.AsyncClient, settings: ProviderSettings) -> tuple[int | None, bool]:
    """Returns the size, and whether there is no point in asking again before the next call."""
    base = str(settings.base_url).rstrip("/")
    root = base.removesuffix("/v1")

    async def page(url: str, body: object = None) -> Any:
        client.event_hooks = Meter(PartialReply(), 0).hooks
        response = await client.request("POST" if body else "GET", url, json=body)
        if response.status_code == 503:  # The model is still being loaded.
            response.raise_for_status()
        try:
            return response.json() if response.is_success else None
        except ValueError:
            return None

    def listed(models: Any, name_key: str) -> int | None:
        names = (settings.model, f"{settings.model}:latest")
        ours = [each for each in models if _at(each, name_key) in names] if isinstance(models, list) else []
        return next(filter(None, (_size(each.get(key)) for each in ours for key in _SIZE_KEYS)), None)

    if size := listed(_at(await page(f"{base}/models"), "data"), "id"):
        return size, True
    if size := _size(_at(await page(f"{root}/props"), "default_generation_settings", "n_ctx")):
        return size, True
    loaded = _at(await page(f"{root}/api/ps"), "models")
    if not isinstance(loaded, list):
        return None, True
    if size := listed(loaded, "name"):
        return size, True
    # Ollama also shows the size that the model was trained for, but that is not the size that it serves.
    parameters = _at(await page(f"{root}/api/show", {"model": settings.model}), "parameters")
    found = re.search(r"num_ctx\s+([1-9]\d{2,8})", str(parameters))
    return (int(found[1]), True) if found else (None, False)


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _size(value: object) -> int | None:
    return value if isinstance(value, int) and value > 1 else None
