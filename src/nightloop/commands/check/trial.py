"""One cell of the starting solver, with room to overrun so that overrunning shows."""

from nightloop.commands.check.examiner.messages import Finding
from nightloop.problem.folder import Problem
from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import ENTRY, Solver
from nightloop.problem.start import takes_start, with_start
from nightloop.workers.pool import Cell, Failure, Pool

SLACK_SECONDS = 2

# Appended, so that a traceback's line numbers stay right.
_WITH_ITS_OWN_TIME = """

if "solve" in globals():
    def solve(instance, seconds, seed, _solve=solve, **keywords):
        return _solve(instance, {seconds!r}, seed, **keywords)
"""
GIVE_AN_ANSWER = "Yield or return a solution; put an easy target first."
_WATCH_THE_CLOCK = "Yield a first solution early, watch time.monotonic(), and stop before `seconds` is up."
_FOR_A_PROGRAM = "Print a first solution early, flush stdout after each, and stop before LOOP_SECONDS is up."
_REMEDIES = {
    "file": "Correct solver.py. It is one file, and imports only NumPy and problem.toml's requirements.",
    "folder": "Correct solver/. It imports only its own files, NumPy and problem.toml's requirements.",
    "program": "Correct solver/, or [solver] in problem.toml. If a program is missing, list it in `tools`.",
}


def try_solver(
    pool: Pool, problem: Problem, instance: PackedInstance, seconds: float
) -> tuple[Finding, str | None]:
    """Run the starting solver once. Return what it did, and its last answer as JSON."""
    limit = 1.5 * seconds + SLACK_SECONDS
    files = problem.runnable(problem.starting_solver).files
    solver = Solver({**files, ENTRY: files[ENTRY] + _WITH_ITS_OWN_TIME.format(seconds=seconds).encode()})
    name = ENTRY if problem.shape == "file" else "The solver"
    watch_the_clock = _FOR_A_PROGRAM if problem.shape == "program" else _WATCH_THE_CLOCK
    if problem.hunts_records and takes_start(problem.starting_solver):
        instance = with_start(instance, None)
    (outcome,) = pool.submit([Cell(solver, instance, limit, seed=1)]).result()
    if outcome.failure:
        cause, remedy = _explained(problem, outcome.failure, outcome.log)
        return Finding("solver", f"{name} failed ({outcome.failure.kind}): {cause}", remedy), None
    answer = outcome.answers[-1].json.decode() if outcome.answers else None
    if outcome.seconds_used >= limit:
        text = f"{name} ignores its time: given {seconds:g} s, it was still running after {limit:g} s."
        return Finding("solver", text, watch_the_clock), answer
    if answer is None:
        text = f"{name} gave no answer in {seconds:g} s, so the verifier could not be attacked."
        return Finding("solver", text, GIVE_AN_ANSWER), None
    if (first := outcome.answers[0].seconds) > seconds:
        text = f"{name} ignores its time: given {seconds:g} s, it first answered after {first:.2f} s."
        return Finding("solver", text, watch_the_clock), answer
    text = f"It answered in time and ended after {outcome.seconds_used:.2f} s, given {seconds:g} s"
    return Finding("solver", f"{text}, in {pool.environment.sandbox}."), answer


def _explained(problem: Problem, failure: Failure, log: str) -> tuple[str, str]:
    """Return the cause and the remedy."""
    lines = failure.detail.splitlines()
    shown = [*lines[-1:], *log.splitlines()[-3:]] if problem.shape == "program" else lines[-4:]
    return " | ".join(line.strip() for line in shown), _REMEDIES[problem.shape]
