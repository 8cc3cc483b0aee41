"""Setting up a bench for experiments. It is given the development instances, and no others."""

from collections.abc import Mapping, Sequence
from functools import cache

from nightloop.authors.lab.bench import Bench, Trial
from nightloop.engine.cells.instances import Instances
from nightloop.engine.cells.keeper import Keeper
from nightloop.problem.folder import Problem
from nightloop.problem.packing import PackedInstance
from nightloop.problem.records import Record
from nightloop.problem.solver import Solver
from nightloop.search.proposal import BadProposal
from nightloop.store.best.titles import Credit
from nightloop.workers.pool import Outcome, Pool
from nightloop.workers.scoring import Score, score


def bench_for(
    problem: Problem,
    instances: Instances,
    development: Sequence[str],
    records: Mapping[str, Record],
    seconds: float,
    pool: Pool,
    keeper: Keeper,
    credit: Credit | None = None,
    run_id: str = "",
) -> Bench:
    """With a `credit`, a record hunt keeps any better solution that an experiment comes across."""
    loaded = {target: instances.named(target) for target in development}
    known_records = {target: records.get(target) for target in development}

    def verify(trial: Trial, outcome: Outcome) -> Score:
        instance = loaded[trial.target]
        scored = score(problem, instance.values, trial.seed, outcome, known_records[trial.target])
        if credit and problem.hunts_records and scored.best:
            answer, value = scored.best
            keeper.offer(trial.target, instance, answer.json, value, trial.solver, credit, run_id)
        return scored

    @cache
    def with_start(target: str) -> PackedInstance:
        """A target's start stays the same for the whole experiment, so that its cells can be compared."""
        return keeper.task_with_start(target, loaded[target]).packed

    def solver_in(draft: Solver) -> Solver:
        solver = problem.solver_in(draft)
        if objection := problem.objection(solver):
            raise BadProposal("out_of_scope", f"The draft may not be run: {objection}.")
        return solver

    targets = {target: instance.packed for target, instance in loaded.items()}
    return Bench(
        pool,
        targets,
        problem.manifest.metric,
        seconds,
        verify,
        solver_in,
        problem.runnable,
        with_start if problem.hunts_records else None,
        problem.starting_solver if any(problem.must_match(each.values) for each in loaded.values()) else None,
        shown_in_shell=problem.shown_in_shell,
        shows_output=problem.shape == "imported",
    )
