"""Keeping each target's best solution, and in a record hunt handing it to solvers as their start."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import orjson

from nightloop.engine.cells.instances import Loaded
from nightloop.errors import DamagedError
from nightloop.problem.folder import Problem
from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import Solver
from nightloop.problem.start import takes_start, with_start
from nightloop.store.best.champions import Champions
from nightloop.store.best.solutions import BestSolution, BestSolutions, under_rules
from nightloop.store.best.titles import Credit
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class Task:
    """What one solver is given: an instance, and perhaps a solution to start from."""

    packed: PackedInstance
    start: BestSolution | None = None


class Keeper:
    def __init__(self, workspace: Workspace, problem: Problem) -> None:
        self._problem = problem
        self._store = BestSolutions(Champions(workspace, problem.name))

    def best(self, target: str, instance: Loaded) -> BestSolution | None:
        """The stored solution, if it is feasible for this instance under the problem's present rules."""
        with suppress(DamagedError):  # `loop verify` reports it, and it must not end a night
            if stored := self._store.get(target):
                evaluate = partial(self._problem.evaluate, instance.values)
                return under_rules(stored, instance.packed.hash, self._problem.rules_hash, evaluate)
        return None

    def task(self, solver: Solver, target: str | None, instance: Loaded) -> Task:
        if self._problem.hunts_records and takes_start(solver):
            return self.task_with_start(target, instance)
        return Task(instance.packed)

    def task_with_start(self, target: str | None, instance: Loaded) -> Task:
        start = self.best(target, instance) if target else None
        return Task(with_start(instance.packed, start.answer if start else None), start)

    def offer(
        self,
        target: str,
        instance: Loaded,
        answer: bytes,
        value: float,
        solver: Solver,
        credit: Credit,
        run_id: str,
    ) -> None:
        """Keep a verified answer if it is the best so far. A record hunt keeps its solver too."""
        problem, metric = self._problem, self._problem.manifest.metric
        if not self._store.could_improve(metric, target, value):
            return
        best = BestSolution(
            target=target,
            instance=instance.packed.hash,
            rules_hash=problem.rules_hash,
            value=value,
            solver=solver.hash,
            run_id=run_id,
            solution=orjson.loads(answer),
            found_at=time.time(),
            credit=credit if problem.hunts_records else None,
        )
        finder = solver if problem.hunts_records else None
        self._store.offer(metric, best, partial(problem.evaluate, instance.values), finder)
