"""A repository has no verifier to attack: build its base commit, and run each benchmark once."""

from collections.abc import Iterator

from nightloop.commands.check.examiner.messages import Finding
from nightloop.engine.setup.accumulation import with_working_changes
from nightloop.errors import ProblemError, UsageError
from nightloop.problem.packing import pack
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.repository.scope import matches
from nightloop.problem.solutions import display_value
from nightloop.workers.pool import Cell, Pool
from nightloop.workers.scoring import Score, score

SEED = 1
_MOST_LISTED = 30
_SHORTEST_SECONDS = 0.05
_REMEDY = "Run that command on a fresh checkout. List in `tools` any compiler or other program it needs."
_CHECK_IT = "Print a checksum and name it in must_match, or only the tests stop a fast wrong change."


def benchmark_findings(pool: Pool, problem: RepositoryProblem, seconds: float) -> Iterator[Finding]:
    yield _scope(problem)
    yield from _idle_patterns(problem)
    if pool.environment.isolated:  # A model may have written what has accumulated.
        problem = with_working_changes(problem, pool, seconds, lambda note: None)
    yield from (Finding("accumulate", notice) for notice in problem.accumulated.notices())
    for warning in problem.accumulated.warnings():
        yield Finding("accumulate", warning, "Runs go on without that change.", fatal=False)
    try:
        for sentence in problem.stale_challengers:
            yield Finding("challenger", sentence, "Runs go on without it.")
    except UsageError as error:
        yield Finding("challenger", str(error), "No run can start until it is corrected or deleted.")
    solver = problem.runnable(problem.base_solver)
    for name, benchmark in problem.contract.benchmarks.items():
        instance = problem.hooks.call("load", name)
        (outcome,) = pool.submit([Cell(solver, pack(instance), seconds, SEED)]).result()
        try:
            scored = score(problem, instance, SEED, outcome)
        except ProblemError as error:
            yield Finding("benchmark", f"{name}: {error}", "Correct its verify command.")
            continue
        if scored.value is None:
            cause = " ".join(scored.failure.detail.split())[-500:] if scored.failure else "no answer"
            yield Finding("benchmark", f"{name} fails on the base commit: {cause}", _REMEDY)
            continue
        yield _value(problem, name, display_value(problem, instance, scored.value))
        if benchmark.must_match:
            (again,) = pool.submit([Cell(solver, pack(instance), seconds, SEED)]).result()
            yield _repeatable(name, scored, score(problem, instance, SEED, again))
        elif benchmark.host_timed and not benchmark.verify:
            yield Finding("output", f"{name}: nothing checks what it computes.", _CHECK_IT, fatal=False)


def _value(problem: RepositoryProblem, name: str, value: float) -> Finding:
    benchmark = problem.contract.benchmarks[name]
    if not benchmark.host_timed:
        return Finding(
            "benchmark", f"{name}: {benchmark.metric} is {value:.10g}, {problem.value_source([name])}."
        )
    remedy = "Starting it may be most of that. Give it more work to do." if value < _SHORTEST_SECONDS else ""
    return Finding("benchmark", f"{name}: it takes {value:.3g} s on the host's clock.", remedy, fatal=False)


def _repeatable(name: str, first: Score, second: Score) -> Finding:
    if second.failure:
        return Finding("output", f"{name} failed when it was run again: {second.failure.kind}.", _REMEDY)
    differing = [key for key, value in first.to_match.items() if second.to_match.get(key) != value]
    if differing:
        text = f"{name}: two runs on one seed differ in {', '.join(differing)}, so no candidate could match."
        return Finding("output", text, "In must_match, name only keys that the seed alone decides.")
    return Finding("output", f"{name}: two runs on one seed agree in {', '.join(first.to_match)}.")


def _scope(problem: RepositoryProblem) -> Finding:
    """List the editable files. Only the user can tell whether a test or part of a benchmark is among them."""
    paths = sorted(problem.starting_solver.files)
    more = f", and {len(paths) - _MOST_LISTED} more" if len(paths) > _MOST_LISTED else ""
    return Finding("scope", f"A candidate may change {', '.join(paths[:_MOST_LISTED])}{more}.")


def _idle_patterns(problem: RepositoryProblem) -> Iterator[Finding]:
    """A slip in `protected` leaves a benchmark editable. It is no error, as it may be about new files."""
    remedy = "Unless it is meant for new files, correct it. Start it at the top folder, with no `/` in front."
    for key, patterns in (("editable", problem.source.editable), ("protected", problem.source.protected)):
        for pattern in patterns:
            if not any(matches(path, [pattern]) for path in problem.tree):
                text = f"`{key}` has {pattern!r}, which matches no committed file."
                yield Finding("scope", text, remedy, fatal=False)
    for path, entry in problem.tree.items():
        if entry.mounted and matches(path, problem.source.context):
            text = f"`context` matches {path}, which is over 1 MB, so a prompt has only its name."
            yield Finding("scope", text, "Put what a model needs of it in a smaller file.", fatal=False)
