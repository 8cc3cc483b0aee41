"""Setting up a bench for experiments. It is given the development instances, and no others."""

from collections.abc import Mapping, Sequence

from nightloop.authors.lab.bench import Bench, Trial
from nightloop.engine.cells.instances import Instances
from nightloop.problem.folder import Problem
from nightloop.problem.records import Record
from nightloop.problem.solver import Solver
from nightloop.search.proposal import BadProposal
from nightloop.workers.pool import Outcome, Pool
from nightloop.workers.scoring import Score, score


def bench_for(
    problem: Problem,
    instances: Instances,
    development: Sequence[str],
    records: Mapping[str, Record],
    seconds: float,
    pool: Pool,
) -> Bench:
    loaded = {target: instances.named(target) for target in development}
    known_records = {target: records.get(target) for target in development}

    def verify(trial: Trial, outcome: Outcome) -> Score:
        return score(problem, loaded[trial.target].values, trial.seed, outcome, known_records[trial.target])

    def solver_in(draft: Solver) -> Solver:
        solver = problem.solver_in(draft)
        if objection := problem.objection(solver):
            raise BadProposal("out_of_scope", f"The draft may not be run: {objection}.")
        return solver

    targets = {target: instance.packed for target, instance in loaded.items()}
    return Bench(pool, targets, problem.manifest.metric, seconds, verify, solver_in, problem.runnable)
