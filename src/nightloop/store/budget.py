"""A budget that several invocations share through one file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nightloop.errors import UsageError
from nightloop.store.chain import Chain
from nightloop.store.locks import hold

ROUNDING_USD = 1e-9


class SharedBudget:
    """A call gets one line for its reservation, and a later one for its true cost. The last line counts."""

    def __init__(self, path: Path) -> None:
        self._chain = Chain(path)
        self._usd: dict[str, float] = {}
        if self.committed() == 0 and not self._chain.head.lines and _holds_other_data(path):
            raise UsageError(f"--ledger {path} is not a nightloop budget file. Name a new file.")

    def committed(self) -> float:
        for line in self._chain.read():
            if "call" not in line.values or "usd" not in line.values:
                raise UsageError(f"--ledger {self._chain.path} is not a nightloop budget file.")
            self._usd[line.values["call"]] = line.values["usd"]
        return sum(self._usd.values())

    def reserve(self, call: str, usd: float, limit: float) -> bool:
        with self._locked():
            fits = self.committed() - self._usd.get(call, 0) + usd <= limit + ROUNDING_USD
            if fits:
                self._set(call, usd)
            return fits

    def settle(self, call: str, usd: float) -> None:
        with self._locked():
            self.committed()
            if self._usd.get(call) != usd:
                self._set(call, usd)

    def _set(self, call: str, usd: float) -> None:
        self._chain.append({"call": call, "usd": usd})
        self._usd[call] = usd

    @contextmanager
    def _locked(self) -> Iterator[None]:
        path = self._chain.path
        with hold(path.with_name(f".{path.name}.lock"), f"The budget file {path}"):
            yield


def _holds_other_data(path: Path) -> bool:
    """A one-line file of another kind would pass for a torn first line, and be overwritten."""
    opening = b'{"hash":"'
    return path.exists() and not opening.startswith(path.read_bytes()[: len(opening)])
