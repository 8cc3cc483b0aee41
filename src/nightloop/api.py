"""The public Python functions, which docs/python.md describes.

`run`, `solve` and `compare` check their arguments and hand over to `run_watched`, `solve_watched` and
`try_solver`. The command line calls those with a watcher that shows progress. They are not public.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar, overload

from pydantic import Field

from nightloop.authors.lab.comparison import MAX_PAIRS, Comparison
from nightloop.commands.dry_run import Preview, preview
from nightloop.commands.instances import load_instance
from nightloop.commands.solve import Solved, SolveResult, solve_instance
from nightloop.commands.trial import try_solver
from nightloop.commands.verify import VerifyResult, verify_workspace
from nightloop.config.run import RunSettings
from nightloop.config.settings import RUN
from nightloop.config.tables import Table, did_you_mean, validate
from nightloop.engine.results.result import RunResult
from nightloop.engine.setup.repeat import repeats_a_finished_run
from nightloop.engine.setup.resolve import RunRequest
from nightloop.engine.state.recorder import Watcher
from nightloop.errors import MachineError, UsageError, describe_os_error
from nightloop.report.terminal.progress import Silent
from nightloop.report.terminal.summary import Reported
from nightloop.running import run_and_report
from nightloop.store.workspace import Workspace

__all__ = [
    "Comparison",
    "Preview",
    "RunResult",
    "SolveResult",
    "VerifyResult",
    "compare",
    "run",
    "solve",
    "verify",
]

AnyPath = str | os.PathLike[str]
P = ParamSpec("P")
R = TypeVar("R")


def _public(function: Callable[P, R]) -> Callable[P, R]:
    """Turn a misspelt keyword and an error of the operating system into errors of our own."""
    parameters = inspect.signature(function).parameters
    keywords = [*parameters.keys() - {"settings"}, *RUN] if "settings" in parameters else list(parameters)

    @wraps(function)
    def call(*arguments: P.args, **given: P.kwargs) -> R:
        for keyword in given:
            if keyword not in keywords:
                hint = did_you_mean(keyword, keywords)
                raise UsageError(f"nightloop.{function.__name__}() has no keyword {keyword!r}.{hint}")
        try:
            return function(*arguments, **given)
        except OSError as error:
            raise MachineError(describe_os_error(error)) from error

    return call


@overload
def run(
    problem: str, *, workspace: AnyPath | None = None, dry_run: Literal[True], **settings: object
) -> Preview: ...
@overload
def run(
    problem: str,
    *,
    workspace: AnyPath | None = None,
    dry_run: Literal[False] | None = None,
    **settings: object,
) -> RunResult: ...
@overload
def run(
    problem: str, *, workspace: AnyPath | None = None, dry_run: bool, **settings: object
) -> RunResult | Preview: ...
@_public
def run(
    problem: str, *, workspace: AnyPath | None = None, dry_run: bool | None = None, **settings: object
) -> RunResult | Preview:
    """Race candidates against the champion, and promote one if fresh pairs confirm it, as `loop run` does.

    Args:
        problem: The name of the problem.
        workspace: The folder with loop.toml. The default is $LOOP_WORKSPACE, or else the current folder.
        dry_run: Return a `Preview` of the run, and neither run, send nor write anything.
        settings: Any setting of a run, spelt as in loop.toml, which it overrules. None means not given.

    Returns:
        How the run ended and what it found. A run that fails or is interrupted after it has started
        returns as well, so check that `status` is "completed".

    Raises:
        UsageError: An argument, a setting or a file is wrong.
        BusyError: The run with this `run_id` is already at work.
    """
    validate(_Arguments, {"problem": problem})
    values = _checked_settings({"problem": problem, "dry_run": dry_run, **settings})
    outcome = run_watched(_workspace(workspace), values, Silent())
    return outcome if isinstance(outcome, Preview) else outcome.result


@_public
def solve(
    problem: str,
    instance: AnyPath | Mapping[str, Any],
    *,
    seconds: float | None = None,
    seed: int = 1,
    solver: AnyPath | None = None,
    workspace: AnyPath | None = None,
    distances: str | None = None,
    sandbox: str | None = None,
    allow_unisolated: bool | None = None,
) -> SolveResult:
    """Solve an instance with the champion and verify the solution, as `loop solve` does.

    Before any promotion, the problem's first bundled challenger is used, or else its starting solver.

    Args:
        problem: The name of the problem.
        instance: An instance file, the name of a target, or a dict like those that the problem loads.
        seconds: The solver's time. The default is `time` in loop.toml, or else the problem's own.
        seed: The solver's seed.
        solver: A file, a folder or a repository's patch, to use in place of the champion.
        workspace: The folder with loop.toml. The default is $LOOP_WORKSPACE, or else the current folder.
        distances: For a .vrp file, "rounded" or "exact".
        sandbox: Overrules the setting of that name in loop.toml.
        allow_unisolated: Overrules the setting of that name in loop.toml.

    Raises:
        UsageError: An argument or a file is wrong.
        NightloopError: The solver found no feasible solution in time.
    """
    checked = validate(_Arguments, {"problem": problem, "seed": seed, "distances": distances})
    values = _checked_settings(
        {"time": seconds, "sandbox": sandbox, "allow_unisolated": allow_unisolated},
        _time_as_seconds,
    )
    if not isinstance(instance, Mapping):
        path = _path("instance", instance, "a path, the name of a target or a dict")
        instance = instance if isinstance(instance, str) else path
    home, solver_path = _workspace(workspace), None if solver is None else _path("solver", solver)
    return solve_watched(
        home, checked.problem, instance, checked.seed, distances, values, Silent().note, solver_path
    ).result


@_public
def compare(
    problem: str,
    solver: AnyPath,
    against: AnyPath | None = None,
    *,
    pairs: int | None = None,
    seconds: float | None = None,
    targets: Sequence[str] | None = None,
    seed: int = 1,
    workspace: AnyPath | None = None,
    workers: int | None = None,
    sandbox: str | None = None,
    allow_unisolated: bool | None = None,
) -> Comparison:
    """Compare a solver with the champion on development targets, as `loop try` does. Nothing is recorded.

    Args:
        problem: The name of the problem.
        solver: A file, a folder, or a patch for a repository.
        against: Another such solver, to take the champion's place.
        pairs: How many pairs to run. The default is at least 8, with as many on each target.
        seconds: The time of each cell. The default is `time` in loop.toml, or else the problem's own.
        targets: The names of the targets. The default is those that a run would use.
        seed: The pairs' seeds are drawn from it.
        workspace: The folder with loop.toml. The default is $LOOP_WORKSPACE, or else the current folder.
        workers: Overrules the setting of that name in loop.toml.
        sandbox: Overrules the setting of that name in loop.toml.
        allow_unisolated: Overrules the setting of that name in loop.toml.

    Returns:
        The gain and the counters. A solver that fails raises no error: `finding` is then "failed".

    Raises:
        UsageError: An argument or a file is wrong, or a target is concealed.
    """
    checked = validate(_Arguments, {"problem": problem, "seed": seed, "pairs": pairs})
    where = {"workers": workers, "sandbox": sandbox, "allow_unisolated": allow_unisolated}
    values = _checked_settings({"time": seconds, "targets": targets, **where}, _time_as_seconds)
    return try_solver(
        _workspace(workspace),
        checked.problem,
        _path("solver", solver),
        None if against is None else _path("against", against),
        pairs=checked.pairs,
        seed=checked.seed,
        values=values,
        on_note=Silent().note,
    )


@_public
def verify(problem: str | None = None, *, workspace: AnyPath | None = None) -> VerifyResult:
    """Recheck every hash, solution and decision behind each champion, as `loop verify` does.

    Args:
        problem: Verify only this problem.
        workspace: The folder with loop.toml. The default is $LOOP_WORKSPACE, or else the current folder.

    Returns:
        What was checked. Damage raises no error: `ok` is then false, and `faults` says what is wrong.

    Raises:
        UsageError: The workspace or the problem does not exist.
    """
    if problem is not None:
        validate(_Arguments, {"problem": problem})
    return verify_workspace(_workspace(workspace), problem)


def run_watched(workspace: Workspace, values: Mapping[str, Any], watcher: Watcher) -> Reported | Preview:
    return run_requested(workspace, RunRequest(values), watcher)


def run_requested(workspace: Workspace, request: RunRequest, watcher: Watcher) -> Reported | Preview:
    asked = request.asked(workspace)
    if repeats_a_finished_run(workspace, asked, request.values):
        watcher.note(f"The run {asked.run_id} had already finished. This is its result.")
    return preview(workspace, request) if asked.dry_run else run_and_report(workspace, request, watcher)


def solve_watched(
    workspace: Workspace,
    problem: str,
    instance: str | Path | Mapping[str, Any],
    seed: int,
    distances: str | None,
    values: Mapping[str, Any],
    on_note: Callable[[str], None],
    solver: Path | None = None,
) -> Solved:
    settings = workspace.config.overridden({**values, "workers": 1})
    targets = workspace.targets(workspace.problem(problem))
    loaded = load_instance(targets, instance, distances)
    target = instance if isinstance(instance, str) else None
    return solve_instance(workspace, targets, loaded, settings, seed, on_note, solver, target)


class _Arguments(Table):
    """The arguments that are not settings."""

    problem: str = ""
    seed: int = Field(1, ge=0, le=2**31 - 1)
    distances: str | None = None
    pairs: int | None = Field(None, ge=1, le=MAX_PAIRS)


def _time_as_seconds(key: str) -> str:
    return "seconds" if key == "time" else key


def _checked_settings(keywords: Mapping[str, object], name: Callable[[str], str] = str) -> dict[str, Any]:
    """Check the settings here, so that a mistake is called by its keyword and not by its flag."""
    given = {key: value for key, value in keywords.items() if value is not None}
    values = validate(RunSettings, given, name).given()
    for key, value in values.items():
        if isinstance(value, Path):
            values[key] = _path(key, value)
        elif RUN[key].type == tuple[Path, ...]:
            values[key] = [_path(key, path) for path in value]
    return values


def _workspace(given: AnyPath | None) -> Workspace:
    return Workspace.locate(None if given is None else _path("workspace", given))


def _path(keyword: str, value: AnyPath, wanted: str = "a path") -> Path:
    """A relative path starts at the current folder, as it does on the command line."""
    try:
        path = Path(value).expanduser().absolute()
        path.resolve()  # This refuses what no file can be called, such as text with a null character.
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"{keyword} cannot be {value!r:.80}: give {wanted}.") from error
    return path
