"""The alpha that ledgers and evidence say was spent. It is their copy of what the journal should hold."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from nightloop.engine.state.history import targets_key
from nightloop.errors import DamagedError
from nightloop.stats.confirmation import Plan
from nightloop.store.best.champions import Champions
from nightloop.store.chain import salvage
from nightloop.store.events import ConfirmationOpened, Frozen
from nightloop.store.journal import JOURNAL, remedy
from nightloop.store.workspace import Workspace


@dataclass
class Spending:
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The journal's entry for each confirmation, by its identity."""
    reached: dict[str, float] = field(default_factory=dict)
    """For each champion that a run has met, the most that is known to be spent under --lifetime-alpha."""

    def add(self, frozen: Frozen, candidate: str, plan: Plan, carried: bool) -> None:
        if carried and not plan.journal_entry:
            return  # The first release did not record which run had paid for it.
        identity = plan.journal_entry or f"{frozen.uid}/{candidate}"  # as the first release named it
        entry = {"id": identity, "type": "opened", "champion": frozen.champion, "alpha": plan.alpha}
        self.entries[identity] = entry | {"targets": targets_key(frozen)}
        if plan.lifetime_alpha is not None:
            self.entries[identity]["lifetime_alpha"] = plan.lifetime_alpha
            total = plan.spent_before + plan.alpha
            self.reached[frozen.champion] = max(total, self.reached.get(frozen.champion, 0))

    def read_ledgers(self, workspace: Workspace, problem: str) -> None:
        for folder in workspace.run_folders(problem):
            lines = salvage(folder.ledger, containing=(b'"frozen"', b'"confirmation_opened"')).sound
            # A ledger that cannot be read is reported in its own right.
            with suppress(ValueError, IndexError):
                frozen = Frozen.model_validate(lines[0])
                self.reached.setdefault(frozen.champion, 0)
                for line in lines:
                    if line.get("type") == "confirmation_opened":
                        opened = ConfirmationOpened.model_validate(line)
                        self.add(frozen, opened.candidate, opened.plan, bool(opened.carried_from))

    def read_evidence(self, champions: Champions) -> None:
        with suppress(DamagedError):
            for entry in champions.history():
                with suppress(DamagedError):
                    champion = champions.archived(entry)
                    self.reached.setdefault(champion.solver.hash, 0)
                    if evidence := champion.evidence():
                        for test in evidence.confirmations:
                            self.add(evidence.frozen, test.candidate, test.plan, bool(test.carried_from))


def lost_journal(workspace: Workspace, problem: str) -> str | None:
    """Say so if the journal is empty or missing though runs have spent alpha. Otherwise this is quick."""
    path, spending = workspace.memory(problem) / JOURNAL, Spending()
    if path.exists() and path.stat().st_size:
        return None
    spending.read_ledgers(workspace, problem)
    # The first release spent nothing under --lifetime-alpha. A live run may have written both just now.
    if not any(spending.reached.values()) or (path.exists() and path.stat().st_size):
        return None
    return f"{workspace.relative(path)} is empty or missing, though runs have spent alpha. {remedy(path)}"
