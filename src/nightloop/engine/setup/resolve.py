"""Working out the settings of a run. This is the only place where one source of them overrules another."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from nightloop.config.mission import Mission, read_mission
from nightloop.config.run import RunSettings
from nightloop.config.settings import MODEL_ITERATIONS, TUNER_ITERATIONS
from nightloop.engine.setup import revising
from nightloop.engine.setup.revising import Revising
from nightloop.engine.state.run_state import RunState
from nightloop.errors import UsageError
from nightloop.literature.references import Reference
from nightloop.models.choice import ModelChoice, models_of
from nightloop.problem.folder import Problem
from nightloop.store.best.champions import Champion, Champions
from nightloop.store.events import Limits, Mode
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class RunRequest:
    """What a command, a night's slot or a study asks of a run."""

    values: Mapping[str, Any]
    """The settings that it gives. They overrule loop.toml."""
    mode: Mode | None = None
    """The kind of a new run, where `eval_only` cannot say it."""
    uses_loop_toml: bool = True
    """Whether loop.toml supplies the settings that `values` leaves out."""
    kept_on_resume: Collection[str] = ()
    """Settings that a run under way keeps, even if something else is asked for now."""
    may_recheck: bool = True
    """A study needs its spare time for its next run, so it does not let a run recheck the champion."""
    references: tuple[Reference, ...] = ()
    """A study's own references, which the authors of its runs may search."""
    revising: Revising | None = None

    def asked(self, workspace: Workspace) -> RunSettings:
        """The first three sources of `resolve`, which are enough to find the run's folder."""
        return (workspace.config if self.uses_loop_toml else RunSettings()).overridden(self.values)

    def with_values(self, **values: object) -> "RunRequest":
        return replace(self, values={**self.values, **values})


@dataclass(frozen=True)
class Resolved:
    """The final settings of a run, and what had to be looked up to settle them."""

    settings: RunSettings
    worker_settings: RunSettings
    """The same, except that a resumed run names the sandbox that `auto` chose for it at the start."""
    seconds: float
    iterations: int
    mode: Mode
    mission: Mission | None
    choice: ModelChoice
    promoted: Champion | None
    may_recheck: bool


def resolve(
    workspace: Workspace, problem: Problem, request: RunRequest, earlier: RunState | None
) -> Resolved:
    """Settle the settings of a run. Nothing changes them afterwards. The sources come in this order:

    1. The defaults in config/settings.py.
    2. loop.toml, which overrules the defaults.
    3. The request, which overrules loop.toml. It comes from flags, Python keywords, a slot or a study.
    4. The `earlier` run, if this is a resume. It supplies whatever 2 and 3 did not set. A value that
       they set differently stays, so that `check_resume` can refuse the change by name.
    5. The mission. It supplies a budget and a least gain where none is set, and refuses looser ones.

    If `time` or `iters` is still unset after that, it gets a default that depends on the run.
    """
    settings = request.asked(workspace)
    mode = request.mode or ("evaluation" if settings.eval_only else "research")

    if earlier:
        mode = earlier.frozen.mode
        settings = settings.overridden(_inherited(earlier, settings, workspace.config, request))

    if earlier and earlier.frozen.revision:
        # `loop revise` set these itself, so loop.toml has no say in them, whichever command resumes the run.
        own = {*revising.SETTINGS, "targets", "time"} - request.values.keys()
        settings = settings.overridden({key: getattr(earlier.settings, key) for key in own})

    if earlier and earlier.frozen.mission:
        settings = earlier.frozen.mission.bind(settings)
    mission = read_mission(workspace.resolve(settings.mission)) if settings.mission else None
    if mission:
        settings = mission.bind(settings)

    if mode != "research" and settings.candidate:
        raise UsageError("--eval-only reruns the champion alone, so it cannot take --candidate.")
    choice = models_of(workspace, settings) if mode == "research" else ModelChoice()
    promoted = promoted_champion(workspace, problem)
    seconds = settings.time or _usual_seconds(problem, promoted, mode)
    iterations = _usual_iterations(choice) if settings.iters is None else settings.iters
    settings = settings.overridden({"time": seconds, "iters": iterations})

    worker_settings = settings.overridden({"sandbox": earlier.frozen.sandbox}) if earlier else settings
    return Resolved(
        settings, worker_settings, seconds, iterations, mode, mission, choice, promoted, request.may_recheck
    )


def promoted_champion(workspace: Workspace, problem: Problem) -> Champion | None:
    """Find the promoted champion. In a repository, it counts only if the next run starts from it.

    That is so once it has been merged or, with `accumulate`, until the user changes an editable file.
    """
    champion = Champions(workspace, problem.name).current()
    unmerged = champion and problem.is_repository and champion.solver.hash != problem.starting_solver.hash
    return None if unmerged else champion


def _inherited(
    earlier: RunState, asked: RunSettings, loop_toml: RunSettings, request: RunRequest
) -> dict[str, Any]:
    """The settings that a resumed run takes from its ledger."""
    stored = {**earlier.frozen.all_settings, **earlier.limits.model_dump()}
    not_given = stored.keys() - asked.model_fields_set
    # A limit in loop.toml is meant for new runs, so it never moves the limit of a run under way.
    limits_from_loop_toml = {
        key
        for key in Limits.model_fields.keys() & loop_toml.model_fields_set
        if getattr(asked, key) == getattr(loop_toml, key)
    }
    return {key: stored[key] for key in (*not_given, *limits_from_loop_toml, *request.kept_on_resume)}


def _usual_seconds(problem: Problem, promoted: Champion | None, mode: Mode) -> float:
    """A rerun of the champion takes the time it was confirmed at, so that the two can be compared."""
    as_confirmed = promoted.provenance.seconds if promoted and mode != "research" else None
    return as_confirmed or problem.manifest.seconds


def _usual_iterations(choice: ModelChoice) -> int:
    return MODEL_ITERATIONS if choice.authors else TUNER_ITERATIONS
