"""What an author outside any run leaves in the workspace: its draft, and the solvers that it submits."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from nightloop.files import write_atomically
from nightloop.problem.solver import Solver
from nightloop.store.blobs import Blobs
from nightloop.store.chain import Chain
from nightloop.store.formats import Document
from nightloop.store.locks import hold
from nightloop.store.workspace import Workspace


class Submission(Document):
    """It is kept until a run has judged it."""

    solver: str
    parent: str
    idea: str
    submitted_at: float
    taken_by: str | None = None
    """The folder of the last run that took it."""

    @property
    def name(self) -> str:
        return f"submission-{self.solver[:12]}"


class Draft(Document):
    parent: str
    files: str
    submitted: bool = False


def _folder(workspace: Workspace, problem: str) -> Path:
    return workspace.memory(problem) / "outside"


class Submissions:
    def __init__(self, workspace: Workspace, problem: str) -> None:
        self._folder = _folder(workspace, problem)
        self.blobs = Blobs(self._folder / "blobs")

    def locked(self) -> AbstractContextManager[None]:
        """Hold this around every change, so that two runs never take the same submission."""
        return hold(self._folder / ".submissions.lock", "The list of submissions")

    def all(self) -> list[Submission]:
        """The submissions, oldest first."""
        found = (self.get(path.stem) for path in self._folder.glob("submission-*.json"))
        return sorted(filter(None, found), key=lambda each: each.submitted_at)

    def get(self, name: str) -> Submission | None:
        try:
            return Submission.from_bytes(self.path(name).read_bytes(), self.path(name))
        except FileNotFoundError:
            return None

    def add(self, solver: Solver, parent: Solver, idea: str) -> bool:
        """Store a submission. Return False, and change nothing, if the same solver is there already."""
        submission = Submission(solver=solver.hash, parent=parent.hash, idea=idea, submitted_at=time.time())
        with self.locked():
            if self.get(submission.name):
                return False
            self.blobs.put_solver(solver)
            self.blobs.put_solver(parent)
            self.put(submission)
        return True

    def put(self, submission: Submission) -> None:
        write_atomically(self.path(submission.name), submission.to_bytes())

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.json"


class Drafts:
    """A problem has one draft, which outlives the server that edits it."""

    def __init__(self, workspace: Workspace, problem: str) -> None:
        self._path = _folder(workspace, problem) / "draft.json"
        self.blobs = Blobs(self._path.with_name("blobs"))

    def locked(self) -> AbstractContextManager[None]:
        return hold(self._path.with_name(".draft.lock"), "The draft", wait_seconds=10)

    def get(self) -> Draft | None:
        return Draft.from_bytes(self._path.read_bytes(), self._path) if self._path.exists() else None

    def put(self, parent: Solver, files: Solver, *, submitted: bool = False) -> None:
        put = self.blobs.put_solver
        draft = Draft(parent=put(parent), files=put(files), submitted=submitted)
        write_atomically(self._path, draft.to_bytes())

    def record_search(self, values: Mapping[str, object]) -> None:
        """Outside a run there is no ledger, so searches of the literature have a log beside the draft."""
        chain = Chain(self._path.with_name("searches.jsonl"))
        list(chain.read())
        chain.append(values)
