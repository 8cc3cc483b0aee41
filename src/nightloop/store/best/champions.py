"""best/<problem>/: the champion, its predecessors and their evidence. Every change is all or nothing."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import orjson
from pydantic import Field, ValidationError

from nightloop.errors import DamagedError, UsageError
from nightloop.files import read_tree, replace_folder, surviving_folder, write_atomically, write_tree
from nightloop.problem.solver import ENTRY, Solver, sha256
from nightloop.store.chain import Chain
from nightloop.store.evidence import Evidence, Provenance
from nightloop.store.formats import Fact, refuse_newer
from nightloop.store.locks import hold
from nightloop.store.workspace import Workspace

PROVENANCE = "confirmation.json"
EVIDENCE = "evidence.json"
HISTORY = "history.jsonl"
_GIT_ATTRIBUTES = b"# These files are hashed, so git must never convert their line ends.\n* -text\n"


class HistoryEntry(Fact):
    """A line of history.jsonl: from `at` on, the champion is the one kept in champions/<name>/."""

    action: Literal["started", "promoted", "rolled_back"]
    name: str = Field(pattern=r"^\d{4,}-[0-9a-f]{12}$")
    provenance_hash: str
    at: float = 0

    @property
    def number(self) -> int:
        return int(self.name.partition("-")[0])


@dataclass(frozen=True)
class Champion:
    folder: Path
    provenance: Provenance
    solver: Solver

    def evidence(self) -> Evidence | None:
        if self.provenance.evidence_hash is None:
            return None
        path = self.folder / EVIDENCE
        return Evidence.from_bytes(read_checked(path, self.provenance.evidence_hash), path)


class Champions:
    def __init__(self, workspace: Workspace, problem: str) -> None:
        self._workspace = workspace
        self._problem = problem
        self._home = workspace.best / problem

    @property
    def folder(self) -> Path:
        return surviving_folder(self._home)

    def locked(self) -> AbstractContextManager[None]:
        return hold(self._workspace.signals / f"best-{self._problem}.lock", str(self._home))

    def protect_line_ends(self) -> None:
        if not (self.folder / ".gitattributes").exists():
            write_atomically(self.folder / ".gitattributes", _GIT_ATTRIBUTES)

    def history(self) -> list[HistoryEntry]:
        chain = Chain(self.folder / HISTORY)
        try:
            history = [HistoryEntry.model_validate(line.values) for line in chain.read()]
        except ValidationError as error:
            raise chain.damage(chain.head.lines, "it names no champion") from error
        if chain.path.exists() and chain.path.stat().st_size != chain.head.offset:
            raise chain.damage(chain.head.lines + 1, "it is incomplete")  # it is never written in place
        if not history and any((self.folder / name).exists() for name in (PROVENANCE, ENTRY)):
            raise DamagedError(f"{chain.path} is missing, so nothing vouches for the files beside it.")
        return history

    def archived(self, entry: HistoryEntry) -> Champion:
        folder = self.folder / "champions" / entry.name
        data = read_checked(folder / PROVENANCE, entry.provenance_hash)
        provenance = Provenance.from_bytes(data, folder / PROVENANCE)
        solver = Solver(read_tree(folder / "solver"))
        if solver.hash != provenance.candidate_hash:
            path = folder / "solver" / (ENTRY if set(solver.files) <= {ENTRY} else "")
            raise DamagedError(f"{path} is not the solver that its provenance names.")
        return Champion(folder, provenance, solver)

    def current(self) -> Champion | None:
        """The champion, with its files checked against their hashes. It is None before any promotion."""
        history = self.history()
        if not history:
            return None
        champion = self.archived(history[-1])
        try:
            read_checked(self.folder / PROVENANCE, history[-1].provenance_hash)
            for path, data in _current_files(champion.solver).items():
                read_checked(self.folder / path, sha256(data))
        except DamagedError as error:
            kept = {path.parent.name for path in self.folder.glob(f"champions/*/{PROVENANCE}")}
            if unnamed := kept - {past.name for past in history}:
                raise DamagedError(
                    f"{self.folder / HISTORY} has lost its end: it does not name champions/{max(unnamed)}. "
                    "Restore it from git or a backup."
                ) from error
            remedy = f"loop rollback --problem {self._problem} --to {history[-1].number}"
            raise DamagedError(f"{error} To restore it, run: {remedy}") from error
        return champion

    def promote(
        self,
        beaten: Solver,
        winner: Solver,
        provenance: Provenance,
        evidence: Mapping[str, bytes],
        *,
        may_replace: Callable[[Champion], bool] = lambda current: False,
    ) -> Provenance | None:
        """Make `winner` the champion, and keep the `evidence` files with it.

        Return None, and change nothing, if `beaten` is no longer the champion. In a repository the code to
        beat moves with the user's commits, so there `may_replace` can allow it all the same.
        """
        with self.locked():
            history = self.history()
            for entry in history:
                earlier = self.archived(entry).provenance
                if earlier.evidence_hash == provenance.evidence_hash:
                    return earlier
            current = self.current()
            on_record = current is not None and current.solver.hash == beaten.hash
            if current and not on_record and not may_replace(current):
                return None
            number = max((past.number for past in history), default=-1) + 1
            winners_number = number if on_record else number + 1
            name = f"{winners_number:04d}-{winner.hash[:12]}"
            path = self._workspace.relative(self._home / "champions" / name / EVIDENCE)
            provenance = provenance.model_copy(update={"evidence_path": path})
            with self._draft() as draft:
                if not on_record:
                    first = Provenance(problem=self._problem, candidate_hash=beaten.hash)
                    _make_champion(
                        draft, "started", f"{number:04d}-{beaten.hash[:12]}", beaten, first.to_bytes()
                    )
                write_tree(draft / "champions" / name, evidence)
                _make_champion(draft, "promoted", name, winner, provenance.to_bytes())
            return provenance

    def roll_back(self, wanted: str | None) -> Champion:
        """Restore the champion with that number or hash prefix. The default is the previous champion."""
        self._rollback_target(wanted)  # a mistake is refused before the lock file is written
        with self.locked():
            entry = self._rollback_target(wanted)
            champion = self.archived(entry)
            champion.evidence()
            provenance = (champion.folder / PROVENANCE).read_bytes()
            with self._draft() as draft:
                self._keep_edits(draft)
                _make_champion(draft, "rolled_back", entry.name, champion.solver, provenance)
            return self.archived(entry)

    def _rollback_target(self, wanted: str | None) -> HistoryEntry:
        history = self.history()
        if not history:
            raise UsageError(
                f"Nothing has been promoted for {self._problem}, so there is nothing to roll back."
            )
        if wanted is None:
            first_time = next(index for index, past in enumerate(history) if past.name == history[-1].name)
            if first_time == 0:
                raise UsageError(f"The champion of {self._problem} is already its starting solver.")
            return history[first_time - 1]
        for past in history:
            by_hash = len(wanted) >= 6 and past.name.partition("-")[2].startswith(wanted[:12])
            if by_hash or (wanted.isdecimal() and int(wanted) == past.number) or wanted == past.name:
                return past
        names = ", ".join(sorted({past.name for past in history}))
        raise UsageError(f"{self._problem} has had no champion {wanted!r}. It has had: {names}.")

    def _keep_edits(self, draft: Path) -> None:
        """A solver that someone changed by hand is their work: set it aside instead of losing it."""
        path = draft / ENTRY
        known = {sha256(kept.read_bytes()) for kept in draft.glob(f"champions/*/solver/{ENTRY}")}
        if path.exists() and (digest := sha256(path.read_bytes())) not in known:
            path.replace(draft / f"edited-{digest[:12]}.py")
        folder = Solver(read_tree(draft / "solver"))
        if folder.files and not any(draft.glob(f"champions/*-{folder.hash[:12]}")):
            write_tree(draft / f"edited-{folder.hash[:12]}", folder.files)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        """Yield a copy of the folder, which takes the folder's place once it has been changed.

        Its files are hard links to the originals, so they may be replaced but never edited.
        """
        draft = self._home.with_name(f".{self._problem}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        try:
            if self.folder.exists():
                shutil.copytree(self.folder, draft, copy_function=_link_or_copy)
            write_atomically(draft / ".gitattributes", _GIT_ATTRIBUTES)
            yield draft
            replace_folder(self._home, draft)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def read_checked(path: Path, digest: str) -> bytes:
    """Read the file once and check its hash, so that the bytes returned are the bytes that were checked."""
    if not path.is_file():
        raise DamagedError(f"{path} is missing.")
    data = path.read_bytes()
    if sha256(data) != digest:
        with suppress(orjson.JSONDecodeError):
            refuse_newer(orjson.loads(data), path)
        raise DamagedError(f"{path} differs from its recorded hash.")
    return data


def _current_files(solver: Solver) -> dict[str, bytes]:
    """The current champion's files, by their paths in best/<problem>/."""
    if set(solver.files) == {ENTRY}:
        return dict(solver.files)
    return {f"solver/{path}": data for path, data in solver.files.items()}


def _make_champion(draft: Path, action: str, name: str, solver: Solver, provenance: bytes) -> None:
    write_tree(draft / "champions" / name / "solver", solver.files)
    write_atomically(draft / "champions" / name / PROVENANCE, provenance)
    shutil.rmtree(draft / "solver", ignore_errors=True)
    (draft / ENTRY).unlink(missing_ok=True)  # the last champion may have had the other shape
    write_tree(draft, {**_current_files(solver), PROVENANCE: provenance})
    chain = Chain(draft / HISTORY)
    list(chain.read())
    chain.append({"action": action, "name": name, "provenance_hash": sha256(provenance)})


def _link_or_copy(source: str, destination: str) -> None:
    if Path(source).name != HISTORY:  # the only file that is appended to
        try:
            os.link(source, destination)
        except OSError:
            pass  # this file system has no links
        else:
            return
    shutil.copy2(source, destination)
