"""best/<problem>/solutions/: the best verified solution ever seen on each target, whoever found it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote

import orjson
from pydantic import JsonValue

from nightloop.errors import DamagedError, ProblemError
from nightloop.files import write_atomically
from nightloop.problem.manifest import Metric
from nightloop.problem.solver import Solver
from nightloop.store.best.champions import Champions
from nightloop.store.best.finders import Finders
from nightloop.store.best.titles import Credit
from nightloop.store.chain import is_sealed, sealed
from nightloop.store.formats import Document, NewerFormatError
from nightloop.store.measurements import gain_between


class BestSolution(Document):
    target: str
    instance: str
    rules_hash: str
    value: float
    solver: str
    run_id: str
    solution: JsonValue
    found_at: float = 0
    credit: Credit | None = None
    """Only a record hunt sets this, and it then keeps the solver in finders/."""

    @property
    def answer(self) -> bytes:
        return orjson.dumps(self.solution)

    def to_bytes(self) -> bytes:
        return sealed(self.model_dump_json().encode())

    @classmethod
    def from_bytes(cls, data: bytes, path: Path) -> Self:
        best = super().from_bytes(data, path)
        if not is_sealed(data):
            raise DamagedError(f"{path} does not match its own hash.")
        return best


class BestSolutions:
    def __init__(self, champions: Champions) -> None:
        self._champions = champions
        self._to_beat: dict[str, float] = {}

    def paths(self) -> list[Path]:
        return sorted(self._champions.folder.glob("solutions/*.json"))

    def path(self, target: str) -> Path:
        return self._champions.folder / "solutions" / f"{quote(target, safe='')}.json"

    def get(self, target: str) -> BestSolution | None:
        path = self.path(target)
        return BestSolution.from_bytes(path.read_bytes(), path) if path.exists() else None

    def could_improve(self, metric: Metric, target: str, value: float) -> bool:
        """Check against the value in memory, so that most cells need neither the lock nor the disk."""
        return gain_between(metric, self._to_beat.get(target), value) > 0

    def offer(
        self,
        metric: Metric,
        new: BestSolution,
        evaluate: Callable[[object], float],
        finder: Solver | None = None,
    ) -> None:
        """Keep `new` if it is the best so far, and with it the `finder`, if that is given.

        A damaged file is left for `loop verify` to report, so that it does not end a night.
        """
        with self._champions.locked(), suppress(DamagedError, NewerFormatError):
            stored = self.get(new.target)
            best = under_rules(stored, new.instance, new.rules_hash, evaluate) if stored else None
            if best is None or gain_between(metric, best.value, new.value) > 0:
                best = new
            if best != stored:
                self._champions.protect_line_ends()
                if finder and best is new:  # It goes first, so that no solution is ever without it.
                    Finders(self._champions).keep(finder)
                write_atomically(self.path(new.target), best.to_bytes())
            self._to_beat[new.target] = best.value


def under_rules(
    stored: BestSolution, instance: str, rules_hash: str, evaluate: Callable[[object], float]
) -> BestSolution | None:
    """If the problem has changed, value the stored solution again. Return None if it is now refused."""
    rules = {"instance": instance, "rules_hash": rules_hash}
    if stored.model_dump(include=set(rules)) == rules:
        return stored
    try:
        return stored.model_copy(update={**rules, "value": evaluate(stored.solution)})
    except (ValueError, ProblemError):
        return None
