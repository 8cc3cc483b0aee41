"""What every step of a study works with."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from nightloop.config.secrets import configured_secrets
from nightloop.engine.run import Watcher
from nightloop.errors import NightloopError
from nightloop.models.choice import ModelChoice
from nightloop.problem.folder import Problem
from nightloop.store.budget import SharedBudget
from nightloop.store.control import Control
from nightloop.store.events import Status
from nightloop.store.formats import Fact
from nightloop.store.workspace import RunFolder, Workspace
from nightloop.study import options
from nightloop.study.folder import StudyFolder
from nightloop.study.paper.adviser import Adviser, Answer, Question, models_of
from nightloop.study.paper.build import kept_for_prose
from nightloop.study.paper.log import Log
from nightloop.study.paper.purse import Purse
from nightloop.study.paper.screen import Screen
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
        self.purse = Purse(SharedBudget(budget), state.opened.uid, self.settings.budget)
        self.adviser = Adviser(log, models_of(workspace, self.settings), self.settings, self.purse)

    def record(self, event: Fact) -> None:
        """The only way in which a study's state changes."""
        self.state.apply(self.log.record(event))

    def ask(self, question: Question, read: Callable[[str], T]) -> Answer[T]:
        self.obey_control()
        return self.adviser.ask(question, read, self.screen, keep=kept_for_prose(self.adviser))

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
    def screen(self) -> Screen:
        screen = screen_for(self.workspace, self.folder, self.adviser.choice)
        if not self.state.has_problem:
            return screen
        targets = self.workspace.targets(self.problem)
        return replace(screen, concealed=targets.concealed(), shown=targets.in_use().development)

    @property
    def statement(self) -> str:
        """With the user's answers to the review."""
        answers = [f"Question: {gap}\nAnswer: {said}" for gap, said in self.state.answers.items() if said]
        return "\n\n".join([self.log.blobs.text(self.state.opened.statement.text), *answers])

    @cached_property
    def references(self) -> dict[str, str]:
        return {name: self.log.blobs.text(each.text) for name, each in self.state.opened.references.items()}


def screen_for(workspace: Workspace, folder: StudyFolder, choice: ModelChoice) -> Screen:
    secrets = configured_secrets([*workspace.config.providers.values(), *choice.providers.values()])
    return Screen(workspace, folder.path, secrets)
