"""What the host asks of the examiner, and what comes back. Both cross as JSON."""

from dataclasses import dataclass, field
from typing import Any

PROGRESS = "checking: "
"""A line that starts with this is printed on stderr before each call, to show where the process died."""


@dataclass(frozen=True)
class Request:
    direction: str
    verifier_seconds: float
    targets: list[str]
    """The solver runs on the first target."""
    files: dict[str, str] = field(default_factory=dict)
    """The targets that `read_instance` reads, and their paths."""
    options: dict[str, str] = field(default_factory=dict)
    """What `read_instance` gets besides the path."""
    solution: str | None = None
    """The starting solver's answer, as JSON. With it the verifier is checked; without it, the instances."""


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    remedy: str = ""
    """It is empty if the check passed."""
    fatal: bool = True

    @property
    def failed(self) -> bool:
        return self.fatal and bool(self.remedy)


@dataclass(frozen=True)
class Reply:
    findings: list[Finding]
    instance: str | None = None
    """The first target's packed instance, in Base64."""


def listed(items: list[Any], limit: int = 3) -> str:
    more = f"; and {len(items) - limit} more" if len(items) > limit else ""
    return "; ".join(map(str, items[:limit])) + more
