"""From what a worker sent back to a verified value. A solver is never believed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic

import orjson

from nightloop.problem.folder import Instance, Problem
from nightloop.problem.records import Record
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.store.measurements import is_suspect
from nightloop.workers.counters import counters_in
from nightloop.workers.pool import Answer, Failure, Outcome

MAX_REASON_CHARACTERS = 500
CURVE_SECONDS, CURVE_SHARE = 2, 0.25
"""Earlier answers are verified for this long, or for this share of the cell's time if that is more."""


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
    best: tuple[Answer, float] | None = None
    """The answer worth keeping, with its value. It is the last, or in a record hunt the best of them."""


def score(
    problem: Problem, instance: Instance, seed: int, outcome: Outcome, record: Record | None = None
) -> Score:
    verified = _verified(problem, instance, seed, outcome, record)
    is_infeasible = verified.failure is not None and verified.failure.kind == "infeasible"
    if verified.best or (problem.hunts_records and is_infeasible):
        found = [*_earlier(problem, instance, seed, outcome), *filter(None, [verified.best])]
        if verified.best:
            curve = tuple((round(answer.seconds, 3), value) for answer, value in found)
            verified = replace(verified, curve=curve)
        if problem.hunts_records and found:
            verified = _with_best_of(found, verified, problem, record)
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
    last = outcome.answers[-1]
    try:
        value = _value(problem, instance, seed, last)
    except orjson.JSONDecodeError as error:
        return Score(failure=Failure("bad_answer", f"The answer is not usable JSON: {error.msg}."))
    except ValueError as error:
        return Score(failure=Failure("infeasible", str(error)[:MAX_REASON_CHARACTERS]))
    if suspicion := _suspicion(problem, record, value):
        return Score(value, suspicion)
    to_match = {}
    if isinstance(problem, RepositoryProblem):
        to_match = problem.to_match(instance, orjson.loads(last.json))
    return Score(value, to_match=to_match, best=(last, value))


def _earlier(problem: Problem, instance: Instance, seed: int, outcome: Outcome) -> list[tuple[Answer, float]]:
    """The feasible answers before the last. The latest go first, in case the verifier is too slow for all."""
    found: list[tuple[Answer, float]] = []
    end = monotonic() + max(CURVE_SECONDS, CURVE_SHARE * outcome.seconds_used)
    for answer in reversed(outcome.answers[:-1]):
        with suppress(ValueError):
            found.insert(0, (answer, _value(problem, instance, seed, answer)))
        if monotonic() > end:
            break
    return found


def _with_best_of(
    found: list[tuple[Answer, float]], scored: Score, problem: Problem, record: Record | None
) -> Score:
    choose = max if problem.manifest.direction == "max" else min
    answer, value = choose(reversed(found), key=lambda each: each[1])
    if suspicion := _suspicion(problem, record, value):
        return Score(scored.value, suspicion)
    return replace(scored, best=(answer, value))


def _suspicion(problem: Problem, record: Record | None, value: float) -> Failure | None:
    if record is None or not is_suspect(problem, record, value):
        return None
    detail = f"Its value {value:.10g} is too far beyond the record {record.value:.10g}: check the verifier."
    return Failure("suspect", detail)


def _value(problem: Problem, instance: Instance, seed: int, answer: Answer) -> float:
    kept = answer.json
    if isinstance(problem, RepositoryProblem):
        kept = problem.answer_to_keep(instance, kept, answer.seconds)
    return problem.evaluate(instance, orjson.loads(kept), seed)
