"""What a run does not show."""

from nightloop.engine.state.run_state import RunState
from nightloop.report.records import NO_AVERAGE
from nightloop.report.text import counted


def limits_of_the_claim(state: RunState) -> list[str]:
    frozen = state.frozen
    hosts = ", ".join(sorted({cell.host_class for cell in state.all_cells()} - {""})) or "this machine"
    lines = [
        *(_of_research(state) if frozen.mode == "research" else _of_reruns(state)),
        f"Cells had {frozen.seconds:g} s each{frozen.cell_size.if_bigger}, on {hosts}. "
        "With another time limit or machine the solvers may compare differently.",
    ]
    lines.append(f"Each value is {frozen.value_source}.")
    if not frozen.isolated:
        lines.append(f"The {frozen.sandbox} sandbox does not isolate: a solver could have read any file.")
    if state.concluded and not state.concluded.claims.beats_record:
        lines.append("No record is claimed.")
    if state.concluded and state.winner and state.concluded.claims.why_not:
        lines.append(f"It cannot be published: {state.concluded.claims.why_not}.")
    return lines


def _of_reruns(state: RunState) -> list[str]:
    targets = counted(len(state.frozen.targets), "development target")
    return [f"This run only measures the champion, on {targets}. It compares no candidate."]


def _of_research(state: RunState) -> list[str]:
    if state.hunt:
        return [
            NO_AVERAGE,
            "A best solution may have been lucky, and may have been built on another solver's.",
        ]
    lines = ["Race gains flatter, because the race picked the best-looking of the candidates."]
    if state.frozen.is_short:
        lines.append(
            f"This is a short run: the champion was confirmed at {state.frozen.champion_seconds:g} s a cell, "
            "and a run with less time cannot promote."
        )
    if not state.winner:
        return ["Nothing has been confirmed. That does not show that no candidate is better.", *lines]
    plan = state.confirmations[-1].opened.plan
    return [
        f"The claim is that the mean gain, capped at {plan.cap:.2%} a pair, is positive on "
        f"{state.frozen.population.describe()}. It says nothing of other instances, or of any single one.",
        f"A candidate that is no better passes this confirmation with a chance of at most {plan.alpha:.2%}.",
        "The intervals are exact for normally distributed gains, and approximate otherwise.",
        *lines,
    ]
