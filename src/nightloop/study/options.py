"""A study's settings. They are remembered, so the bare command resumes it."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from nightloop.config.run import RunSettings, flag_name
from nightloop.config.tables import Table, validate
from nightloop.errors import UsageError
from nightloop.store.workspace import Workspace

ITERATIONS = 5
MOST_HYPOTHESES = 20

_FIXED = ("problem", "alpha", "min_effect", "iters", "time", "wall_minutes", "directions")
_WHO = ("provider", "model", "model_chain")
# loop.toml may set these for `loop run`. In a study they would add candidates that test no hypothesis.
_NOT_FOR_STUDIES = {"eval_only": False, "candidate": (), "tuner": False, "dry_run": False, "mission": None}


class StudyOptions(Table):
    """The flags that `loop run` lacks."""

    directions: int = Field(3, ge=1, le=MOST_HYPOTHESES)
    checkpoint: bool = False


def study_options(flags: Mapping[str, Any]) -> StudyOptions:
    own = {key: value for key, value in flags.items() if key in StudyOptions.model_fields}
    return validate(StudyOptions, own, flag_name)


def run_settings(workspace: Workspace, flags: Mapping[str, Any]) -> RunSettings:
    dropped = {*StudyOptions.model_fields, *(key for key in _WHO if flags.get(key) is None)}
    shared = {key: value for key, value in flags.items() if key not in dropped}
    return workspace.config.overridden({**shared, **_NOT_FOR_STUDIES})


def kept_by_a_run(frozen: Mapping[str, Any]) -> dict[str, Any]:
    """What may change in a study, but not in a run that is under way."""
    return {key: frozen[key] for key in (*_WHO, "sandbox", "allow_unisolated")}


def opening_flags(workspace: Workspace, flags: Mapping[str, Any], problem: str) -> dict[str, Any]:
    """With every limit written out, so that a later edit of loop.toml cannot move it."""
    settings = run_settings(workspace, flags)
    if settings.iters == 0:
        raise UsageError("--iters cannot be 0: a hypothesis is tested by asking a model for candidates.")
    limits = settings.model_dump(include={*_FIXED, "budget"})
    settled = {"problem": problem, "iters": settings.iters or ITERATIONS}
    return {**flags, **study_options(flags).model_dump(), **limits, **settled}


def changed_flags(before: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The budget may rise, and providers and workers may change. Anything else is refused by name."""
    changes = {key: value for key, value in given.items() if before.get(key) != value}
    for key, value in changes.items():
        if key in _FIXED or (key == "budget" and value < before[key]):
            was = "not set" if before.get(key) is None else before[key]
            raise UsageError(f"The study cannot be resumed: {flag_name(key)} is {value} but was {was}.")
    if changes.keys() & _WHO:  # or a remembered --provider would overrule a new --model-chain
        changes |= {key: None for key in _WHO if key not in given}
    return changes
