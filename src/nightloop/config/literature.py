"""The `[literature]` table of loop.toml."""

import os
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from nightloop.config.run import Names
from nightloop.config.tables import Table, did_you_mean

SOURCES = ("references", "openalex", "arxiv")
ARXIV_DELAY_SECONDS = 3.0
"""arXiv's terms of use allow one request in this time."""


class LiteratureSettings(Table):
    sources: Names = ()
    open_papers: int = Field(2, ge=0, le=5)
    """How many of the open papers that a search finds are downloaded and read."""
    timeout_seconds: float = Field(60, gt=0, le=3600)
    """The time for one catalogue's answer or one download, with its waits and retries."""
    openalex_url: str = "https://api.openalex.org"
    openalex_key_env: str = "OPENALEX_API_KEY"
    arxiv_url: str = "https://export.arxiv.org/api/query"
    arxiv_delay_seconds: float = Field(ARXIV_DELAY_SECONDS, ge=0, le=60)

    @property
    def openalex_key(self) -> str:
        return os.environ.get(self.openalex_key_env, "").strip() if "openalex" in self.sources else ""

    @field_validator("sources")
    @classmethod
    def _are_known(cls, sources: tuple[str, ...]) -> tuple[str, ...]:
        for name in sources:
            if name.lower() not in SOURCES:
                hint = did_you_mean(name, SOURCES)
                raise ValueError(f"there is no source {name!r}.{hint} Choose from {', '.join(SOURCES)}")
        return tuple(dict.fromkeys(name.lower() for name in sources))

    @field_validator("openalex_url", "arxiv_url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it must be an address that starts with http:// or https://")
        if parts.query or parts.fragment or parts.username:
            raise ValueError("it must end with its path, and hold no password")
        return url.strip().rstrip("/")

    @model_validator(mode="after")
    def _keeps_to_the_terms_of_arxiv(self) -> Self:
        if is_at_arxiv(self.arxiv_url) and self.arxiv_delay_seconds < ARXIV_DELAY_SECONDS:
            raise ValueError(f"arxiv_delay_seconds may be below {ARXIV_DELAY_SECONDS:g} only for a mirror")
        return self


def is_at_arxiv(url: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith(".arxiv.org")
