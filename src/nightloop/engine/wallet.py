"""A run's money: reserve the worst case, then settle."""

from pathlib import Path

from nightloop.config.providers import ProviderSettings
from nightloop.config.run import RunSettings
from nightloop.engine.state.run_state import RunState
from nightloop.errors import UsageError
from nightloop.models.choice import ModelChoice
from nightloop.models.prices import reservation
from nightloop.store.budget import ROUNDING_USD, SharedBudget

UNKNOWN_PRICE_USD = 1.0
"""What a call of unknown price is reserved and charged at, unless --call-budget says otherwise."""


def worst_case(provider: ProviderSettings, settings: RunSettings, prompt_bytes: int) -> float:
    known = reservation(provider, prompt_bytes)
    return settings.call_budget or UNKNOWN_PRICE_USD if known is None else known


def check_call_budget(choice: ModelChoice, settings: RunSettings, prompt_bytes: int) -> None:
    if settings.call_budget is None:
        return
    for name, provider in choice.providers.items():
        needed = worst_case(provider, settings, prompt_bytes)
        if needed > settings.call_budget + ROUNDING_USD:
            raise UsageError(
                f"--call-budget {settings.call_budget:g} is too small for one full reply from {name}, which "
                f"can cost ${needed:.4g}. Raise it, or lower that provider's max_output_tokens."
            )


class Wallet:
    def __init__(self, state: RunState, choice: ModelChoice, shared: Path | None) -> None:
        self._state = state
        self._models = choice
        self._shared = SharedBudget(shared) if shared else None

    def worst_case(self, provider: str, prompt_bytes: int) -> float:
        return worst_case(self._models.providers[provider], self._state.settings, prompt_bytes)

    def for_review(self, prompt_bytes: int) -> float:
        """Kept in hand while proposing. A review's prompt holds the code and its diff."""
        if self._state.frozen.is_short:
            return 0.0
        return max(self.worst_case(name, 2 * prompt_bytes) for name in self._models.providers)

    def left(self) -> float:
        own = self._state.conversation.committed_usd
        return self._state.limits.budget - max(own, self._shared.committed() if self._shared else 0)

    def fits(self, usd: float) -> bool:
        return usd <= self.left() + ROUNDING_USD

    def reserve(self, call: int, usd: float, keep: float) -> bool:
        """Whether the call may start, with `keep` still left over."""
        limit = self._state.limits.budget - keep
        return self.fits(usd + keep) and (
            not self._shared or self._shared.reserve(self._key(call), usd, limit)
        )

    def settle(self, call: int, usd: float) -> None:
        if self._shared:
            self._shared.settle(self._key(call), usd)

    def _key(self, call: int) -> str:
        return f"{self._state.frozen.uid}/{call}"
