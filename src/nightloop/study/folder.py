"""The one object that knows where a study keeps things."""

import shlex
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from nightloop.store.locks import hold
from nightloop.store.log import Log
from nightloop.store.workspace import Workspace
from nightloop.study.events import Event, Opened


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def statement(self) -> Path:
        return self.path / "PROBLEM_STATEMENT.md"

    @property
    def references(self) -> Path:
        return self.path / "references"

    @property
    def directions(self) -> Path:
        return self.path / "directions.toml"

    @property
    def paper(self) -> Path:
        return self.path / "paper"

    @property
    def record(self) -> Path:
        return self.path / "record"

    @property
    def budget(self) -> Path:
        return self.record / "budget.jsonl"

    def draft(self, problem: str) -> Path:
        return self.path / "draft" / problem

    def mission(self, hypothesis: str) -> Path:
        return self.record / "missions" / f"{hypothesis}.json"

    def locked(self) -> AbstractContextManager[None]:
        return hold(self.record / ".study.lock", f"The study {self.path.name}", wait_seconds=1)

    def read_log(self) -> Log:
        log = Log(self.record, TypeAdapter(Event))
        if log.events and log.lines(Opened) != (1,):
            raise log.chain.damage(1, "a study's log begins with its one 'opened' event")
        return log

    def command(self, workspace: Workspace, *verb: str) -> str:
        """Returns a `loop` command for this study that works from the current folder."""
        here = Path.cwd().resolve()
        folder = self.path.relative_to(here) if self.path.is_relative_to(here) else self.path
        elsewhere = () if workspace == Workspace.locate(None) else ("--workspace", str(workspace.root))
        return shlex.join(["loop", *verb, str(folder), *elsewhere])
