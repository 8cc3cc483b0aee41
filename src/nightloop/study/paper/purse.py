"""One owner's part in a shared budget."""

from dataclasses import dataclass

from nightloop.store.budget import SharedBudget


@dataclass(frozen=True)
class Purse:
    shared: SharedBudget
    owner: str
    limit: float

    def left(self) -> float:
        return self.limit - self.shared.committed()

    def reserve(self, item: object, usd: float, keep: float = 0) -> bool:
        return self.shared.reserve(f"{self.owner}/{item}", usd, self.limit - keep)

    def settle(self, item: object, usd: float) -> None:
        self.shared.settle(f"{self.owner}/{item}", usd)
