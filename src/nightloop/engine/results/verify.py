"""Rechecking every hash, solution and decision behind a problem's champions. Stored code is never run."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from functools import cached_property
from pathlib import Path

import orjson

from nightloop.engine.cells.draws import pair_draw
from nightloop.engine.cells.instances import Instances, Loaded
from nightloop.engine.records.checks import contradiction, flaw_in_count
from nightloop.engine.results.lifetime import flaw_in_promise
from nightloop.engine.steps.floors import harmed_sibling, missed_floor
from nightloop.errors import DamagedError, UsageError
from nightloop.problem.folder import Problem
from nightloop.stats.confirmation import Decision, decide
from nightloop.store.best.champions import EVIDENCE, Champion, Champions, read_checked
from nightloop.store.best.finders import Finders
from nightloop.store.best.solutions import BestSolution, BestSolutions
from nightloop.store.evidence import Evidence
from nightloop.store.formats import NewerFormatError
from nightloop.store.ledger import Ledger
from nightloop.store.measurements import CellRecord, Draw, held_to
from nightloop.store.pull_request import PULL_REQUEST
from nightloop.store.workspace import RunFolder, Workspace


@dataclass
class Verification:
    problem: str
    champion_hash: str | None = None
    champions: int = 0
    solutions: int = 0
    faults: list[str] = field(default_factory=list)
    not_rechecked: list[str] = field(default_factory=list)


def stored_problems(workspace: Workspace) -> list[str]:
    names = {path.name.removeprefix(".").removesuffix(".old") for path in workspace.best.glob(".*.old")}
    return sorted(names | {path.name for path in workspace.best.glob("[!.]*") if path.is_dir()})


def verify_problem(workspace: Workspace, name: str) -> Verification:
    return _Verifier(workspace, name).verify()


class _Verifier:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        self._champions = Champions(workspace, name)
        self._found = Verification(name)
        self._hunts: list[Evidence] = []

    def verify(self) -> Verification:
        with self._noting_faults():
            current = self._champions.current()
            self._found.champion_hash = current.solver.hash if current else None
        promoted: str | None = None
        with self._noting_faults():
            for succession in self._champions.history():
                predecessor, promoted = promoted, None
                with self._noting_faults():
                    champion = self._champions.archived(succession)
                    promoted = champion.solver.hash
                    if succession.action == "promoted":
                        self._check_champion(champion, predecessor)
        for path in BestSolutions(self._champions).paths():
            with self._noting_faults():
                self._check_best(path)
        return self._found

    def _check_champion(self, champion: Champion, predecessor: str | None) -> None:
        self._found.champions += 1
        evidence = champion.evidence()
        if evidence is None:
            raise DamagedError(f"{champion.folder} holds a promotion with no evidence.")
        if evidence.titles:
            self._hunts.append(evidence)
        find_flaw = flaw_in_count if evidence.titles else _flaw_in_decision
        if flaw := find_flaw(champion, evidence, predecessor):
            raise DamagedError(f"{champion.folder / EVIDENCE} does not support the promotion: {flaw}.")
        journal = self._workspace.memory(self._found.problem) / "journal.jsonl"
        test, beaten = evidence.confirmed, evidence.frozen.champion
        if test and (flaw := flaw_in_promise(test.plan, beaten, journal)):
            raise DamagedError(
                f"{champion.folder / EVIDENCE} breaks the promise of --lifetime-alpha: {flaw}."
            )
        for path in evidence.frozen.kept_files:
            with self._noting_faults():
                read_checked(champion.folder / "problem" / path, evidence.frozen.problem_files[path])
        for cell in evidence.deciding_cells():
            with self._noting_faults():
                self._check_cell(champion.folder, evidence, cell)
        if champion.provenance.pull_request_hash:
            read_checked(champion.folder / PULL_REQUEST, champion.provenance.pull_request_hash)
        if champion.provenance.run_path:
            self._check_run(
                RunFolder(self._workspace.root / champion.provenance.run_path), champion, evidence
            )

    def _check_cell(self, folder: Path, evidence: Evidence, cell: CellRecord) -> None:
        if cell.solution is None:
            if cell.value is not None:
                raise DamagedError(f"{folder / EVIDENCE} has a value with no solution behind it.")
            return
        path = folder / "solutions" / f"{cell.solution}.json"
        data = read_checked(path, cell.solution)
        if cell.value is not None:
            same_rules = self._problem is not None and self._problem.rules_hash == evidence.frozen.rules_hash
            self._recheck(path, self._instance(cell) if same_rules else None, orjson.loads(data), cell.value)
            if same_rules and cell.to_match and self._to_match(cell, data) not in (None, cell.to_match):
                raise DamagedError(f"{path} does not hold the output that was recorded for must_match.")

    def _to_match(self, cell: CellRecord, solution: bytes) -> dict[str, str] | None:
        problem, instance = self._problem, self._instance(cell)
        return problem.to_match(instance.values, orjson.loads(solution)) if problem and instance else None

    def _check_best(self, path: Path) -> None:
        best = BestSolution.from_bytes(path.read_bytes(), path)
        cell = CellRecord(solver=best.solver, draw=Draw(target=best.target, seed=0), instance=best.instance)
        same_rules = self._problem is not None and self._problem.rules_hash == best.rules_hash
        self._recheck(path, self._instance(cell) if same_rules else None, best.solution, best.value)
        if best.credit:
            Finders(self._champions).get(best.solver)
        for evidence in self._hunts:
            if flaw := contradiction(best, evidence):
                raise DamagedError(f"{path} {flaw}.")

    def _recheck(self, path: Path, instance: Loaded | None, solution: object, recorded: float) -> None:
        if instance is None or self._problem is None:
            name = self._workspace.relative(path) or str(path)
            if name not in self._found.not_rechecked:  # equal solutions share a file
                self._found.not_rechecked.append(name)
            return
        try:
            value = self._problem.evaluate(instance.values, solution)
        except ValueError as error:
            raise DamagedError(f"{path} is not feasible: {error}") from error
        if not _close(value, recorded):
            raise DamagedError(f"{path} has the value {value!r}, not the recorded {recorded!r}.")
        self._found.solutions += 1

    def _check_run(self, folder: RunFolder, champion: Champion, evidence: Evidence) -> None:
        """Check the run's own copies, unless they were deleted or a later run has taken the same id."""
        hashes = []
        for entry in Ledger(folder.ledger).read():
            if getattr(entry.event, "uid", evidence.frozen.uid) != evidence.frozen.uid:
                return
            hashes.append(entry.hash)
        if hashes and evidence.ledger_hash not in hashes:
            raise DamagedError(
                f"{folder.ledger} lacks line {evidence.ledger_lines}, which the evidence rests on."
            )
        if folder.evidence.exists():
            read_checked(folder.evidence, champion.provenance.evidence_hash or "")

    def _instance(self, cell: CellRecord) -> Loaded | None:
        return self._instances.of_cell(cell) if self._instances else None

    @cached_property
    def _problem(self) -> Problem | None:
        try:
            problem = self._workspace.problem(self._found.problem)
            return problem if problem.rules_hash else None  # a repository may have gone
        except UsageError:
            return None

    @cached_property
    def _instances(self) -> Instances | None:
        try:
            return Instances(self._workspace.targets(self._problem)) if self._problem else None
        except UsageError:
            return None

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except (DamagedError, NewerFormatError) as error:
            fault = str(error).replace(f"{self._workspace.root}/", "")
            if fault not in self._found.faults:
                self._found.faults.append(fault)


def _flaw_in_decision(champion: Champion, evidence: Evidence, predecessor: str | None) -> str | None:
    """Draw the pairs and take the decision again, from the recorded cells alone."""
    test, frozen = evidence.confirmed, evidence.frozen
    if test is None or test.solver != champion.solver.hash:
        return "it confirms no such solver"
    if frozen.champion != champion.provenance.parent or predecessor not in (None, frozen.champion):
        return "it was measured against another champion"
    for index, pair in enumerate(test.pairs):
        draw = pair_draw(frozen.population, test.secret, index)
        if (pair.champion.draw, pair.candidate.draw) != (draw, draw):
            return f"pair {index} is not the one that the secret seed draws"
        if (pair.champion.solver, pair.candidate.solver) != (frozen.champion, test.solver):
            return f"pair {index} ran other solvers"
        if held_to(pair.champion, pair.candidate).failure:
            return f"the candidate failed in pair {index}"
    decision = decide(test.plan, [pair.gain(frozen.metric) for pair in test.pairs])
    if decision.verdict != "confirmed":
        return f"its pairs give the verdict {decision.verdict!r}"
    if not all(_same(decision, stated) for stated in (test.decision, champion.provenance.decision)):
        return "its pairs give other figures than those stated"
    return missed_floor(frozen, test.pairs) or harmed_sibling(
        frozen, evidence.winner.siblings if evidence.winner else ()
    )


def _same(decision: Decision, stated: Decision | None) -> bool:
    return stated is not None and all(map(_close, astuple(decision)[1:], astuple(stated)[1:]))


def _close(one: float, other: float) -> bool:
    """Another platform may round the last digits differently."""
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
