"""Money for model calls. The worst case is reserved before a call, and the true cost is settled after it."""

from nightloop.store.budget import ROUNDING_USD, SharedBudget


class Budget:
    """What one run, study or paper may spend. With a shared file, the others' spending counts too."""

    def __init__(self, owner: str, limit: float, shared: SharedBudget | None = None) -> None:
        self._owner = owner
        self.limit = limit
        self._shared = shared
        self._usd: dict[str, float] = {}

    def left(self) -> float:
        everyone = self._shared.committed() if self._shared else 0
        return self.limit - max(sum(self._usd.values()), everyone)

    def fits(self, usd: float) -> bool:
        return usd <= self.left() + ROUNDING_USD

    def reserve(self, item: int | str, usd: float, keep: float = 0) -> bool:
        """Set money aside for an item. Return False if that would leave less than `keep`."""
        key = self._key(item)
        others = sum(held for name, held in self._usd.items() if name != key)
        if others + usd + keep > self.limit + ROUNDING_USD:
            return False
        if self._shared and not self._shared.reserve(key, usd, self.limit - keep):
            return False
        self._usd[key] = usd
        return True

    def settle(self, item: int | str, usd: float) -> None:
        """Replace an item's reservation by its cost. Doing this twice changes nothing."""
        self._usd[self._key(item)] = usd
        if self._shared:
            self._shared.settle(self._key(item), usd)

    def _key(self, item: int | str) -> str:
        return f"{self._owner}/{item}"
