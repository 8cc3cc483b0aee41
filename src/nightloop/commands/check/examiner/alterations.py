"""Ways to spoil a good solution, whatever its shape."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

MAX_ANSWER_BYTES = 7_000_000  # a worker passes on no more than 8 MB
MAX_ENTRIES = 1_000_000
MAX_PLACES = 40

Place = tuple[str | int, ...]
Kind = Literal["nonsense", "shape", "number"]
"""What a verifier may make of an alteration.

Nonsense is never feasible. A solution of another shape may be feasible, but is unlikely to be better. A
solution with another number may well be better.
"""

TEXT = "not a solution"
_ANYWHERE: list[tuple[str, Kind, object]] = [
    ("wrong type (null)", "nonsense", None),
    ("wrong type (text)", "nonsense", TEXT),
    ("wrong type (true)", "number", True),
    ("an empty list", "shape", []),
    ("an empty object", "shape", {}),
    ("wrong type (nested lists)", "shape", [[[]]]),
    ("NaN", "nonsense", math.nan),
    ("infinity", "nonsense", math.inf),
    ("minus infinity", "nonsense", -math.inf),
    ("a huge number (1e308)", "shape", 1e308),
    ("a huge negative number (-1e308)", "shape", -1e308),
    ("a huge integer (10^18)", "shape", 10**18),
]


@dataclass(frozen=True)
class Alteration:
    what: str
    kind: Kind
    place: Place
    replacement: object

    def applied_to(self, solution_json: str) -> Any:
        """A fresh copy, with nothing shared between its parts, as if a worker had sent it."""
        holder = {"solution": json.loads(solution_json)}
        *steps, last = ("solution", *self.place)
        parent: Any = holder
        for step in steps:
            parent = parent[step]
        parent[last] = json.loads(json.dumps(self.replacement))
        return holder["solution"]

    def __str__(self) -> str:
        steps = "".join(f"[{step!r}]" for step in self.place)
        return f"{self.what} at solution{steps}" if steps else f"{self.what} as the solution"


def alterations(solution: object) -> Iterator[Alteration]:
    """Yield the alterations. The huge lists come last, because a hang ends the attack."""
    places = sorted(_places(solution, ()), key=lambda found: len(found[0]))[:MAX_PLACES]
    for place, part in places:
        for what, kind, replacement in (*_ANYWHERE, *_variants(part)):
            if json.dumps(replacement) != json.dumps(part):
                # Text or null in place of text or null may be as good a value as the original.
                excused = kind == "nonsense" and (part is None or isinstance(part, str))
                yield Alteration(what, "shape" if excused else kind, place, replacement)
    lists = [(place, part) for place, part in places if isinstance(part, list) and part]
    for place, part in lists[:2]:
        copies = min(MAX_ENTRIES // len(part), MAX_ANSWER_BYTES // len(json.dumps(part)))
        if copies > 1:
            yield Alteration(f"a huge list ({copies * len(part):,} entries)", "shape", place, part * copies)


def _places(part: object, place: Place) -> Iterator[tuple[Place, object]]:
    """Yield the part, then the first fields of an object or the entries at both ends of a long list."""
    yield place, part
    if isinstance(part, dict):
        for key in list(part)[:8]:
            yield from _places(part[key], (*place, key))
    elif isinstance(part, list):
        for index in range(len(part)) if len(part) <= 3 else (0, len(part) - 1):
            yield from _places(part[index], (*place, index))


def _variants(part: object) -> Iterator[tuple[str, Kind, object]]:
    if isinstance(part, list) and part:
        yield "wrong length (one entry fewer)", "shape", part[:-1]
        yield "wrong length (only the first entry)", "shape", part[:1]
        yield "wrong length (one entry more)", "shape", [*part, part[-1]]
        yield "wrong length (every entry twice)", "shape", part * 2
        yield "one entry repeated throughout", "number", part[:1] * len(part)
    elif isinstance(part, dict):
        for key in list(part)[:8]:
            yield f"no key {key!r}", "shape", {name: value for name, value in part.items() if name != key}
    elif isinstance(part, int | float):
        yield "a negative number", "number", -abs(part) - 1
        yield "a fraction", "number", part + 0.5
