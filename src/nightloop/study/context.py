"""What every step of a study works with."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from nightloop.engine.state.recorder import Watcher
from nightloop.errors import NightloopError
from nightloop.literature.references import Reference
from nightloop.models.budget import Budget
from nightloop.models.choice import billing_notices, models_of
from nightloop.models.guard import Guard, guard_for
from nightloop.problem.folder import Problem
from nightloop.store.budget import SharedBudget
from nightloop.store.control import Control
from nightloop.store.events import Status
from nightloop.store.formats import Fact
from nightloop.store.log import Log
from nightloop.store.workspace import RunFolder, Workspace
from nightloop.study import options
from nightloop.study.asking import Answer, Asker, Called, Question, with_notes
from nightloop.study.folder import StudyFolder
from nightloop.study.paper.build import kept_for_prose
from nightloop.study.state import StudyState

T = TypeVar("T")


class Halt(NightloopError):
    """The study goes no further for now. `command` takes it further, if repeating `loop study` does not."""

    def __init__(
        self, status: Status, detail: str, *, checkpoint: str | None = None, command: str = ""
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.checkpoint = checkpoint
        self.command = command


class Study:
    def __init__(
        self, workspace: Workspace, folder: StudyFolder, log: Log, state: StudyState, watcher: Watcher
    ) -> None:
        self.workspace = workspace
        self.folder = folder
        self.log = log
        self.state = state
        self.watcher = watcher
        self.control = Control(workspace)
        self.options = options.study_options(state.flags)
        self.settings = options.run_settings(workspace, state.flags)
        budget = workspace.resolve(self.settings.ledger) if self.settings.ledger else folder.budget
        self.budget = Budget(state.opened.uid, self.settings.budget, SharedBudget(budget))
        self.asker = Asker(
            log,
            models_of(workspace, self.settings),
            self.budget,
            self.settings.call_budget,
            wait_minutes=self.settings.wall_minutes,
            obey_control=self.obey_control,
        )

    def record(self, event: Fact) -> None:
        """The only way in which a study's state changes."""
        self.state.apply(self.log.record(event))

    def ask(self, question: Question, read: Callable[[str], T]) -> Answer[T]:
        self.obey_control()
        if not self.log.all(Called):
            for notice in billing_notices(self.asker.client.choice.providers):
                self.watcher.note(notice)
        question = with_notes(question, self.workspace, self.state.opened.problem)
        return self.asker.ask(question, read, self.guard, keep=kept_for_prose(self.asker))

    def obey_control(self) -> None:
        if self.control.stopped:
            raise Halt("interrupted", "The study was stopped.")
        if self.control.paused:
            raise Halt("paused", "The workspace is paused. `loop resume` lifts the pause.")

    def run_folder(self, run_id: str) -> RunFolder:
        return self.workspace.run_folder(run_id, self.state.opened.problem)

    @cached_property
    def problem(self) -> Problem:
        assert self.state.has_problem, "a draft is never loaded"
        return self.workspace.problem(self.state.opened.problem)

    @property
    def guard(self) -> Guard:
        guard = guard_for(self.workspace, self.asker.client.choice, folder=self.folder.path)
        if not self.state.has_problem:
            return guard
        targets = self.workspace.targets(self.problem)
        return replace(guard, concealed=targets.concealed(), shown=targets.in_use().development)

    @property
    def statement(self) -> str:
        """With the user's answers to the review."""
        answers = [f"Question: {gap}\nAnswer: {said}" for gap, said in self.state.answers.items() if said]
        return "\n\n".join([self.log.blobs.text(self.state.opened.statement.text), *answers])

    @cached_property
    def references(self) -> dict[str, str]:
        return {name: self.log.blobs.text(each.text) for name, each in self.state.opened.references.items()}

    @cached_property
    def own_references(self) -> tuple[Reference, ...]:
        """The same, in the form in which they are searched."""
        papers, snapshots = self.state.papers, self.state.opened.references
        return tuple(
            Reference(papers[name], text, snapshots[name].hash) for name, text in self.references.items()
        )
