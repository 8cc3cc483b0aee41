"""One `[providers.NAME]` table of loop.toml."""

import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, JsonValue, SecretStr, model_validator

from nightloop.config.serving import ServeSettings
from nightloop.config.settings import MOST_TURNS
from nightloop.config.tables import Table

ProviderKind = Literal["claude-cli", "codex-cli", "anthropic", "openai", "openai-compatible", "command"]

USUAL_KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}

USUAL_CONTEXT_TOKENS = 200_000
"""This stands for "not stated". A stored run's settings hash leaves out defaults, so it must not change."""

# These would void the reservation, offer tools or replace the prompt.
_RESERVED_PARAMETERS = frozenset(
    {"model", "messages", "input", "system", "instructions", "stream", "tools", "functions", "mcp_servers"}
    | {"max_tokens", "max_output_tokens", "max_completion_tokens", "n_predict", "n", "best_of"}
)


class Price(Table):
    """USD per million tokens, and per call."""

    input: float = Field(0, ge=0)
    output: float = Field(0, ge=0)
    call: float = Field(0, ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)
    """Input that is read from a cache or written to one costs the same as other input, unless these say."""


class ProviderSettings(Table):
    model_config = ConfigDict(hide_input_in_errors=True)

    kind: ProviderKind
    family: str
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    command: tuple[str, ...] = ()
    price: Price | None = None
    max_output_tokens: int = Field(32_000, gt=0)
    context_tokens: int = Field(USUAL_CONTEXT_TOKENS, gt=0)
    """How much the model can hold. Unless this is stated, the size is learned."""
    turns: int | None = Field(None, ge=1, le=MOST_TURNS)
    effort: str | None = None
    timeout_seconds: float = Field(1200, gt=0)
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    token_limit_parameter: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """What an openai-compatible server calls the output limit."""
    tool_calls: bool = True
    """Whether an openai-compatible server has tool calls. Without them, tools are called as text."""
    serve: ServeSettings | None = None
    """With this in place of `base_url`, nightloop starts the server itself."""
    _served_key: SecretStr = SecretStr("")

    @property
    def served_key(self) -> str:
        return self._served_key.get_secret_value()

    def served_at(self, base_url: str, key: str) -> Self:
        """These settings for a server that is running. Its key is no field, so it is never stored."""
        reached = self.model_copy(update={"base_url": base_url})
        reached._served_key = SecretStr(key)
        return reached

    @property
    def key_variable(self) -> str | None:
        """The only environment variable that this provider's API key may come from."""
        return self.api_key_env or USUAL_KEY_VARIABLES.get(self.kind)

    @model_validator(mode="before")
    @classmethod
    def _is_free_if_served(cls, table: Any) -> Any:
        return {"price": Price(), **table} if isinstance(table, dict) and table.get("serve") else table

    @model_validator(mode="after")
    def _is_reached_in_one_way(self) -> Self:
        if self.serve and self.kind != "openai-compatible":
            raise ValueError(f"'serve' is for the kind 'openai-compatible', not for {self.kind!r}")
        if self.serve and (self.base_url or self.api_key_env):
            raise ValueError(
                "with 'serve', nightloop makes the address and key: no 'base_url' or 'api_key_env'"
            )
        return self

    @model_validator(mode="after")
    def _complete(self) -> Self:
        address = "serve" if self.serve else "base_url"
        needed = {"command": ["command"], "openai-compatible": ["model", address]}
        for key in needed.get(self.kind, ["model"]):
            if not getattr(self, key):
                raise ValueError(f"a provider of kind {self.kind!r} needs {key!r}")
        return self

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        """Settings are written to the ledger. These messages quote nothing: the bad value may be a key."""
        if self.api_key_env is not None and not re.fullmatch(r"[A-Za-z_]\w*", self.api_key_env):
            raise ValueError("'api_key_env' takes the name of an environment variable, never the key itself")
        if self.base_url is not None:
            url = urlsplit(self.base_url)
            if url.username or url.password or url.query:
                raise ValueError("'base_url' may hold no password or query; name the key with 'api_key_env'")
            if url.scheme not in ("http", "https") or not url.hostname:
                raise ValueError("'base_url' must look like http://HOST:PORT/PATH or https://HOST/PATH")
        return self

    @model_validator(mode="after")
    def _parameters_can_be_sent(self) -> Self:
        if self.parameters and self.kind in ("claude-cli", "codex-cli", "command"):
            raise ValueError(f"a provider of kind {self.kind!r} takes no 'parameters'")
        if not self.tool_calls and self.kind != "openai-compatible":
            raise ValueError(f"'tool_calls' is for the kind 'openai-compatible', not for {self.kind!r}")
        if reserved := sorted(_RESERVED_PARAMETERS & self.parameters.keys()):
            raise ValueError(
                f"'parameters' may not set {reserved[0]!r}: nightloop sets the prompt and the tools, "
                "and 'max_output_tokens' limits the reply"
            )
        return self
