"""An imported task has no verifier to attack: run its evaluator on its starting program."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from nightloop.commands.check.examiner.messages import Finding
from nightloop.problem.imported.problem import ImportedProblem
from nightloop.problem.packing import pack
from nightloop.workers.pool import Cell, Pool
from nightloop.workers.scoring import score

LONGEST_REPEATED_SECONDS = 30
_REMEDY = (
    "Correct the task, or `requirements`, `tools` or `memory_mb` in problem.toml. "
    "The evaluator has no network, and only the files in task/."
)


class _Evaluation(NamedTuple):
    finding: Finding
    value: float | None
    seconds: float


def task_findings(
    pool: Pool, problem: ImportedProblem, seconds: float, on_note: Callable[[str], None]
) -> Iterator[Finding]:
    on_note(f"Running the evaluator on the starting program, for up to {seconds:g} s.")
    first = _evaluate(pool, problem, "train", seconds, seed=1)
    yield first.finding
    if first.value is None:
        return
    if first.value == 0:
        remedy = "Some evaluators report a failure as a plain 0. Make sure that this one did not."
        yield Finding("evaluator", "The starting program scores exactly 0.", remedy, fatal=False)
    if first.seconds <= LONGEST_REPEATED_SECONDS:
        yield _on_another_seed(first.value, _evaluate(pool, problem, "train", seconds, seed=2))
    if problem.task.has_test:
        yield _evaluate(pool, problem, "test", seconds, seed=1).finding
    yield Finding("score", f"Each value is {problem.value_source(())}.")


def _on_another_seed(value: float, again: _Evaluation) -> Finding:
    if again.value is None:
        return again.finding
    if again.value != value:
        return Finding("seeds", f"On another seed it scores {again.value:.10g}.")
    remedy = (
        "If the evaluator fixes its seeds or data, a confirmation shows only that a gain repeats on those. "
        "To prove more, have it draw its data from the variable LOOP_SEED."
    )
    return Finding("seeds", "Another seed gives the very same score.", remedy, fatal=False)


def _evaluate(pool: Pool, problem: ImportedProblem, target: str, seconds: float, seed: int) -> _Evaluation:
    instance = problem.hooks.call("load", target)
    cell = Cell(problem.runnable(problem.starting_solver), pack(instance), seconds, seed)
    (outcome,) = pool.submit([cell]).result()
    scored, used = score(problem, instance, seed, outcome), outcome.seconds_used
    if scored.failure and scored.failure.kind == "no_answer":
        text = f"{target}: the evaluator did not finish in {seconds:g} s."
        finding = Finding("evaluator", text, "Raise `seconds` in problem.toml.")
    elif scored.failure:
        cause, printed = " ".join(scored.failure.detail.split()), " ".join(outcome.log.split())[-400:]
        text = f"{target}: the starting program fails: {cause[-500:]}"
        finding = Finding("evaluator", f"{text} (Its output ends: {printed})" if printed else text, _REMEDY)
    else:
        text = (
            f"{target}: the starting program scores {scored.value:.10g}, in {used:.1f} of its {seconds:g} s."
        )
        finding = Finding("evaluator", text)
    return _Evaluation(finding, scored.value, used)
