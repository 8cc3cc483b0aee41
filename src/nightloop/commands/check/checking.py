"""The order of the checks: read the files, load the instances, run the solver, attack the verifier."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from nightloop.commands.check import examining
from nightloop.commands.check.examiner.messages import Finding, Reply, Request
from nightloop.commands.check.findings import CheckReport
from nightloop.commands.check.imported import task_findings
from nightloop.commands.check.reading import read_findings
from nightloop.commands.check.repository import benchmark_findings
from nightloop.commands.check.trial import GIVE_AN_ANSWER, try_solver
from nightloop.config.run import RunSettings
from nightloop.config.tables import read_text
from nightloop.engine.cells.instances import Instances, Loaded
from nightloop.engine.cells.isolation import open_workers, require_isolation
from nightloop.errors import ProblemError, UsageError
from nightloop.problem.downloads import public_instances
from nightloop.problem.folder import Problem
from nightloop.problem.imported.problem import ImportedProblem
from nightloop.problem.packages import install_command
from nightloop.problem.packages.finding import Unmet, find_packages
from nightloop.problem.packing import PackedInstance
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.targets import no_targets
from nightloop.store.workspace import Workspace
from nightloop.workers.pool import Pool

OnNote = Callable[[str], None]

MAX_CONCEALED_SOLVED = 10
"""A large folder has hundreds of concealed files. All are read, but the solver runs on only this many."""


def check_problem(
    workspace: Workspace, problem: Problem, settings: RunSettings, on_note: OnNote
) -> CheckReport:
    """Check a trusted problem. Its problem.py runs on the host, as it does in a run."""
    if isinstance(problem, RepositoryProblem):
        with closing(open_workers(workspace, problem, settings, on_note)) as pool:
            seconds = settings.time or problem.manifest.seconds
            return CheckReport(problem.name, list(benchmark_findings(pool, problem, seconds)))
    if isinstance(problem, ImportedProblem):
        with closing(open_workers(workspace, problem, settings, on_note)) as pool:
            if not pool.environment.isolated and not settings.allow_unisolated:
                require_isolation(problem, [])
            seconds = settings.time or problem.manifest.seconds
            return CheckReport(problem.name, list(task_findings(pool, problem, seconds, on_note)))
    try:
        _require_runnable(problem, on_note)
    except UsageError as error:
        return _unrunnable(problem.folder, error)
    findings, request = list(read_findings(problem)), _request(problem, workspace.data(problem.name))
    has_own = problem.name in workspace.config.problems
    with closing(open_workers(workspace, problem, settings, on_note)) as pool:
        if request.targets or not has_own:
            findings += _run(pool, problem, request, partial(examining.on_host, problem), settings, on_note)
        if has_own and not any(finding.failed for finding in findings):
            findings += _own_instances(pool, workspace, problem, settings, on_note)
    return CheckReport(problem.name, findings)


def check_in_sandbox(
    workspace: Workspace, folder: Path, settings: RunSettings, on_note: OnNote
) -> CheckReport:
    """The same checks, with nothing of the folder imported on the host.

    They find mistakes, not malice: a problem.py could forge its own report. Someone must still read it.
    """
    try:
        problem = _untrusted(folder)
        _require_runnable(problem, on_note)
    except UsageError as error:
        return _unrunnable(folder, error)
    findings = list(read_findings(problem))
    with closing(open_workers(workspace, problem, settings, on_note)) as pool:
        if not pool.environment.isolated and not settings.allow_unisolated:
            raise UsageError(
                f"The process sandbox isolates nothing, so it cannot check the untrusted {folder.name}. "
                "Use Docker or bubblewrap (see `loop doctor`), "
                "or pass --allow-unisolated to run that code with your own rights."
            )
        examine = partial(examining.in_sandbox, pool, problem)
        findings += _run(pool, problem, _request(problem, data=None), examine, settings, on_note)
    return CheckReport(problem.name, findings)


def _untrusted(folder: Path) -> Problem:
    """Load a problem, and refuse anything in it that would make the host fetch or copy files for it."""
    if link := next((path for path in folder.rglob("*") if path.is_symlink()), None):
        raise UsageError(f"{link} is a link, not a plain file.")
    problem = Problem(folder)
    if problem.manifest.image or problem.manifest.tools:
        raise UsageError("problem.toml may not name an `image` or `tools` here.")
    if problem.manifest.solver:
        raise UsageError("problem.toml may not have a [solver] table here. Write the solver in Python.")
    try:
        find_packages(problem.manifest.requirements)
    except Unmet as error:
        needed = install_command(f"{error.requirement.name}{error.requirement.specifier}")
        raise UsageError(
            f"Nothing is installed for this problem unasked, and {error}. Use: {needed}"
        ) from None
    return problem


def _require_runnable(problem: Problem, on_note: OnNote) -> None:
    read_text(problem.folder / "problem.py")
    problem.starting_solver  # noqa: B018 - reading it raises UsageError if it is unusable
    if not problem.manifest.image:
        problem.install_packages(on_note)
    public_instances(problem)


def _unrunnable(folder: Path, error: UsageError) -> CheckReport:
    remedy = "Correct that. `loop new` writes a working folder to compare with."
    return CheckReport(folder.name, [Finding("files", str(error).replace(f"{folder}/", ""), remedy)])


def _request(problem: Problem, data: Path | None) -> Request:
    manifest = problem.manifest
    targets = list(dict.fromkeys((*manifest.targets.development, *manifest.targets.confirmation)))
    pinned = public_instances(problem)
    if not targets and data and manifest.public:
        public = (*manifest.public.development, *manifest.public.confirmation)
        targets = [name for name in public if name in pinned and pinned[name].is_in(data)]
    files = {name: str(data / pinned[name].file) for name in targets if data and name in pinned}
    return Request(manifest.direction, manifest.verifier_seconds, targets, files)


def _run(
    pool: Pool,
    problem: Problem,
    request: Request,
    examine: Callable[[Request], Reply],
    settings: RunSettings,
    on_note: OnNote,
) -> Iterator[Finding]:
    if not request.targets:
        yield Finding("targets", str(no_targets(problem)), "Without an instance, nothing can be checked.")
        return
    on_note("Loading every target twice.")
    reply = examine(request)
    yield from reply.findings
    if reply.instance is None:
        return
    seconds = settings.time or problem.manifest.seconds
    on_note(f"Running the starting solver on {request.targets[0]} for {seconds:g} s.")
    finding, answer = try_solver(pool, problem, _unpacked(reply.instance), seconds)
    yield finding
    if answer is not None:
        on_note("Attacking the verifier.")
        yield from examine(replace(request, solution=answer)).findings


def _unpacked(encoded: str) -> PackedInstance:
    """Decode the instance. The host passes its bytes on to a worker without parsing them."""
    try:
        data = base64.b64decode(encoded, validate=True)
        data.index(b"\n")
    except ValueError as error:
        raise ProblemError("The problem's code has tampered with the check.") from error
    return PackedInstance(data)


def _own_instances(
    pool: Pool, workspace: Workspace, problem: Problem, settings: RunSettings, on_note: OnNote
) -> Iterator[Finding]:
    """Check everything on the user's files too, and run the solver on them."""
    manifest, options = problem.manifest, workspace.config.problems[problem.name].options
    try:
        targets = workspace.targets(problem)
        chosen, instances = targets.choose(()), Instances(targets)
        files = {name: str(path) for name, path in targets.own_files().items()}
        for name in files:
            instances.named(name)
    except (UsageError, ProblemError) as error:
        yield Finding("your files", str(error), f"Correct it, or [problems.{problem.name}] in loop.toml.")
        return
    request = Request(manifest.direction, manifest.verifier_seconds, list(files), files, dict(options))
    findings = list(_run(pool, problem, request, partial(examining.on_host, problem), settings, on_note))
    yield from findings
    if not any(finding.failed for finding in findings):
        seconds = settings.time or manifest.seconds
        for name in (*chosen.development[1:], *chosen.concealed[:MAX_CONCEALED_SOLVED]):
            on_note(f"Running the starting solver on {name} for {seconds:g} s.")
            yield _solved(pool, problem, name, instances.named(name), seconds)
    split = f"{len(chosen.development)} to develop on and {len(chosen.concealed)} concealed"
    yield Finding("your files", f"All of {chosen.name} can be read: {split}.")


def _solved(pool: Pool, problem: Problem, name: str, instance: Loaded, seconds: float) -> Finding:
    finding, answer = try_solver(pool, problem, instance.packed, seconds)
    if finding.failed or answer is None:
        is_allowed = finding.remedy == GIVE_AN_ANSWER and problem.manifest.no_answer == "worst"
        return replace(finding, text=f"{name}: {finding.text}", fatal=not is_allowed)
    try:
        value = problem.evaluate(instance.values, json.loads(answer))
    except (ValueError, ProblemError) as error:
        remedy = "The starting solver must give a feasible solution for each of your files."
        return Finding("your files", f"{name}: the starting solver's answer has no value: {error}", remedy)
    return Finding("your files", f"{name}: the starting solver's answer is worth {value:.10g}.")
