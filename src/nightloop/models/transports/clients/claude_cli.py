"""Claude Code as a plain model: one request, with none of its own tools, hooks or files."""

import json
import re
from pathlib import Path
from threading import Event

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports.child import Finished
from nightloop.models.transports.clients import claude_lab
from nightloop.models.transports.clients.claude_route import claude_route
from nightloop.models.transports.clients.coding_client import ClientTransport, inherited, read_events
from nightloop.models.transports.contract import CallFailure, Request
from nightloop.models.transports.failures import BROKEN_STREAM, STOP_FAILURES, stream_failure
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.store.events.lab import ToolCall

_ARGUMENTS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
    *(
        "--tools",
        "",
        "--safe-mode",
        "--setting-sources",
        "",
        "--strict-mcp-config",
        "--disable-slash-commands",
    ),
    # The client continues a truncated reply and repeats a refused one, but checks this cap after each
    # request. A cap that any reply exceeds therefore allows exactly one, which the reservation covers.
    *("--max-budget-usd", "0.000001"),
)
_CAP_REACHED = "error_max_budget_usd"
_NEEDS_CREDITS = re.compile(
    r"credits_required|requires? usage credits|usage credits (are )?required|out of usage credits",
    re.IGNORECASE,
)
_NEVER_CONNECTED = ("ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "EHOSTUNREACH")

_SWITCHES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Otherwise "@path" in a prompt uploads that file.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}


class _Block(BaseModel):
    model_config = ConfigDict(extra="allow")  # Thinking is sent back as it came.

    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: JsonValue = None

    @property
    def arguments(self) -> str:
        match self.input:
            case {"__unparsedToolInput": {"raw": str(raw)}}:  # The client wraps what is not JSON.
                return raw
        return json.dumps(self.input, ensure_ascii=False)


class _FirstCount(BaseModel):
    output_tokens: int = 0


class _Message(BaseModel):
    model: str | None = None
    content: list[_Block] = []
    usage: _FirstCount = _FirstCount()


class _ModelUsage(BaseModel):
    input: int = Field(0, alias="inputTokens")
    output: int = Field(0, alias="outputTokens")
    cache_read: int = Field(0, alias="cacheReadInputTokens")
    cache_write: int = Field(0, alias="cacheCreationInputTokens")
    cost_basis: str | None = Field(None, alias="costBasis")


class _Limit(BaseModel):
    status: str | None = None
    resets_at: float | None = Field(None, alias="resetsAt")
    error_code: str | None = Field(None, alias="errorCode")


class _Event(BaseModel):
    type: str
    subtype: str | None = None
    message: _Message | None = None
    rate_limit_info: _Limit | None = None
    is_error: bool = False
    api_error: str | None = None
    api_error_status: int | None = None
    result: str | None = None
    stop_reason: str | None = None
    num_turns: int = 1
    total_cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    usage_by_model: dict[str, _ModelUsage] = Field({}, alias="modelUsage")


class ClaudeCli(ClientTransport):
    program = "claude"
    login_check = ("auth", "status")
    login_command = "claude auth login"

    def parameters(self) -> dict[str, JsonValue]:
        settings = self.settings
        return {"model": settings.model, "max_tokens": settings.max_output_tokens, "effort": settings.effort}

    def needs_login(self, in_lab: bool) -> bool:
        return not (claude_route(self.settings).has_own_login or self.settings.key_variable)

    def environment(self, scratch: Path) -> dict[str, str]:
        route = claude_route(self.settings)
        variables = {**route.variables, **_SWITCHES}
        variables["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(self.settings.max_output_tokens)
        if key := api_key(self.settings):
            variables["ANTHROPIC_API_KEY"] = key
        elif route.has_own_login:  # A gateway with its own token must not get the subscription's.
            variables["CLAUDE_CONFIG_DIR"] = str(scratch / "config")
        else:
            variables |= inherited(["CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR"])
        if self.settings.base_url:
            variables["ANTHROPIC_BASE_URL"] = self.settings.base_url
        return variables

    def converse(self, request: Request, scratch: Path, cancel: Event) -> PartialReply:
        arguments = [*_ARGUMENTS, f"--model={self.settings.model}"]
        arguments += ["--system-prompt-file", str(scratch / "system.md")]
        if self.settings.effort:
            arguments.append(f"--effort={self.settings.effort}")
        if kept := claude_route(self.settings).settings:
            (scratch / "route.json").write_text(json.dumps(kept), encoding="utf-8")
            arguments += ["--settings", str(scratch / "route.json")]
        seconds = request.timeout_seconds
        if request.tools or request.turns:
            extra, first = claude_lab.prepare(request, str(self.settings.model), scratch)
            respond = claude_lab.ToolServer(request.tools).respond
            finished = self.run(
                arguments + extra, scratch, cancel, first, seconds, respond, claude_lab.SWITCHES
            )
        else:
            finished = self.run(arguments, scratch, cancel, claude_lab.not_a_command(request.prompt), seconds)
        return _read(finished, self.settings.max_output_tokens)


def _read(finished: Finished, max_output_tokens: int) -> PartialReply:
    partial = PartialReply()
    result, limit, first_count = None, _Limit.model_validate({}), 0
    blocks: list[_Block] = []
    for event in read_events(finished.stdout, _Event):
        if event.type == "assistant" and event.message and event.message.model != "<synthetic>":
            partial.model = event.message.model
            blocks += event.message.content
            first_count = event.message.usage.output_tokens
        elif event.rate_limit_info and event.rate_limit_info.status == "rejected":
            limit = event.rate_limit_info
        elif event.type == "result":
            result = event
    _read_blocks(blocks, partial)
    if result and result.stop_reason is None and partial.calls:
        result.stop_reason = _lost_stop_reason(result, first_count, max_output_tokens)
    if result is None:
        partial.failure = finished.stopped or CallFailure(
            "server", f"claude ended with {finished.describe()}"
        )
    elif result.is_error and result.subtype != _CAP_REACHED:
        _read_error(result, limit, partial)
    elif result.is_error and result.stop_reason is None:
        partial.failure = (
            BROKEN_STREAM  # The client's figure for it omits the output, so the cost is unknown.
        )
    else:
        _read_success(result, partial)
    return partial


def _lost_stop_reason(result: _Event, first_count: int, max_output_tokens: int) -> str | None:
    """The client may reach its cap while it declines a call, and then omits why the reply stopped.

    A stream that ended properly has raised the count of output tokens that it began with.
    """
    output = sum(usage.output for usage in result.usage_by_model.values())
    if output <= first_count:
        return None
    return "max_tokens" if output >= max_output_tokens else "tool_use"


def _read_blocks(blocks: list[_Block], partial: PartialReply) -> None:
    thinking: list[JsonValue] = []
    for block in blocks:
        partial.add(block.text)
        if "thinking" in block.type:
            thinking.append(block.model_dump(exclude_unset=True))
        elif block.type == "tool_use":
            partial.calls.append(ToolCall(id=block.id, name=block.name, arguments=block.arguments))
    partial.thought, partial.thinking = bool(thinking), thinking or None


def _read_success(result: _Event, partial: PartialReply) -> None:
    partial.failure = STOP_FAILURES.get(result.stop_reason or "")
    if not partial.pieces and result.num_turns == 1:
        partial.add(result.result or "")
    usages = result.usage_by_model.values()
    partial.usage = Usage(
        input=sum(usage.input + usage.cache_read + usage.cache_write for usage in usages),
        output=sum(usage.output for usage in usages),
        cache_read=sum(usage.cache_read for usage in usages),
        cache_write=sum(usage.cache_write for usage in usages),
    )
    if all(usage.cost_basis != "unknown" for usage in usages):  # It guesses for a model it does not know.
        partial.reported_usd = result.total_cost_usd or None


def _read_error(result: _Event, limit: _Limit, partial: PartialReply) -> None:
    message = result.result or result.subtype or "claude reported an error"
    resets_at = limit.resets_at
    # A plan's limit that resets may mention credits too, so the words count only if no time is given.
    if _NEEDS_CREDITS.search(f"{limit.error_code} {result.api_error} {'' if resets_at else message}"):
        partial.turned_away(
            CallFailure("quota", f"the model needs usage credits (credits_required): {message}")
        )
    elif result.api_error == "usage_limit_reached":
        partial.turned_away(CallFailure("rate_limit" if resets_at else "quota", message, resets_at))
    elif result.api_error_status:
        partial.http_error(result.api_error_status, message, resets_at)
    elif "/login" in message:
        partial.turned_away(CallFailure("login", message))
    elif result.api_error == "connection_failed" and any(code in message for code in _NEVER_CONNECTED):
        partial.turned_away(CallFailure("unreachable", message))
    else:
        partial.failure = stream_failure(message)
    if result.total_cost_usd:
        partial.unbilled = False
