"""Makes a new problem for a study.

A model drafts it, a sandbox checks it, a model attacks its verifier and a person approves it. Only then is
it put where it can run.
"""

import shutil
import tempfile
from pathlib import Path

from nightloop.commands.check import check_in_sandbox
from nightloop.errors import UsageError
from nightloop.files import read_tree, write_tree
from nightloop.models import roles
from nightloop.search.quoting import clip
from nightloop.search.replies import parse_review
from nightloop.store.log import Log
from nightloop.study import prompts, replies
from nightloop.study.asking import Question
from nightloop.study.context import Halt, Study
from nightloop.study.events import Attacked, Checked, Drafted, Installed, Presented
from nightloop.study.state import Draft

MAX_ROUNDS = 3


def settle_problem(study: Study) -> None:
    if study.state.has_problem:
        return
    _take_up_edits(study)
    while not ((draft := study.state.draft) and draft.presented):
        _advance(study, draft)
    folder = study.folder.draft(study.state.opened.problem)
    if not draft.passes:
        report = "\n".join(draft.check.lines if draft.check else ())
        raise Halt("check_failed", f"{report}\nThe draft does not pass its check. Correct it in {folder}.")
    if not draft.approved:
        raise Halt(
            "paused",
            f"A problem has been drafted in {folder}. Its problem.py will run on this machine, with your "
            "rights, so read it first. You may edit it.",
            checkpoint="approval",
            command=study.folder.command(study.workspace, "approve", "--study"),
        )
    _install(study, files_of(study.log, draft))


def files_of(log: Log, draft: Draft) -> dict[str, bytes]:
    return {name: log.blobs.get(digest) for name, digest in draft.drafted.files.items()}


def files_in(folder: Path) -> dict[str, bytes]:
    """Returns the files in the folder, without an editor's hidden files and backups."""
    files = read_tree(folder).items()
    return {name: data for name, data in files if "/." not in f"/{name}" and not name.endswith("~")}


def _take_up_edits(study: Study) -> None:
    """An edit is a new draft, which needs its own check and its own approval."""
    draft, folder = study.state.draft, study.folder.draft(study.state.opened.problem)
    if draft is None or not (draft.presented or draft.drafted.provider is None):
        return
    if not (files := files_in(folder)):
        write_tree(folder, files_of(study.log, draft))
    elif files != files_of(study.log, draft):
        study.watcher.note("The draft has been edited.")
        study.record(Drafted(files={name: study.log.blobs.put(data) for name, data in files.items()}))


def _advance(study: Study, draft: Draft | None) -> None:
    if draft is None:
        return _write(study, 1, prompts.draft(_background(study)))
    files, by_model = files_of(study.log, draft), draft.drafted.provider is not None
    if draft.check is None:
        return _check(study, files)
    if by_model and draft.passes and draft.attack is None:
        return _attack(study, draft, files)
    if by_model and draft.round < MAX_ROUNDS and (objection := _objection(draft)):
        return _write(study, draft.round + 1, prompts.redraft(_background(study), files, objection))
    if by_model:
        write_tree(study.folder.draft(study.state.opened.problem), files)
    return study.record(Presented())


def _write(study: Study, number: int, prompt: str) -> None:
    study.watcher.note(f"Drafting the problem {study.state.opened.problem}, round {number}.")
    answer = study.ask(Question(f"draft/{number}", roles.DRAFT, prompt), replies.read_files)
    files = {name: study.log.blobs.put(data) for name, data in answer.value.items()}
    study.record(Drafted(files=files, provider=answer.by.provider, family=answer.by.family))


def _check(study: Study, files: dict[str, bytes]) -> None:
    """The check is always isolated. --allow-unisolated is for solvers, and does not approve a problem.py."""
    study.watcher.note("Checking the draft in a sandbox.")
    sandbox = "auto" if study.settings.sandbox == "process" else study.settings.sandbox
    settings = study.settings.overridden({"sandbox": sandbox, "allow_unisolated": False})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / study.state.opened.problem
        write_tree(folder, files)
        try:
            report = check_in_sandbox(study.workspace, folder, settings, study.watcher.note)
        except UsageError as error:
            raise UsageError(
                f"The draft cannot be checked. {error} In a study, --allow-unisolated does not cover a draft."
            ) from error
        lines = (study.guard.storable(line.replace(f"{folder}/", "")) for line in report.lines())
        study.record(Checked(ok=report.ok, lines=tuple(lines)))


def _attack(study: Study, draft: Draft, files: dict[str, bytes]) -> None:
    author, prompt = draft.drafted.family, prompts.attack(_background(study), files)
    answer = study.ask(
        Question(f"attack/{draft.round}", roles.ATTACK, prompt, not_family=author), parse_review
    )
    study.watcher.note(f"{answer.by.provider} attacked the verifier: {answer.value.verdict}.")
    attacked = Attacked(
        verdict=answer.value.verdict,
        text=clip(answer.value.text, 8_000),
        provider=answer.by.provider,
        independent=answer.by.family != author,
    )
    study.record(attacked)


def _objection(draft: Draft) -> str:
    if draft.check and not draft.check.ok:
        return "\n".join(draft.check.lines)
    return draft.attack.text if draft.attack and draft.attack.verdict != "pass" else ""


def _install(study: Study, files: dict[str, bytes]) -> None:
    """Writes the approved files as they were recorded. Either all of them are installed or none is."""
    target = study.workspace.problems / study.state.opened.problem
    if not target.exists():
        scratch = target.with_name(f".{study.state.opened.uid}.tmp")
        shutil.rmtree(scratch, ignore_errors=True)
        # The files go one level down, where no search for problems looks.
        write_tree(scratch / target.name, files)
        (scratch / target.name).rename(target)
        scratch.rmdir()
    elif read_tree(target) != files:
        raise UsageError(f"{target} already exists and is not the approved draft. Move it away.")
    study.record(Installed())
    study.watcher.note(f"Installed the approved problem as problems/{target.name}.")


def _background(study: Study) -> str:
    return prompts.background(study.statement, study.references)
