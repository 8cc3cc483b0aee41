"""A problem loaded from its folder."""

import atexit
import copy
import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from nightloop.config.tables import read_table, read_text
from nightloop.errors import ProblemError, UsageError
from nightloop.files import write_tree
from nightloop.problem.code import Hooks
from nightloop.problem.floor import Floor
from nightloop.problem.hooks.calling import is_number
from nightloop.problem.manifest import Manifest
from nightloop.problem.packages.finding import Packages, has_wrong_version
from nightloop.problem.packages.providing import at_hand, missing_from, provide
from nightloop.problem.shapes import SOLVER_FOLDER, Shape, programs, without_scratch
from nightloop.problem.shapes.neighbours import uses_neighbours
from nightloop.problem.shapes.paths import objection_to_files
from nightloop.problem.shapes.reading import read_folder, read_one_file, read_solver
from nightloop.problem.solver import ENTRY, Solver, sha256
from nightloop.problem.versions import earlier_solvers, hash_of, versions_of
from nightloop.problem.watch import Watch, hash_of_file, is_ignored

Instance = Mapping[str, Any]

BASE_COMMIT = "base-commit"
MAX_VALUE = 1e100
MAX_KEPT_FILE_BYTES = 2_000_000
_NOT_MEASURING = (
    BASE_COMMIT,
    "solver.py",
    "baseline.py",
    "challengers/",
    "brief.md",
    "records.csv",
    "README",
)


class Problem:
    """A folder with a problem.py, and a solver.py or a folder solver/.

    RepositoryProblem overrides what differs for a repository.
    """

    is_repository = False
    pins: tuple[str, ...] = ()
    """The versions of its packages that were installed earlier, as `name==version`."""
    _replaced_start: Solver | None = None
    _watch: Watch | None = None

    def __init__(self, folder: Path, manifest: Manifest | None = None) -> None:
        self.folder = folder
        self.name = folder.name
        self.manifest = manifest or read_table(Manifest, folder / "problem.toml")

    @property
    def hunts_records(self) -> bool:
        """Whether the goal is the best solution of each target, and not the best solver on average."""
        return self.manifest.goal == "solution"

    @cached_property
    def shape(self) -> Shape:
        if self.is_repository:
            return "repository"
        if self.manifest.solver:
            return "program"
        is_folder = (self.folder / SOLVER_FOLDER).is_dir() and not (self.folder / ENTRY).exists()
        return "folder" if is_folder else "file"

    @property
    def tools(self) -> tuple[str, ...]:
        """The programs that a worker needs: those listed, and those that the solver's commands name."""
        listed, commands = self.manifest.tools, self.manifest.solver
        if commands is None or self.manifest.image:
            return listed
        return tuple(dict.fromkeys([*listed, *programs.tools_for(commands, self.starting_solver)]))

    @cached_property
    def hooks(self) -> Hooks:
        return Hooks(self.folder, self.manifest.verifier_seconds, self._watch, self._package_folder)

    def watch_files(self) -> None:
        """From now on, a call of a hook fails if the files are no longer those that `rules_hash` names."""
        if self._watch is None:
            derived = self.derived_files()
            in_folder = {path: each for path, each in self.rules_files.items() if path not in derived}
            self._watch = Watch(self.folder, in_folder, self._is_rule)
            vars(self).pop("hooks", None)  # They may have been imported before the files were hashed.

    def require_unchanged(self) -> None:
        """Raise a ProblemError if one of the watched files has changed."""
        if self._watch:
            with self.hooks.between_calls():
                self._watch.before_call()

    @cached_property
    def file_hashes(self) -> dict[str, str]:
        hashes = {}
        for path in sorted(self.folder.rglob("*")):
            relative = path.relative_to(self.folder)
            if path.is_file() and not any(map(is_ignored, relative.parts)):
                hashes[relative.as_posix()] = hash_of_file(path)
        return hashes | {path: sha256(data) for path, data in self.derived_files().items()}

    def kept_files(self) -> dict[str, bytes]:
        """The problem's files that are small enough to be copied into the evidence."""
        derived = self.derived_files()
        paths = {name: self.folder / name for name in self.file_hashes if name not in derived}
        return {
            name: path.read_bytes()
            for name, path in paths.items()
            if path.stat().st_size <= MAX_KEPT_FILE_BYTES
        } | derived

    def derived_files(self) -> dict[str, bytes]:
        """What the problem depends on outside its folder, written down as files."""
        return {}

    @property
    def rules_files(self) -> dict[str, str]:
        """The hashes of the files that can change a measurement."""
        return {path: each for path, each in self.file_hashes.items() if self._is_rule(path)}

    def _is_rule(self, path: str) -> bool:
        solvers = ("solver/", "baseline/") if self.shape in ("folder", "program") else ()
        return not path.startswith((*_NOT_MEASURING, *solvers))

    @cached_property
    def rules_hash(self) -> str:
        """One hash of the rules' files. Versions of a built-in problem that measure alike share theirs."""
        rules = hash_of(self.rules_files)
        return next((each.measures_as for each in versions_of(self.name) if each.rules == rules), rules)

    @cached_property
    def starting_solver(self) -> Solver:
        folder = self.folder / SOLVER_FOLDER
        if self.shape == "file":
            if (folder / ENTRY).exists():
                raise UsageError(f"{self.folder} has both {ENTRY} and solver/{ENTRY}. Remove one of them.")
            return read_solver(self.folder / ENTRY)
        if not folder.is_dir():
            raise UsageError(
                f"{folder} is missing. With [solver] in problem.toml, the source files go there."
            )
        return read_folder(folder, self.manifest.solver)

    def starting_from(self, solver: Solver) -> Self:
        """The same problem, with an earlier version of its starting solver."""
        problem = copy.copy(self)
        problem._replaced_start, problem.starting_solver = self.starting_solver, solver
        return problem

    @cached_property
    def challengers(self) -> dict[str, Solver]:
        """Those that enter a run by themselves."""
        superseded = self.manifest.superseded
        return {name: solver for name, solver in self.all_challengers.items() if name not in superseded}

    @cached_property
    def all_challengers(self) -> dict[str, Solver]:
        paths = filter(self._is_solver, sorted(self.folder.glob("challengers/[!._]*")))
        return {path.name: self.read_candidate(path) for path in paths}

    def _is_solver(self, path: Path) -> bool:
        if self.shape != "program":
            return (path / ENTRY).exists() if path.is_dir() else path.suffix == ".py"
        suffixes = {Path(name).suffix for name in self.starting_solver.files} - {"", ".md", ".txt"}
        return path.is_dir() or path.suffix in suffixes

    @cached_property
    def baseline(self) -> Solver | None:
        names = ("baseline.py",) if self.shape == "file" else ("baseline", "baseline.py")
        paths = (self.folder / name for name in names)
        return next((self.read_candidate(path) for path in paths if path.exists()), None)

    @property
    def own_solvers(self) -> list[Solver]:
        """The folder's solvers and, for a built-in problem, those of its earlier versions."""
        optional = filter(None, [self.baseline, self._replaced_start])
        return [self.starting_solver, *self.all_challengers.values(), *optional, *earlier_solvers(self.name)]

    @property
    def brief(self) -> str:
        path = self.folder / "brief.md"
        return read_text(path) if path.exists() else self.manifest.title

    @property
    def floors(self) -> Mapping[str, Floor]:
        return {}

    def value_source(self, targets: Collection[str]) -> str:
        return "recomputed by the problem's verifier"

    def read_candidate(self, path: Path) -> Solver:
        """Read a folder, or a single source file."""
        if path.is_dir():
            return read_folder(path, self.manifest.solver)
        if self.shape == "file":
            return read_solver(path)
        return read_one_file(path, self.starting_solver, self.manifest.solver)

    def solver_in(self, draft: Solver) -> Solver:
        """Leave out the other files that an author keeps in its draft, such as scripts for experiments."""
        whole = without_scratch(draft)
        if self.shape != "file" or uses_neighbours(whole):
            return whole
        return Solver({path: data for path, data in draft.files.items() if path == ENTRY})

    def objection(self, solver: Solver) -> str | None:
        """The reason why this solver may not be run, or None if it may."""
        if self.shape != "program" and ENTRY not in solver.files:
            return f"it has no {ENTRY}"
        return objection_to_files(solver) if solver.files else "it has no files"

    def siblings(self, solver: Solver, targets: Collection[str]) -> list[str]:
        """The other targets that this solver must be shown not to harm."""
        return []

    def runnable(self, solver: Solver) -> Solver:
        """The files that a worker gets."""
        return programs.runnable(solver, self.manifest.solver) if self.manifest.solver else solver

    def shown_in_shell(self, solver: Solver) -> Solver:
        """The files that the lab's shell gets."""
        return self.runnable(solver)

    def evaluate(self, instance: Instance, solution: object, seed: int | None = None) -> float:
        """The solution's value. Raises ValueError, with the reason, if it is infeasible."""
        value = self.hooks.call("evaluate", instance, solution)
        if not is_number(value):
            raise ProblemError(f"evaluate() of the problem {self.name} returned {value!r:.80}, not a number.")
        if not value < MAX_VALUE or value <= -MAX_VALUE:  # this also refuses NaN
            raise ValueError(f"its value is not a finite number below {MAX_VALUE:g}")
        return float(value)

    def must_match(self, instance: Instance) -> tuple[str, ...]:
        """The names of what a candidate must answer exactly as the champion does on the same seed."""
        return ()

    def to_match(self, instance: Instance, solution: Any) -> dict[str, str]:
        """What a feasible solution answers for each of those names."""
        return {}

    def answer_to_keep(self, instance: Instance, answer: bytes, seconds: float) -> bytes:
        """The solution to evaluate and store, for an answer that arrived after so many seconds."""
        return answer

    def packages_at_hand(self) -> Packages | None:
        """The workers' packages, or None if some have yet to be installed."""
        return at_hand(self.manifest.requirements, self.pins)

    def install_packages(self, on_note: Callable[[str], None] = lambda note: None) -> Packages:
        packages = provide(self.manifest.requirements, self.pins, on_note, self.manifest.extra)
        self.pins = packages.pins
        return packages

    def _package_folder(self, install: bool) -> Path | None:
        """Where the hooks find the requirements that are not beside nightloop."""
        if not self.manifest.requirements:
            return None
        # A hook would import the wrong version without any error, so that cannot wait.
        install = install or has_wrong_version(self.manifest.requirements)
        packages = self.install_packages() if install else self.packages_at_hand()
        return packages.folder if packages else None

    def missing_requirements(self) -> str | None:
        """Which of the workers' packages have yet to be installed."""
        if self.manifest.image or not (missing := missing_from(self.manifest.requirements, self.pins)):
            return None
        return f"The problem {self.name} needs {', '.join(missing)}, which its first run or check installs."


class ProblemCopy(Problem):
    """A problem made from its files' contents, in a temporary folder that lasts as long as the process."""

    def __init__(self, name: str, files: Mapping[str, bytes]) -> None:
        temporary = Path(tempfile.mkdtemp(prefix="nightloop-problem-"))
        atexit.register(shutil.rmtree, temporary, ignore_errors=True)
        write_tree(temporary / name, files)
        super().__init__(temporary / name)
