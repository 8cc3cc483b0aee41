"""Keeping concealed names, secrets and local paths out of what is sent to a model."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.history import History
from nightloop.models import guard
from nightloop.problem.solver import Solver
from nightloop.search.memory import Memory


class _Forbidden(TypedDict):
    concealed: Iterable[str]
    secrets: Iterable[str]
    roots: Iterable[Path]
    shown: Iterable[str]


def check_sendable(setup: Setup, text: str) -> None:
    """Raises PromptRefused."""
    guard.check_prompt(text, **_forbidden(setup))


def is_sendable(setup: Setup, solver: Solver) -> bool:
    try:
        check_sendable(setup, b"\n".join(solver.files.values()).decode(errors="replace"))
    except guard.PromptRefused:
        return False
    return True


def scrubbed(setup: Setup, text: str) -> str:
    return guard.scrub(text, **_forbidden(setup))


def past_memory(setup: Setup) -> Memory:
    """What earlier nights learned, without the name of any target that has been concealed since."""
    memory = History(setup.workspace, setup.problem.name).memory()
    stored = memory.model_dump_json()
    if not any(name in stored for name in filter(guard.is_distinctive, setup.concealed)):
        return memory

    def without_names(value: object) -> object:
        if isinstance(value, dict):
            return {key: without_names(item) for key, item in value.items() if key not in setup.concealed}
        if isinstance(value, list):
            return list(map(without_names, value))
        return scrubbed(setup, value) if isinstance(value, str) else value

    return Memory.model_validate(without_names(memory.model_dump(mode="json")))


def _forbidden(setup: Setup) -> _Forbidden:
    return _Forbidden(
        concealed=setup.concealed,
        secrets=setup.secrets,
        roots=(setup.workspace.root, Path.home()),
        shown=setup.chosen.development,
    )
