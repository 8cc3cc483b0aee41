"""A record hunt in plain sentences. It says who holds what, and nothing of any solver's average."""

from collections.abc import Iterable

from nightloop.engine.records.table import HuntTable
from nightloop.engine.state.run_state import RunState
from nightloop.report.text import counted, one_line, short
from nightloop.store.best.titles import Title, targets_of

NO_AVERAGE = "The goal is the best solution of each target, so no claim is made about the solver's average."
MOST_SHOWN = 12


def holding(titles: Iterable[Title], solver: str) -> str:
    titles = list(titles)
    held = targets_of(titles, solver)
    names = f" ({one_line(', '.join(held), 200)})" if held else ""
    return f"the best solution of {len(held)} of {counted(len(titles), 'target')}{names}"


def findings(state: RunState, hunt: HuntTable, winner_label: str) -> list[str]:
    champion, winner = state.successor or state.frozen.champion, state.winner
    if winner and state.promoted:
        champion = winner.solver
        opening = f"New champion: {winner_label}, {short(champion)}."
    elif state.successor:
        opening = f"The champion was replaced from outside this run, and is now {short(champion)}."
    else:
        opening = f"The champion is still {short(champion)}."
    return [
        f"{opening} It holds {holding(hunt.titles.values(), champion)}.",
        NO_AVERAGE,
        *_improvements(hunt),
        *_passed_over(hunt),
        *_failures(state, champion),
    ]


def taken(title: Title) -> str:
    return f"{title.target}: a new best solution, {title.value:.15g}, by {short(title.solver)}"


def _improvements(hunt: HuntTable) -> list[str]:
    before = {title.target: title.value for title in hunt.opening.titles} if hunt.opening else {}
    lines = [
        taken(title) + (f". It was {before[target]:.15g}." if target in before else ".")
        for target, title in sorted(hunt.taken.items())
    ]
    if len(lines) > MOST_SHOWN:
        return [*lines[:MOST_SHOWN], f"{len(lines) - MOST_SHOWN} more targets have a new best solution."]
    return lines or ["No target has a better solution than before."]


def _passed_over(hunt: HuntTable) -> list[str]:
    return [
        f"{short(solver)} holds {holding(hunt.titles.values(), solver)}. Its solutions stand, "
        f"but it cannot be the champion: {one_line(reason, 200).rstrip('.')}."
        for solver, reason in (hunt.counted.passed_over if hunt.counted else {}).items()
    ]


def _failures(state: RunState, champion: str) -> list[str]:
    failed = [cell for cell in state.all_cells() if cell.solver == champion and cell.failure]
    if not failed:
        return []
    last_line = failed[0].detail.strip().rpartition("\n")[2]
    cause = one_line(f"{failed[0].failure} on {failed[0].draw.label}: {last_line}")
    return [f"The champion failed {counted(len(failed), 'cell')} ({cause})."]
