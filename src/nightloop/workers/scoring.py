"""From what a worker sent back to a verified value. A solver is never believed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import orjson

from nightloop.problem.folder import Instance, Problem
from nightloop.problem.records import Record
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.store.measurements import is_suspect
from nightloop.workers.counters import counters_in
from nightloop.workers.pool import Answer, Failure, Outcome

MAX_REASON_CHARACTERS = 500


@dataclass(frozen=True)
class Score:
    """With neither a value nor a failure, the solver found nothing and the problem allows that."""

    value: float | None = None
    failure: Failure | None = None
    curve: tuple[tuple[float, float], ...] = ()
    counters: Mapping[str, float] = field(default_factory=dict)
    """What the solver said about its own work. Nothing checks it."""
    to_match: Mapping[str, str] = field(default_factory=dict)
    """What has to equal the champion's on the same seed."""


def score(
    problem: Problem, instance: Instance, seed: int, outcome: Outcome, record: Record | None = None
) -> Score:
    verified = _verified(problem, instance, seed, outcome, record)
    return replace(verified, counters=counters_in(printed(problem, outcome)))


def printed(problem: Problem, outcome: Outcome) -> str:
    """What the solver printed. A repository's benchmark sends its output as the cell's answer."""
    if problem.is_repository and outcome.answers:
        with suppress(orjson.JSONDecodeError):
            match orjson.loads(outcome.answers[-1].json):
                case {"output": str(output)}:
                    return f"{outcome.log}\n{output}"
    return outcome.log


def _verified(
    problem: Problem, instance: Instance, seed: int, outcome: Outcome, record: Record | None
) -> Score:
    if outcome.failure:
        return Score(failure=outcome.failure)
    if not outcome.answers:
        allowed = problem.manifest.no_answer == "worst"
        return Score(failure=None if allowed else Failure("no_answer", "No solution arrived in time."))
    *earlier, last = outcome.answers
    try:
        value = _value(problem, instance, seed, last)
    except orjson.JSONDecodeError as error:
        return Score(failure=Failure("bad_answer", f"The answer is not usable JSON: {error.msg}."))
    except ValueError as error:
        return Score(failure=Failure("infeasible", str(error)[:MAX_REASON_CHARACTERS]))
    if record and is_suspect(problem, record, value):
        detail = (
            f"Its value {value:.10g} is too far beyond the record {record.value:.10g}: check the verifier."
        )
        return Score(value, Failure("suspect", detail))
    curve = []
    for answer in earlier:
        with suppress(ValueError):  # only the last answer is scored
            curve.append((round(answer.seconds, 3), _value(problem, instance, seed, answer)))
    to_match = {}
    if isinstance(problem, RepositoryProblem):
        to_match = problem.to_match(instance, orjson.loads(last.json))
    return Score(value, curve=(*curve, (round(last.seconds, 3), value)), to_match=to_match)


def _value(problem: Problem, instance: Instance, seed: int, answer: Answer) -> float:
    kept = answer.json
    if isinstance(problem, RepositoryProblem):
        kept = problem.answer_to_keep(instance, kept, answer.seconds)
    return problem.evaluate(instance, orjson.loads(kept), seed)
