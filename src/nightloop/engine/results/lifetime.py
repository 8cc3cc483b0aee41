"""Rechecking the promise that all confirmations against one champion share --lifetime-alpha."""

import math
from pathlib import Path

from nightloop.stats.confirmation import Plan
from nightloop.store.chain import Chain


def flaw_in_promise(plan: Plan, champion: str, journal: Path) -> str | None:
    """Evidence from before this promise existed states none, and so cannot break it."""
    if plan.lifetime_alpha is None:
        return None
    if plan.spent_before + plan.alpha > plan.lifetime_alpha * (1 + 1e-9):
        return f"its alpha takes the total against that champion beyond {plan.lifetime_alpha:g}"
    spent = 0.0
    for line in Chain(journal).read():  # A bundle has no journal, so there the evidence has the last word.
        entry = line.values
        if entry["type"] == "opened" and entry["champion"] == champion and "lifetime_alpha" in entry:
            if entry["id"] == plan.journal_entry and not math.isclose(
                spent, plan.spent_before, abs_tol=1e-12
            ):
                return (
                    f"it says that {plan.spent_before:g} was spent before it, and the journal says {spent:g}"
                )
            spent += entry["alpha"]
    return None
