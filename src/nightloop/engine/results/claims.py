"""What a run may claim: to beat the champion, the baseline or a record. Each is its own claim."""

import orjson

from nightloop.engine.results.evaluation import gains_on_reference, is_busier, measured
from nightloop.engine.run import Run
from nightloop.stats.power import regressed
from nightloop.store.events import Claims
from nightloop.store.measurements import CellRecord, gain_between, gap_to_record


def claims(run: Run) -> Claims:
    won, records, beats_baseline = run.state.winner is not None, _record_cells(run), _beats_baseline(run)
    pairs = run.state.confirmations[-1].pairs if won else []
    if not won and not records:
        why_not = "nothing was confirmed, and no record was beaten"
    elif won and run.setup.problem.baseline and not beats_baseline and not records:
        why_not = "the winner was not shown to beat the problem's baseline"
    else:
        why_not = release_objection(run, [*records.values(), *(pair.candidate for pair in pairs)])
    return Claims(
        beats_champion=won,
        beats_baseline=beats_baseline,
        beats_record={target: cell.curve[-1][1] for target, cell in records.items()},
        publishable=not why_not,
        why_not=why_not,
    )


def _beats_baseline(run: Run) -> bool | None:
    cells = measured(run.state, "baseline")
    if not cells or any(each.cell.failure for each in cells):  # a broken baseline is not a beaten one
        return None
    if is_busier(cells):  # Neither is one that had less of a core than the winner.
        return None
    return regressed(gains_on_reference(run.state, cells), run.settings.alpha, run.settings.min_effect)


def _record_cells(run: Run) -> dict[str, CellRecord]:
    metric, best = run.frozen.metric, dict[str, CellRecord]()
    for cell in (cell for cell in run.state.all_cells() if not cell.failure):
        record = run.frozen.records.get(cell.draw.target or "")
        if (
            record
            and cell.solution
            and cell.value is not None
            and gap_to_record(metric, record.value, cell.value) < 0
        ) and (
            gain_between(metric, best[record.target].value if record.target in best else None, cell.value) > 0
        ):
            best[record.target] = cell
    return best


def release_objection(run: Run, cells: list[CellRecord]) -> str:
    if not run.setup.problem.hooks.has("release_check"):
        return "the problem has no release check"
    for cell in cells:
        if cell.solution and cell.value is not None:
            instance, solution = (
                run.setup.instances.drawn(cell.draw),
                orjson.loads(run.folder.blobs.get(cell.solution)),
            )
            try:
                run.setup.problem.hooks.call("release_check", instance.values, solution, cell.value)
            except ValueError as error:
                return run.setup.guard.storable(
                    f"a solution for {cell.draw.label} fails the release check: {error}"
                )
    return ""
