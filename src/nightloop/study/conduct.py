"""Starting a study or resuming it. Each step does only what its log lacks, so both take the same path."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nightloop.engine.cells.isolation import require_room
from nightloop.engine.state.recorder import Watcher
from nightloop.errors import MachineError, UsageError
from nightloop.literature.checks import literature_notices
from nightloop.literature.library import Library
from nightloop.models.choice import ModelChoice, models_of
from nightloop.models.guard import guard_for
from nightloop.models.serving.servers import serving
from nightloop.store.log import Log
from nightloop.store.searches import Paper
from nightloop.store.workspace import Workspace
from nightloop.study import options, statement
from nightloop.study.asking import NoMoney, NoProvider, Unusable
from nightloop.study.context import Halt, Study
from nightloop.study.events import Adjusted, Opened, Snapshot
from nightloop.study.folder import StudyFolder
from nightloop.study.paper.typeset import require_typesetter
from nightloop.study.result import StudyResult, result_of
from nightloop.study.state import StudyState
from nightloop.study.steps import directions, drafting, experiments, gaps, writeup

Flags = Mapping[str, Any]


def conduct(
    workspace: Workspace, path: Path, flags: Flags, watcher: Watcher, ask_user: gaps.AskUser | None = None
) -> StudyResult:
    """Go to the write-up, or as far as possible. Bad input, damage and a busy study raise."""
    folder = StudyFolder(path)
    material = statement.read_material(workspace, folder)
    if not folder.record.exists():
        _opening(workspace, folder, material, flags)  # so that a refused study leaves nothing behind
    with folder.locked(), serving(workspace, watcher.note):
        log = folder.read_log()
        state = StudyState.fold(log) or _open(workspace, folder, log, material, flags)
        statement.require_unchanged(folder, state.opened, material)
        changes = options.changed_flags(state.flags, flags)
        _check_usable(workspace, {**state.flags, **changes})
        if changes:
            state.apply(log.record(Adjusted(flags=changes)))
        for notice in literature_notices(workspace):
            watcher.note(notice)
        study = Study(workspace, folder, log, state, watcher)
        return result_of(study, _advance(study, ask_user))


def _advance(study: Study, ask_user: gaps.AskUser | None) -> Halt | None:
    try:
        gaps.review(study, ask_user)
        drafting.settle_problem(study)
        directions.register(study)
        experiments.run_all(study)
        writeup.write_up(study)
    except Halt as halt:
        return halt
    except KeyboardInterrupt:
        return Halt("interrupted", "The study was interrupted.")
    except NoProvider as error:
        return Halt("provider_unavailable", str(error))
    except MachineError as error:
        return Halt("worker_unavailable", str(error))
    except Unusable as error:
        return Halt("check_failed" if study.state.registered else "no_work", str(error))
    except NoMoney as error:
        command = f"{study.folder.command(study.workspace, 'study')} --budget USD"
        return Halt("paused", f"{error} Raise the budget of ${study.settings.budget:g}.", command=command)
    return None


def _opening(
    workspace: Workspace, folder: StudyFolder, material: statement.Material, flags: Flags
) -> tuple[dict[str, Any], bool]:
    """The flags to record, and whether the problem has to be drafted."""
    _check_usable(workspace, flags)
    problem, needs_draft = statement.choose_problem(
        workspace, folder, material.statement, flags.get("problem")
    )
    if not needs_draft and workspace.problem(problem).hunts_records:
        raise UsageError(
            f'A study tests claims about the average gain, and {problem} has goal = "solution", '
            "under which no run measures that. Study a copy of the problem without that line."
        )
    if not needs_draft:  # A study pays for models long before its first cell.
        require_room(workspace, workspace.problem(problem), options.run_settings(workspace, flags))
    return options.opening_flags(workspace, flags, problem), needs_draft


def _open(
    workspace: Workspace, folder: StudyFolder, log: Log, material: statement.Material, flags: Flags
) -> StudyState:
    settled, needs_draft = _opening(workspace, folder, material, flags)
    guard, uid = guard_for(workspace, _check_usable(workspace, settled), folder=folder.path), uuid.uuid4().hex

    def snapshot(text: str, digest: str, paper: Paper | None = None) -> Snapshot:
        return Snapshot(hash=digest, text=log.blobs.put(guard.storable(text).encode()), paper=paper)

    opened = Opened(
        uid=uid,
        run_prefix=f"{statement.slug(folder.path.name)}-{uid[:6]}",
        statement=snapshot(material.statement, statement.text_hash(material.statement)),
        references={
            name: snapshot(each.text, each.hash, Library(guard).storable(each.paper))
            for name, each in material.references.items()
        },
        problem=settled["problem"],
        needs_draft=needs_draft,
        flags=settled,
    )
    return StudyState(log.record(opened), settled)


def _check_usable(workspace: Workspace, flags: Flags) -> ModelChoice:
    """What would stop the first run should stop the study before it has spent anything."""
    settings = options.run_settings(workspace, flags)
    if options.study_options(flags).pdf:
        require_typesetter()
    choice = models_of(workspace, settings)
    if not choice.authors:
        raise UsageError(
            "A study needs a model, and none is configured or named. Add a provider to loop.toml "
            "(`loop init` shows how), or name one with --provider NAME."
        )
    if settings.sandbox == "process" and not settings.allow_unisolated:
        raise UsageError(
            "The process sandbox isolates nothing, and a study runs code from a model. Use Docker or "
            "bubblewrap (see `loop doctor`), or pass --allow-unisolated to run it with your own rights."
        )
    return choice
