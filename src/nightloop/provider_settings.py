"""One `[providers.NAME]` table of loop.toml."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

ProviderKind = Literal["claude-cli", "codex-cli", "anthropic", "openai", "openai-compatible", "command"]


class Table(BaseModel):
    """A table of settings: immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Price(Table):
    """USD per million tokens, and per call."""

    input: float = Field(0, ge=0)
    output: float = Field(0, ge=0)
    call: float = Field(0, ge=0)


class ProviderSettings(Table):
    kind: ProviderKind
    family: str
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    command: tuple[str, ...] = ()
    price: Price | None = None
    max_output_tokens: int = Field(32_000, gt=0)
    effort: str | None = None
    timeout_seconds: float = Field(1200, gt=0)
    parameters: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = {"command": ["command"], "openai-compatible": ["model", "base_url"]}
        for key in needed.get(self.kind, ["model"]):
            if not getattr(self, key):
                raise ValueError(f"a provider of kind {self.kind!r} needs {key!r}")
        return self
