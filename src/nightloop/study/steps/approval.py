"""A person's consent to run a drafted problem on the host, bound to the hashes of what they were shown."""

from dataclasses import dataclass
from pathlib import Path

from nightloop.errors import NightloopError, UsageError
from nightloop.report.text import plain
from nightloop.store.log import Log
from nightloop.store.workspace import Workspace
from nightloop.study.events import Approved
from nightloop.study.folder import StudyFolder
from nightloop.study.state import Draft, StudyState
from nightloop.study.steps.drafting import files_in, files_of


@dataclass(frozen=True)
class Pending:
    problem: str
    draft: Draft
    files: dict[str, bytes]

    @property
    def digest(self) -> str:
        return self.draft.digest

    def lines(self) -> list[str]:
        lines = []
        for name, data in self.files.items():
            lines += [f"--- {name} (SHA-256 {self.draft.drafted.files[name]})"]
            lines += [f"  {line}" for line in plain(data.decode(errors="replace")).splitlines()]
        lines += ["--- The check, in a sandbox", *(self.draft.check.lines if self.draft.check else ())]
        lines += ["--- The attack on the verifier", *self._attack()]
        warning = "Its problem.py will then run on this machine, with your rights and no sandbox."
        return [
            *map(plain, lines),
            "",
            f"Approving installs these files as problems/{self.problem}.",
            warning,
        ]

    def _attack(self) -> list[str]:
        attack = self.draft.attack
        if attack is None:
            return ["You have edited the draft, and no model has attacked this version."]
        lines = [
            *(f"  {line}" for line in attack.text.splitlines()),
            f"{attack.provider} found no hole." if attack.verdict == "pass" else "These findings are OPEN.",
        ]
        if not attack.independent:
            lines.append("It was not independent: the author's own family gave it.")
        return lines


def pending(workspace: Workspace, folder: Path) -> Pending:
    study = StudyFolder(folder)
    return _pending(workspace, study, study.read_log())


def approve(workspace: Workspace, folder: Path, digest: str) -> None:
    """Records the approval, provided that `digest` is the hash of the draft as it now stands."""
    study = StudyFolder(folder)
    with study.locked():
        log = study.read_log()
        waiting = _pending(workspace, study, log)
        if waiting.digest != digest:
            raise NightloopError("The draft has changed since it was shown, so nothing was approved.")
        if not waiting.draft.approved:
            log.record(Approved(digest=digest))


def _pending(workspace: Workspace, folder: StudyFolder, log: Log) -> Pending:
    state, remedy = StudyState.fold(log), f"Run: {folder.command(workspace, 'study')}"
    if state is None:
        raise UsageError(f"No study has been started in {folder.path}. {remedy}")
    if state.has_problem:
        raise NightloopError(f"The study has its problem, {state.opened.problem}: nothing awaits approval.")
    draft = state.draft
    if draft is None or not (draft.presented and draft.passes):
        raise NightloopError(f"No draft has passed its check yet, so there is nothing to approve. {remedy}")
    files = files_of(log, draft)
    if files_in(folder.draft(state.opened.problem)) != files:
        raise NightloopError(f"The draft has been edited since its check, and needs another. {remedy}")
    return Pending(state.opened.problem, draft, files)
