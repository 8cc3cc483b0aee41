"""A problem whose solver is one program, and whose score comes from the task's own evaluator."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import orjson

from nightloop.config.tables import read_table, read_text
from nightloop.errors import ProblemError, UsageError
from nightloop.problem.code import Hooks, OwnHooks
from nightloop.problem.folder import Instance, Problem
from nightloop.problem.imported.contract import MAX_TASK_BYTES, TASK_FOLDER, Contract
from nightloop.problem.imported.inside.scores import score_of
from nightloop.problem.shapes import Shape
from nightloop.problem.solver import ENTRY, Solver, sha256

_INSIDE = Path(__file__).with_name("inside")
_AT_START = b"""
from nightloop_inside import line_times, seeding
seeding.seed_python()
line_times.time_lines()
"""
_STAND_INS = {
    "evaluation_result": (
        "openevolve/__init__.py",
        "openevolve/evaluation_result.py",
        "skydiscover/__init__.py",
        "skydiscover/evaluation/__init__.py",
        "skydiscover/evaluation/evaluation_result.py",
    ),
    "shinka": ("shinka/__init__.py", "shinka/core/__init__.py", "shinka/core/wrap_eval.py"),
}


class ImportedProblem(Problem):
    def __init__(self, folder: Path) -> None:
        contract = read_table(Contract, folder / "problem.toml")
        self.task = contract.imported
        self.program_name = self.task.solver_name
        super().__init__(folder, contract.manifest)

    @cached_property
    def shape(self) -> Shape:
        return "imported"

    @cached_property
    def hooks(self) -> Hooks:
        hooks = SimpleNamespace(load=_load, evaluate=self._evaluate, release_check=self._release_check)
        return OwnHooks(self.folder, self.manifest.verifier_seconds, hooks)

    @cached_property
    def task_files(self) -> dict[str, bytes]:
        """The task's files by their paths in it, exactly as the evidence names them."""
        prefix = f"{TASK_FOLDER}/"
        hashes = {path: each for path, each in self.file_hashes.items() if path.startswith(prefix)}
        if (size := sum((self.folder / path).stat().st_size for path in hashes)) > MAX_TASK_BYTES:
            raise UsageError(f"{self.folder / prefix} holds {size:,} bytes; the limit is {MAX_TASK_BYTES:,}.")
        files = {}
        for path, digest in hashes.items():
            files[path.removeprefix(prefix)] = data = (self.folder / path).read_bytes()
            if sha256(data) != digest:
                raise ProblemError(f"{self.folder / path} changed while it was in use. Start again.")
        for path in (self.task.program, self.task.evaluator, *self.task.helpers):
            if path not in files:
                raise UsageError(f"{self.folder / 'problem.toml'} names {path}, which is not in {prefix}.")
        return files

    @cached_property
    def starting_solver(self) -> Solver:
        _ = self.task_files  # A missing evaluator is the user's mistake, and must not cost a solver its cell.
        return self.read_candidate(self.folder / TASK_FOLDER / self.task.program)

    @cached_property
    def all_challengers(self) -> dict[str, Solver]:
        paths = self.folder.glob(f"challengers/[!._]*{Path(self.task.program).suffix}")
        return {path.name: self.read_candidate(path) for path in sorted(paths)}

    @cached_property
    def baseline(self) -> None:
        return None

    def value_source(self, targets: Collection[str]) -> str:
        source = "reported by the task's own evaluator, which runs the candidate: not independently verified"
        data = "its test data" if self.task.has_test else "its data"
        return f"{source}. If the evaluator fixes its seeds or {data}, a gain is shown on those alone"

    def read_candidate(self, path: Path) -> Solver:
        """Read a whole program. A champion's folder holds one too."""
        path = path / self.program_name if path.is_dir() else path
        return Solver({self.program_name: read_text(path).encode()})

    def solver_in(self, draft: Solver) -> Solver:
        return Solver({path: data for path, data in draft.files.items() if path == self.program_name})

    def objection(self, solver: Solver) -> str | None:
        return (
            None if set(solver.files) == {self.program_name} else f"it is not one file, {self.program_name}"
        )

    def runnable(self, solver: Solver) -> Solver:
        # The name is one that no task's module has, since some evaluators import the program by its name.
        program = f"program/nightloop_{self.program_name}"
        files = {f"{TASK_FOLDER}/{path}": data for path, data in self.task_files.items()}
        files[program] = solver.files[self.program_name]
        files["task.json"] = orjson.dumps({**self.task.model_dump(), "program": program})
        return Solver(files | self._our_files)

    def shown_in_shell(self, solver: Solver) -> Solver:
        """The draft is laid over these. The evaluator stays out: it holds private metrics and test data."""
        return Solver({**{path: self.task_files[path] for path in self.task.helpers}, ENTRY: b""})

    def evaluate(self, instance: Instance, solution: object, seed: int | None = None) -> float:
        if seed is not None and not (isinstance(solution, dict) and solution.get("seed") == seed):
            raise ValueError("the answer is not for this cell's seed")
        return super().evaluate(instance, solution)

    @cached_property
    def _our_files(self) -> dict[str, bytes]:
        files = {f"library/nightloop_inside/{path.name}": path.read_bytes() for path in _INSIDE.glob("*.py")}
        for module, paths in _STAND_INS.items():
            files |= {
                f"library/{path}": f"from nightloop_inside.{module} import *\n".encode() for path in paths
            }
        files["library/sitecustomize.py"] = _AT_START
        files[ENTRY] = b"from library.nightloop_inside.cell import solve\n"
        return files

    def _evaluate(self, instance: Instance, solution: object) -> float:
        match solution:
            case {"error": str(error)} if error:
                raise ValueError(error)
            case {"metrics": dict(metrics)}:
                return score_of(metrics, self.task.unscored_metrics)
        raise ValueError("the answer is not an evaluator's result")

    def _release_check(self, instance: Instance, solution: object, value: float) -> None:
        if (again := self._evaluate(instance, solution)) != value:
            raise ValueError(f"its score reads {again!r} now, and was {value!r}")


def _load(target: str) -> dict[str, Any]:
    return {"mode": target}
