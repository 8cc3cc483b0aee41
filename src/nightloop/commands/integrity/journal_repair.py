"""Rebuilding a damaged journal without giving back any alpha that was spent."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nightloop.engine.state.history import History
from nightloop.engine.state.rechecks import journal_entry
from nightloop.engine.state.run_state import read_state
from nightloop.engine.state.spending import Spending
from nightloop.errors import DamagedError, UsageError
from nightloop.files import write_atomically
from nightloop.problem.solver import sha256
from nightloop.stats.leading import lifetime_share
from nightloop.store.best.champions import Champions
from nightloop.store.chain import Salvage, salvage
from nightloop.store.journal import Journal
from nightloop.store.workspace import Workspace

_SHORTEST_SPENDING_BYTES = 300
"""No line that spends alpha is shorter, so this bounds how many of them a lost stretch can have held."""

Entry = dict[str, Any]


def repair_journal(workspace: Workspace, problem: str, *, lost_files: bool) -> list[str]:
    """Return what was done, in sentences. `lost_files` says that files which it may name have gone."""
    journal, spending = History(workspace, problem).journal, Spending()
    with journal.locked():
        spending.read_ledgers(workspace, problem)
        found = salvage(journal.path)
        kept = {entry["id"] for entry in found.sound}
        if not (found.damaged or lost_files or spending.entries.keys() - kept):
            return []
        spending.read_evidence(Champions(workspace, problem))
        with suppress(UsageError):  # The lost lines may be the only trace of the first champion.
            spending.reached.setdefault(workspace.problem(problem).starting_solver.hash, 0)
        restored = [entry for identity, entry in spending.entries.items() if identity not in kept]
        rechecks = [entry for entry in _rechecks(workspace, problem) if entry["id"] not in kept]
        entries = [*found.sound, *restored, *rechecks]
        unknown = 0 if journal.is_indexed_to(found.last_hash) else _could_have_spent(found)
        owed = _owed(workspace, journal, entries, spending, unknown)
        old = journal.path.read_bytes() if journal.path.exists() else b""
        aside = journal.path.with_name(f"journal.damaged-{sha256(old)[:12]}.jsonl")
        if old:
            write_atomically(aside, old)
        journal.rewrite([*entries, {"id": f"repair/{sha256(old)}", "type": "repaired", "owed": owed}])
    done = [
        f"Rebuilt the journal. Lines kept: {len(found.sound)}. Lines lost: {len(found.damaged)}.",
        f"Confirmations whose alpha was restored from ledgers and evidence: {len(restored)}.",
    ]
    if unknown:
        done.append(
            "What the lost lines spent cannot be known for certain. To be safe, each champion is also "
            f"charged the most that they could have spent, in at most {unknown} more confirmations."
        )
    done.append("Any open confirmation was closed. Its alpha stays spent, and its candidate may run again.")
    return [*done, f"The old journal is kept as {workspace.relative(aside)}."] if old else done


def _rechecks(workspace: Workspace, problem: str) -> Iterator[Entry]:
    """What finished runs found in their rechecks. Losing one could hide that the champion is refuted."""
    for folder in workspace.run_folders(problem):
        with suppress(DamagedError):  # A ledger that cannot be read is reported in its own right.
            if (state := read_state(folder)) and state.concluded:
                for each in state.rechecks.underway.values():
                    yield journal_entry(state.frozen.uid, each.so_far)


def _could_have_spent(found: Salvage) -> int:
    """Each lost line counts once. A stretch that is no longer one line of text may have been several."""
    return sum(
        max(len(line) // _SHORTEST_SPENDING_BYTES, 1) if b"\0" in line or line.count(b'"hash"') != 1 else 1
        for line in found.damaged
    )


def _owed(
    workspace: Workspace, journal: Journal, entries: list[Entry], spending: Spending, unknown: int
) -> dict[str, float]:
    """For each champion, the alpha that was or may have been spent beyond what the entries add up to."""
    counted: dict[str, float] = defaultdict(float)
    limit = workspace.config.lifetime_alpha
    for entry in entries:
        if entry["type"] == "opened" and "lifetime_alpha" in entry:
            counted[entry["champion"]] += entry["alpha"]
            limit = max(limit, entry["lifetime_alpha"])
        for champion, alpha in entry.get("owed", {}).items():
            counted[champion] += alpha
    at_worst = 0.0
    for _ in range(unknown):
        at_worst += lifetime_share(limit, at_worst)
    indexed = journal.last_indexed("lifetime")
    owed = {}
    for champion in sorted({*counted, *spending.reached, *indexed}):
        known = max(counted[champion], spending.reached.get(champion, 0), indexed.get(champion, 0))
        owed[champion] = max(known, min(known + at_worst, limit)) - counted[champion]
    return owed
