"""One cell of the starting solver, with room to overrun so that overrunning shows."""

from nightloop.commands.check.examiner.messages import Finding
from nightloop.problem.folder import Problem
from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import Solver
from nightloop.problem.start import takes_start, with_start
from nightloop.workers.pool import Cell, Pool

SLACK_SECONDS = 2

# Appended, so that a traceback's line numbers stay right.
_WITH_ITS_OWN_TIME = """

if "solve" in globals():
    def solve(instance, seconds, seed, _solve=solve, **keywords):
        return _solve(instance, {seconds!r}, seed, **keywords)
"""
GIVE_AN_ANSWER = "Yield or return a solution; put an easy target first."
_WATCH_THE_CLOCK = "Yield a first solution early, watch time.monotonic(), and stop before `seconds` is up."


def try_solver(
    pool: Pool, problem: Problem, instance: PackedInstance, seconds: float
) -> tuple[Finding, str | None]:
    """Run the starting solver once. Return what it did, and its last answer as JSON."""
    limit = 1.5 * seconds + SLACK_SECONDS
    solver = Solver.from_source(problem.starting_solver.source + _WITH_ITS_OWN_TIME.format(seconds=seconds))
    if problem.hunts_records and takes_start(problem.starting_solver):
        instance = with_start(instance, None)
    (outcome,) = pool.submit([Cell(solver, instance, limit, seed=1)]).result()
    if outcome.failure:
        cause = " | ".join(line.strip() for line in outcome.failure.detail.splitlines()[-4:])
        remedy = "Correct solver.py. It is one file, and imports only NumPy and problem.toml's requirements."
        return Finding("solver", f"solver.py failed ({outcome.failure.kind}): {cause}", remedy), None
    answer = outcome.answers[-1].json.decode() if outcome.answers else None
    if outcome.seconds_used >= limit:
        text = f"solver.py ignores its time: given {seconds:g} s, it was still running after {limit:g} s."
        return Finding("solver", text, _WATCH_THE_CLOCK), answer
    if answer is None:
        text = f"solver.py gave no answer in {seconds:g} s, so the verifier could not be attacked."
        return Finding("solver", text, GIVE_AN_ANSWER), None
    if (first := outcome.answers[0].seconds) > seconds:
        text = f"solver.py ignores its time: given {seconds:g} s, it first answered after {first:.2f} s."
        return Finding("solver", text, _WATCH_THE_CLOCK), answer
    text = f"It answered in time and ended after {outcome.seconds_used:.2f} s, given {seconds:g} s"
    return Finding("solver", f"{text}, in {pool.environment.sandbox}."), answer
