"""The one object that knows where a workspace keeps things."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nightloop.config.loop_toml import Config
from nightloop.config.tables import read_table
from nightloop.errors import UsageError
from nightloop.files import write_atomically
from nightloop.problem.finding import find_problem
from nightloop.problem.folder import Problem
from nightloop.problem.packages.finding import read_pins
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.targets import Targets
from nightloop.store.blobs import Blobs


@dataclass(frozen=True)
class RunFolder:
    """runs/<run-id>/<problem>/"""

    path: Path

    @property
    def run_id(self) -> str:
        return self.path.parent.name

    @property
    def problem(self) -> str:
        return self.path.name

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.jsonl"

    @property
    def evidence(self) -> Path:
        return self.path / "evidence.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def pull_request(self) -> Path:
        return self.path / "pull_request.md"

    @property
    def lock(self) -> Path:
        return self.path / ".run.lock"

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.path / "blobs")

    def candidate(self, name: str) -> Path:
        return self.path / "candidates" / name


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def locate(cls, given: Path | None) -> "Workspace":
        root = (given or Path(os.environ.get("LOOP_WORKSPACE") or ".")).expanduser().resolve()
        if root.exists() and not root.is_dir():
            raise UsageError(f"The workspace {root} is not a folder.")
        return cls(root)

    @cached_property
    def config(self) -> Config:
        return read_table(Config, self.config_file) if self.config_file.exists() else Config()

    @property
    def config_file(self) -> Path:
        return self.root / "loop.toml"

    @property
    def notes(self) -> Path:
        return self.root / "notes.md"

    def problem_notes(self, problem: str) -> Path:
        return self.root / "notes" / f"{problem}.md"

    @property
    def references(self) -> Path:
        return self.root / "references"

    @property
    def problems(self) -> Path:
        return self.root / "problems"

    @property
    def best(self) -> Path:
        return self.root / "best"

    @property
    def signals(self) -> Path:
        """Locks and requests between processes. Nothing here needs keeping."""
        return self.root / ".nightloop"

    def data(self, problem: str) -> Path:
        return self.root / "data" / problem

    def memory(self, problem: str) -> Path:
        return self.root / "memory" / problem

    def runs(self, evidence_root: Path | None = None) -> Path:
        return self.resolve(evidence_root or self.config.evidence_root or Path("runs"))

    def run_folder(self, run_id: str, problem: str, evidence_root: Path | None = None) -> RunFolder:
        return RunFolder(self.runs(evidence_root) / run_id / problem)

    def run_folders(self, problem: str = "*", evidence_root: Path | None = None) -> list[RunFolder]:
        """The run folders, with the least recently written first."""
        ledgers = self.runs(evidence_root).glob(f"*/{problem}/ledger.jsonl")
        return [RunFolder(path.parent) for path in sorted(ledgers, key=lambda path: path.stat().st_mtime_ns)]

    def problem(self, name: str) -> Problem:
        problem = find_problem(name, self.problems)
        if isinstance(problem, RepositoryProblem):
            from nightloop.store.best.accumulated import confirmed_now  # These two import this module.
            from nightloop.store.best.champions import Champions

            problem.find_confirmed = lambda: confirmed_now(Champions(self, name))
        problem.pins = read_pins(self.pins(name))
        return problem

    def pins(self, problem: str) -> Path:
        """The versions that were installed for the problem's workers. Later runs keep to them."""
        return self.memory(problem) / "pins.txt"

    def keep_pins(self, problem: str, pins: tuple[str, ...]) -> None:
        write_atomically(self.pins(problem), "".join(f"{pin}\n" for pin in pins).encode())

    def targets(self, problem: Problem) -> Targets:
        own = self.config.problems.get(problem.name)
        own = own and own.model_copy(update={"instances": self.resolve(own.instances)})
        return Targets(problem, self.data(problem.name), own)

    def resolve(self, path: Path) -> Path:
        """A relative path in loop.toml starts at the workspace."""
        return self.root / path.expanduser()

    def relative(self, path: Path) -> str | None:
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else None

    def portable(self, text: str) -> str:
        """Remove the paths of this workspace and of the user's home, so that the text can be stored."""
        for folder, short in ((self.root, "."), (Path.home(), "~")):
            if folder != folder.parent:
                text = re.sub(rf"(?<![\w.)\]]){re.escape(str(folder))}/", f"{short}/", text)
        return text
