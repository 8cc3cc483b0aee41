"""Starting a run or resuming it, and ending it in a known state whatever goes wrong."""

import secrets
import time
from contextlib import closing, suppress
from dataclasses import replace

from nightloop.config.run import RunSettings
from nightloop.engine.cells.isolation import open_workers
from nightloop.engine.driver import drive
from nightloop.engine.results.result import Launched, RunResult, result_of
from nightloop.engine.results.verify import verify_problem
from nightloop.engine.run import Run
from nightloop.engine.setup.accumulation import with_working_changes
from nightloop.engine.setup.freeze import check_resume, freeze
from nightloop.engine.setup.patience import Patience, PausedError
from nightloop.engine.setup.preflight import Setup, preflight
from nightloop.engine.setup.resolve import RunRequest
from nightloop.engine.setup.servers import wait_for_servers
from nightloop.engine.state.recorder import Recorder, Watcher
from nightloop.engine.state.run_state import RunState, read_state
from nightloop.engine.steps.proposing import calls
from nightloop.errors import BusyError, DamagedError, MachineError, ProblemError, UsageError
from nightloop.models.serving.cores import without_server_cores
from nightloop.models.serving.servers import end_left_servers, serving
from nightloop.problem.folder import Problem
from nightloop.problem.records import refresh_records
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.store.control import Control
from nightloop.store.events import Ended, Limits, Resumed, Status
from nightloop.store.ledger import Ledger
from nightloop.store.locks import hold
from nightloop.store.workspace import RunFolder, Workspace
from nightloop.workers.pool import Pool

_TROUBLE = (KeyboardInterrupt, OSError, MachineError, ProblemError, DamagedError)


def launch(
    workspace: Workspace,
    request: RunRequest,
    watcher: Watcher,
    *,
    control: Control | None = None,
) -> Launched:
    """Run to the end, or as far as possible. An error is raised only for bad input or a busy run."""
    asked = request.asked(workspace)
    problem = chosen_problem(workspace, asked)
    folder = workspace.run_folder(asked.run_id or _new_run_id(), problem.name, asked.evidence_root)
    control = control or Control(workspace)
    earlier = read_state(folder)
    trouble = None
    if earlier is None or not earlier.finished:
        try:
            with serving(workspace, watcher.note):
                _run(workspace, problem, request, folder, earlier, watcher, control)
        except _TROUBLE as error:
            trouble = _ending(workspace, error)
    else:
        end_left_servers(workspace, watcher.note)
    state = read_state(folder)
    if state is None:
        result = RunResult(run_id=folder.run_id, problem=problem.name, status="error")
    else:
        result = result_of(workspace, folder, state)
    if trouble and not (state and state.finished):
        resumable = state is not None and trouble.status in ("interrupted", "paused", "worker_unavailable")
        result = result.model_copy(
            update={"status": trouble.status, "detail": trouble.detail, "resumable": resumable}
        )
    return Launched(folder, result, state)


def chosen_problem(workspace: Workspace, settings: RunSettings) -> Problem:
    if settings.problem is None:
        raise UsageError("Say which problem with --problem NAME. `loop problems` lists them.")
    return workspace.problem(settings.problem)


def prepare(
    workspace: Workspace, problem: Problem, request: RunRequest, earlier: RunState | None
) -> tuple[Setup, Limits | None]:
    """Return the checked inputs and, for a resumed run, the limits to go on with."""
    setup = preflight(workspace, problem, request, earlier)
    return setup, check_resume(earlier, setup) if earlier else None


def _run(
    workspace: Workspace,
    problem: Problem,
    request: RunRequest,
    folder: RunFolder,
    earlier: RunState | None,
    watcher: Watcher,
    control: Control,
) -> None:
    setup, limits = prepare(workspace, problem, request, earlier)
    if setup.mode == "evaluation" and (faults := verify_problem(workspace, problem.name).faults):
        raise DamagedError(faults[0])
    for notice in setup.notices():
        watcher.note(notice)
    patience = Patience(setup.settings, earlier.elapsed if earlier else 0, control)
    with closing(_open_pool(setup, earlier, watcher, patience)) as pool:
        if isinstance(problem := setup.problem, RepositoryProblem) and not earlier:
            setup = _with_working_changes(setup, problem, request, pool, watcher)
        if setup.settings.refresh_records and not earlier:
            setup = _with_fresh_records(setup, watcher)
        with hold(folder.lock, f"The run {folder.run_id}", wait_seconds=1):
            recorder = _begin(setup, folder, limits, pool, watcher)
            run = Run(setup, recorder, pool)
            try:
                wait_for_servers(run, control, watcher.note)
                drive(run, control)
            except _TROUBLE as error:
                _record_trouble(run, recorder, _ending(workspace, error))
                raise
            finally:
                run.models.hang_up()


def _with_working_changes(
    setup: Setup, problem: RepositoryProblem, request: RunRequest, pool: Pool, watcher: Watcher
) -> Setup:
    working = with_working_changes(problem, pool, setup.seconds, watcher.note)
    if working is problem:
        return setup
    known, setup = setup.notices(), preflight(setup.workspace, working, request)
    for notice in setup.notices():
        if notice not in known:
            watcher.note(notice)
    return setup


def _open_pool(setup: Setup, earlier: RunState | None, watcher: Watcher, patience: Patience) -> Pool:
    """If the sandbox of a resumed run has gone, that is the machine's fault, and the run stays resumable."""
    frozen = earlier.frozen if earlier else None
    try:
        with without_server_cores(setup.choice.providers):
            pool = open_workers(
                setup.workspace, setup.problem, setup.worker_settings, watcher.note, patience.check
            )
    except UsageError as error:
        if frozen:
            raise MachineError(str(error)) from error
        raise
    try:
        if frozen and frozen.image != pool.environment.image:
            raise UsageError(f"The run {frozen.run_id} cannot be resumed: its worker image has changed.")
        if not pool.environment.isolated:
            setup.require_isolation()
    except UsageError:
        pool.close()
        raise
    return pool


def _begin(setup: Setup, folder: RunFolder, limits: Limits | None, pool: Pool, watcher: Watcher) -> Recorder:
    ledger = Ledger(folder.ledger)
    state = RunState.fold(ledger.read())
    if (state is None) != (limits is None) or (state and state.finished):
        raise BusyError(f"Another process took up the run {folder.run_id} meanwhile. Repeat the command.")
    if state and limits:
        state.apply(ledger.append(Resumed(limits=limits)))
    else:
        state = RunState(ledger.append(freeze(setup, folder, pool, watcher.note)))
    return Recorder(folder, ledger, state, watcher)


def _record_trouble(run: Run, recorder: Recorder, ending: Ended) -> None:
    """Record the ending if the disk allows. The ledger is read again, as a write may have been cut off."""
    run.jobs.cancel()
    with suppress(*_TROUBLE):
        recorder.reread()
        if not run.state.finished:
            calls.hang_up(run)
            run.record(ending)


def _ending(workspace: Workspace, error: BaseException) -> Ended:
    status: Status
    match error:
        case KeyboardInterrupt():
            status, detail = "interrupted", "The run was interrupted."
        case OSError():
            place = f" ({error.filename})" if error.filename else ""
            status, detail = (
                "interrupted",
                f"The machine failed: {error.strerror or error}{place}.",
            )
        case PausedError():
            status, detail = "paused", str(error)
        case MachineError():
            status, detail = "worker_unavailable", str(error)
        case DamagedError():
            status, detail = "check_failed", str(error)
        case _:
            status, detail = "error", str(error)
    return Ended(status=status, detail=workspace.portable(detail))


def _with_fresh_records(setup: Setup, watcher: Watcher) -> Setup:
    try:
        records = refresh_records(setup.problem, setup.workspace.data(setup.problem.name))
    except (MachineError, UsageError) as error:
        watcher.note(f"{error} The old table stays.")
        return setup
    watcher.note(f"Refreshed {len(records)} records.")
    return replace(setup, records=setup.records | records)


def _new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
