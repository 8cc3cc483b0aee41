"""A study's settings. They are remembered, so the bare command resumes it."""

import math
from collections.abc import Mapping
from typing import Any

from nightloop.config.declaring import flag_name
from nightloop.config.run import RunSettings, StudyOptions
from nightloop.config.settings import STUDY_ITERATIONS
from nightloop.config.tables import validate
from nightloop.errors import UsageError
from nightloop.store.workspace import Workspace

_FIXED = ("problem", "alpha", "min_effect", "iters", "time", "wall_minutes", "directions", "first_iters")
_WHO = ("provider", "model", "model_chain")
KEPT_BY_A_RUN = (*_WHO, "sandbox", "allow_unisolated")
"""These may change during a study, but a run that is under way keeps the values it began with."""
# loop.toml may set these for `loop run`. In a study they would add candidates that test no hypothesis.
_NOT_FOR_STUDIES = {"eval_only": False, "candidate": (), "tuner": False, "dry_run": False, "mission": None}


def study_options(flags: Mapping[str, Any]) -> StudyOptions:
    own = {key: value for key, value in flags.items() if key in StudyOptions.model_fields}
    return validate(StudyOptions, own, flag_name)


def run_settings(workspace: Workspace, flags: Mapping[str, Any]) -> RunSettings:
    dropped = {*StudyOptions.model_fields, *(key for key in _WHO if flags.get(key) is None)}
    shared = {key: value for key, value in flags.items() if key not in dropped}
    return workspace.config.overridden({**shared, **_NOT_FOR_STUDIES})


def opening_flags(workspace: Workspace, flags: Mapping[str, Any], problem: str) -> dict[str, Any]:
    """The flags to remember. Every limit is written out, so that editing loop.toml cannot move it."""
    settings = run_settings(workspace, flags)
    if settings.iters == 0:
        raise UsageError("--iters cannot be 0: a hypothesis is tested by asking a model for candidates.")
    limits = settings.model_dump(include={*_FIXED, "budget"})
    own, iters = study_options(flags), settings.iters or STUDY_ITERATIONS
    first_iters = own.first_iters or math.ceil(iters / 3)
    if first_iters > iters:
        raise UsageError(f"--first-iters {first_iters} cannot be more than --iters, which is {iters}.")
    settled = {"problem": problem, "iters": iters, "first_iters": first_iters}
    return {**flags, **own.model_dump(), **limits, **settled}


def changed_flags(before: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The budget may rise, and providers and workers may change. Anything else is refused by name."""
    changes = {key: value for key, value in given.items() if before.get(key) != value}
    for key, value in changes.items():
        if key in _FIXED or (key == "budget" and value < before[key]):
            was = "not set" if before.get(key) is None else before[key]
            raise UsageError(f"The study cannot be resumed: {flag_name(key)} is {value} but was {was}.")
    if changes.keys() & _WHO:
        # Forget the earlier choice, or a remembered --provider would overrule a new --model-chain.
        changes |= {key: None for key in _WHO if key not in given}
    return changes
