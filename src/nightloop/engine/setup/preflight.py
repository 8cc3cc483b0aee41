"""Checking everything that a run needs, before anything is written."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from nightloop.config.tables import require_readable
from nightloop.engine.cells.gpu_time import require_time_for_a_pair
from nightloop.engine.cells.instances import Instances
from nightloop.engine.cells.isolation import require_isolation
from nightloop.engine.setup.resolve import Resolved, RunRequest, resolve
from nightloop.engine.setup.revising import Revising, at_commit
from nightloop.engine.setup.roles import Role, role_notices, roles_of
from nightloop.engine.setup.soundness import require_sound_evidence
from nightloop.engine.setup.upgrade import problem_for_new_run, problem_for_resumed_run
from nightloop.engine.state.history import History
from nightloop.engine.state.run_state import RunState
from nightloop.engine.state.spending import lost_journal
from nightloop.errors import DamagedError, UsageError
from nightloop.literature.checks import literature_notices
from nightloop.literature.library import Library
from nightloop.literature.references import Reference
from nightloop.models.choice import billing_notices
from nightloop.models.client import check_call_budget
from nightloop.models.guard import Guard, guard_for
from nightloop.models.serving.checks import require_cores, serving_notices
from nightloop.problem.folder import Problem
from nightloop.problem.records import Record, read_records
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.solver import Solver
from nightloop.problem.targets import Targets, TargetSet
from nightloop.search.prompts import large_repository
from nightloop.search.user_notes import trouble_with_notes
from nightloop.stats.confirmation import ALPHA_SHARES
from nightloop.stats.leading import lifetime_share
from nightloop.store.budget import SharedBudget
from nightloop.store.events import Population
from nightloop.store.measurements import CellRecord, Draw
from nightloop.store.workspace import Workspace

DRIFT_CELLS = 12


@dataclass(frozen=True)
class Setup(Resolved):
    """A run's inputs, read and checked."""

    workspace: Workspace
    problem: Problem
    files: tuple[tuple[str, Solver], ...]
    targets: Targets
    chosen: TargetSet
    instances: Instances
    records: dict[str, Record]
    roles: dict[str, Role]
    references: tuple[Reference, ...] = ()
    revising: Revising | None = None

    @property
    def champion(self) -> Solver:
        return self.promoted.solver if self.promoted else self.problem.starting_solver

    @property
    def champion_seconds(self) -> float | None:
        """A record hunt claims nothing about a time, so none of its runs is too short."""
        return self.promoted.provenance.seconds if self.promoted and not self.problem.hunts_records else None

    @cached_property
    def guard(self) -> Guard:
        guard = guard_for(self.workspace, self.choice, self.targets.concealed(), self.chosen.development)
        if isinstance(self.problem, RepositoryProblem):
            return replace(guard, users_own=self.problem.base_solver.files)
        return guard

    @property
    def library(self) -> Library:
        return Library(self.guard, self.references)

    @cached_property
    def repeatable_cells(self) -> list[CellRecord]:
        """A few cells from the champion's confirmation that can be rerun, because their instances remain."""
        evidence = self.promoted.evidence() if self.promoted else None
        if evidence and evidence.frozen.cell_size != self.problem.manifest.cell_size:
            return []
        cells = (
            (pair.candidate for pair in evidence.confirmed.pairs) if evidence and evidence.confirmed else ()
        )
        return list(islice(filter(self.instances.of_cell, cells), DRIFT_CELLS))

    def instance_hashes(self, targets: tuple[str, ...]) -> dict[str, str]:
        return {target: self.instances.named(target).packed.hash for target in targets}

    def population(self) -> Population:
        chosen = self.chosen
        named = chosen.concealed or (() if chosen.generated else chosen.development)
        hashes = self.instance_hashes(named if self.mode == "research" else ())
        return Population(targets=hashes, concealed=bool(chosen.concealed), generated=chosen.generated)

    def notices(self) -> list[str]:
        """What the user should know, though the run can go ahead."""
        notes = (self.workspace.notes, self.workspace.problem_notes(self.problem.name))
        notices = [*billing_notices(self.choice.providers), *trouble_with_notes(*notes), *self.left_out()]
        if self.choice.authors:
            notices += role_notices(self.workspace, self.roles, self.choice, self.settings)
        notices += self._alpha_notices()
        notices += serving_notices(self.workspace, self.choice.providers)
        notices += literature_notices(self.workspace)
        if isinstance(self.problem, RepositoryProblem):
            notices += self.problem.accumulated.notices()
        return notices

    def _alpha_notices(self) -> list[str]:
        asked = self.settings.alpha * ALPHA_SHARES[0]
        allowed = lifetime_share(self.settings.lifetime_alpha, 0)
        if self.mode != "research" or self.problem.hunts_records or asked < allowed * 1.001:
            return []
        return [
            f"--alpha would give a confirmation {asked:.3g}, but --lifetime-alpha allows it at most "
            f"{allowed:.3g}. To loosen the gate, raise both."
        ]

    def left_out(self) -> list[str]:
        """A sentence on each of a repository's confirmed changes and challengers that no longer applies."""
        if not isinstance(self.problem, RepositoryProblem):
            return []
        return [*self.problem.accumulated.warnings(), *self.problem.stale_challengers]

    def require_isolation(self) -> None:
        if not self.settings.allow_unisolated:
            models = bool(self.choice.authors and self.iterations)
            require_isolation(self.problem, [("the champion", self.champion), *self.files], models)


def preflight(
    workspace: Workspace, problem: Problem, request: RunRequest, earlier: RunState | None = None
) -> Setup:
    """Resolve the settings, then read and check the inputs. `earlier` is the run to resume, if any."""
    revising = request.revising
    if earlier:
        evidence_root = request.asked(workspace).evidence_root
        folder = workspace.run_folder(earlier.frozen.run_id, problem.name, evidence_root)
        problem = problem_for_resumed_run(workspace, problem, earlier.frozen, folder.blobs)
        revising = Revising.load(earlier.frozen.revision, folder.blobs) if earlier.frozen.revision else None
    else:
        problem = problem_for_new_run(workspace, problem)
    if revising:
        problem = at_commit(problem, revising.revision.base)
    if earlier:
        problem.pins = earlier.frozen.installed
    problem.packages_at_hand()  # It refuses a requirement that makes no sense.
    problem.watch_files()
    resolved = resolve(workspace, problem, request, earlier)
    settings, targets = resolved.settings, workspace.targets(problem)
    setup = Setup(
        workspace=workspace,
        problem=problem,
        **vars(resolved),
        files=tuple(
            (path.name, problem.read_candidate(workspace.resolve(path))) for path in settings.candidate
        ),
        targets=targets,
        chosen=targets.choose(settings.targets),
        instances=Instances(targets),
        roles=roles_of(workspace, has_references=bool(request.references)),
        references=request.references,
        revising=revising,
        records=read_records(problem, workspace.data(problem.name)),
    )
    if revising and not setup.choice.authors:
        raise UsageError("Only a model can answer comments. Name one with --provider, or in loop.toml.")
    setup.instance_hashes(setup.chosen.development)
    setup.population()
    if setup.chosen.generated and setup.mode == "research":
        # Without this draw, a broken generator would show only at the confirmation, hours later.
        setup.instances.drawn(Draw(generated_from=0, seed=0))
    _require_writable(
        workspace.root, workspace.best, workspace.memory(problem.name), workspace.runs(settings.evidence_root)
    )
    if loss := lost_journal(workspace, problem.name):
        raise DamagedError(loss)
    History(workspace, problem.name).memory()
    if setup.promoted:
        require_sound_evidence(setup.promoted)
    shown_bytes = sum(map(len, setup.champion.files.values()))
    if problem.is_repository:
        shown_bytes = min(shown_bytes, large_repository.MAX_BYTES)
    check_call_budget(setup.choice, settings.call_budget, len(problem.brief) + shown_bytes)
    require_cores(setup.choice.providers)
    require_time_for_a_pair(problem.manifest.gpus, setup.seconds, settings.gpu_minutes)
    if settings.sandbox == "process":
        setup.require_isolation()
    if settings.ledger:
        _check_shared_budget(workspace.resolve(settings.ledger))
    return setup


def _check_shared_budget(path: Path) -> None:
    _require_writable(path.parent)
    if path.exists():
        require_readable(path)
    SharedBudget(path)


def _require_writable(*folders: Path) -> None:
    for folder in folders:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise UsageError(f"Cannot write in {existing}. Make it a writable folder, or use another.")
