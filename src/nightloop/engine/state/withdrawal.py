"""A promotion is withdrawn when a later run proves that the promoted solver gives wrong answers."""

from nightloop.engine.state.history import History
from nightloop.engine.state.rechecks import line_of_champions
from nightloop.engine.state.run_state import RunState
from nightloop.errors import DamagedError
from nightloop.search.quoting import one_line
from nightloop.store.best.champions import Champions
from nightloop.store.chain import Chain
from nightloop.store.journal import JOURNAL, read_journal
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import Workspace

_ENTRY_TYPE = "answers_checked"


def keep_findings(workspace: Workspace, state: RunState, is_repository: bool) -> None:
    """Write down where the promoted solver was wrong in this run, or was right after having been wrong."""
    frozen = state.frozen
    champion = Champions(workspace, frozen.problem).current()
    evidence = champion.evidence() if champion else None
    if not champion or not evidence or not evidence.confirmed:
        return
    if frozen.rules_hash == evidence.frozen.rules_hash and not is_repository:
        mistakes = []  # Under the rules that confirmed it, a rare failure is the retest's business.
    else:
        mistakes = [cell for cell in _cells(state, champion.solver.hash) if _is_wrong(cell, is_repository)]
    wrong = {cell.draw.label: one_line(workspace.portable(cell.detail), 200) for cell in mistakes}
    answered = {cell.draw.label for cell in _cells(state, champion.solver.hash) if not cell.failure}
    earlier = _standing(workspace, frozen.problem, champion.solver.hash)
    # Only other rules can clear it: a second try under the same ones proves nothing.
    cleared = [each for each in earlier if each in answered and earlier[each][0] != frozen.rules_hash]
    if wrong or cleared:
        entry = {"type": _ENTRY_TYPE, "solver": champion.solver.hash, "rules": frozen.rules_hash}
        with History(workspace, frozen.problem).journal.open() as journal:
            journal.add(
                f"{frozen.uid}/answers/{sorted(wrong)}/{cleared}",
                {**entry, "run_id": frozen.run_id, "wrong": wrong, "cleared": cleared},
            )


def withdrawal(workspace: Workspace, problem: str) -> str | None:
    """Say why the champion's promotion no longer stands, and what to do. This only reads."""
    champions = Champions(workspace, problem)
    champion = champions.current()
    if not champion or not (wrong := _standing(workspace, problem, champion.solver.hash)):
        return None
    line = line_of_champions(champions.history(), champion.folder.name)
    if len(line) < 2:
        raise DamagedError(f"{champion.folder} holds a promotion with no predecessor.")
    _, finding = next(iter(wrong.values()))
    return (
        f"The promotion of {champion.solver.hash[:12]} is withdrawn, so it cannot be published: {finding}. "
        f"To roll it back: loop rollback --problem {problem} --to {line[-2].number}"
    )


def _cells(state: RunState, solver: str) -> list[CellRecord]:
    return [cell for cell in state.all_cells() if cell.solver == solver and not cell.reused]


def _is_wrong(cell: CellRecord, is_repository: bool) -> bool:
    """A patch is also wrong if the repository's own build, tests or benchmark fail on it."""
    failed_command = is_repository and "command exited with status" in cell.detail
    return cell.failure == "infeasible" or (cell.failure in ("warm_up", "crash") and failed_command)


def _standing(workspace: Workspace, problem: str, solver: str) -> dict[str, tuple[str, str]]:
    """For each target on which the solver stands refuted, the hash of the rules and what was found."""
    standing: dict[str, tuple[str, str]] = {}
    for line in read_journal(Chain(workspace.memory(problem) / JOURNAL)):
        entry = line.values
        if entry["type"] == _ENTRY_TYPE and entry["solver"] == solver:
            for target in entry["cleared"]:
                standing.pop(target, None)
            for target, detail in entry["wrong"].items():
                standing[target] = entry["rules"], f"run {entry['run_id']} proved it wrong ({detail})"
    return standing
