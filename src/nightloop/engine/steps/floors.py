"""A problem's own floors: the gain that a finalist must reach, and the siblings that it must not harm."""

from collections.abc import Iterable, Mapping

from nightloop.engine.cells.draws import champion_goes_first, pair_draw
from nightloop.engine.run import Run
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps import race
from nightloop.problem.floor import improvement
from nightloop.store.events import Frozen, Population, SiblingPaired, Verdict
from nightloop.store.measurements import CellRecord, Pair, held_to

FEWEST_SIBLING_PAIRS = 8


def advance(run: Run) -> None:
    """Check a finalist's floors. This comes before its confirmation, so the author may be told the result."""
    finalist = run.state.finalist
    if finalist is None or run.state.confirming:
        return
    if objection := missed_floor(run.frozen, _race_pairs(run, finalist)) or harmed_sibling(
        run.frozen, finalist.siblings
    ):
        run.jobs.cancel("sibling/")
        race.dismiss(run, finalist, Verdict(status="gate_failed", reason=objection))
        return
    missing = _missing(run, finalist)
    for target, index in missing:
        job = f"sibling/{finalist.name}/{target}/{index}"
        if run.jobs.free_workers() > 0 and run.clock.fits(2) and not run.jobs.is_running(job):
            _start(run, job, finalist, target, index)
    if missing and not run.clock.fits(2) and not run.jobs.running("sibling/"):
        race.dismiss(
            run, finalist, Verdict(status="unfinished", reason="there was no time to measure its siblings")
        )


def are_measured(run: Run, finalist: Candidate) -> bool:
    return not _missing(run, finalist)


def missed_floor(frozen: Frozen, pairs: Iterable[Pair]) -> str | None:
    for target, values in values_by_target(pairs).items():
        floor = frozen.floors.get(target)
        if floor and not floor.is_reached(frozen.metric.direction, values):
            gained = float(improvement(frozen.metric.direction, values))
            return f"{target} improves by {gained:.6g}, which is short of its floor of {floor}"
    return None


def harmed_sibling(frozen: Frozen, pairs: Iterable[Pair]) -> str | None:
    """A floor is judged only once all of a sibling's pairs are in. A failed cell is enough at once."""
    pairs = list(pairs)
    for pair in pairs:
        if pair.candidate.failure:
            return f"a sibling benchmark fails: {race.disqualification(pair.candidate).reason}"
    for target, values in values_by_target(pairs).items():
        complete = sum(pair.candidate.draw.target == target for pair in pairs) >= sibling_pairs(
            frozen.settings
        )
        if complete and frozen.floors[target].is_broken(frozen.metric.direction, values):
            lost = -float(improvement(frozen.metric.direction, values))
            return (
                f"the sibling {target} regresses by {lost:.6g}, beyond its floor of {frozen.floors[target]}"
            )
    return None


def sibling_pairs(settings: Mapping[str, object]) -> int:
    return max(FEWEST_SIBLING_PAIRS, int(str(settings["seed_count"])))


def values_by_target(pairs: Iterable[Pair]) -> dict[str, list[tuple[float, float]]]:
    values: dict[str, list[tuple[float, float]]] = {}
    for pair in pairs:
        if pair.champion.value is not None and pair.candidate.value is not None:
            values.setdefault(pair.candidate.draw.label, []).append(
                (pair.champion.value, pair.candidate.value)
            )
    return values


def _race_pairs(run: Run, finalist: Candidate) -> list[Pair]:
    return [
        Pair(index=position, champion=champion, candidate=finalist.cells[position])
        for position, champion in enumerate(finalist.champion_cells[: finalist.finalist_at])
    ]


def _missing(run: Run, finalist: Candidate) -> list[tuple[str, int]]:
    done = {(pair.candidate.draw.target, pair.index) for pair in finalist.siblings}
    siblings = run.setup.problem.siblings(run.solvers.get(finalist.solver), run.frozen.targets)
    wanted = ((target, index) for target in siblings for index in range(sibling_pairs(run.frozen.settings)))
    return [each for each in wanted if each not in done]


def _start(run: Run, job: str, finalist: Candidate, target: str, index: int) -> None:
    secret = f"{run.frozen.uid}/{finalist.name}/{target}"
    draw = pair_draw(Population(targets={target: ""}, concealed=False, generated=False), secret, index)

    def record(champion: CellRecord, candidate: CellRecord) -> None:
        pair = Pair(index=index, champion=champion, candidate=held_to(champion, candidate))
        run.record(SiblingPaired(candidate=finalist.name, pair=pair))

    run.jobs.start_pair(job, finalist.solver, draw, champion_goes_first(secret, index), record)
