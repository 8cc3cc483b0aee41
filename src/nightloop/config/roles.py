"""The `[roles.NAME]` tables of loop.toml."""

from pathlib import Path

from pydantic import Field

from nightloop.config.run import Names
from nightloop.config.settings import MOST_TURNS
from nightloop.config.tables import Table


class RoleSettings(Table):
    provider: str | None = None
    prompt: Path | None = None
    """A file of instructions, which is added to every prompt of this role."""
    tools: Names | None = None
    turns: int | None = Field(None, ge=1, le=MOST_TURNS)
    may_ask: Names = ()
    """The roles that it may put questions to."""
    panel: Names = ()
    """For the reviewer: other roles that review each finalist too. All of them must pass it."""
