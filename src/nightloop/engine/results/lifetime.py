"""Rechecking the promise that all confirmations against one champion share --lifetime-alpha."""

import math
from pathlib import Path

from nightloop.stats.confirmation import Plan
from nightloop.store.chain import Chain
from nightloop.store.journal import read_journal


def flaw_in_promise(plan: Plan, champion: str, journal: Path) -> str | None:
    """Evidence from before this promise existed states none, and so cannot break it."""
    if plan.lifetime_alpha is None:
        return None
    if plan.spent_before + plan.alpha > plan.lifetime_alpha * (1 + 1e-9):
        return f"its alpha takes the total against that champion beyond {plan.lifetime_alpha:g}"
    spent, before = 0.0, None
    # A bundle has no journal, so there the evidence has the last word.
    for line in read_journal(Chain(journal)):
        entry = line.values
        if entry["type"] == "repaired":
            # A repair restores the totals, but not the order in which the earlier lines spent them.
            spent, before = spent + entry["owed"].get(champion, 0), None
        elif entry["type"] == "opened" and entry["champion"] == champion and "lifetime_alpha" in entry:
            if entry["id"] == plan.journal_entry:
                before = spent
            spent += entry["alpha"]
    if before is not None and not math.isclose(before, plan.spent_before, abs_tol=1e-12):
        return f"it says that {plan.spent_before:g} was spent before it, and the journal says {before:g}"
    return None
