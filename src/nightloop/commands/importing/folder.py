"""A task's folder: which files are copied, and which of them are the program and the evaluator."""

import ast
import os
import warnings
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from nightloop.config.tables import read_text
from nightloop.errors import UsageError
from nightloop.problem.imported.contract import MAX_TASK_BYTES, Interface
from nightloop.problem.watch import is_ignored

_LEFT_BY_RUNS = ("openevolve_output*", "node_modules", "*.egg-info")
_MARKS_OF_OUTPUT = ("pyvenv.cfg", "CACHEDIR.TAG", "evolution_db.sqlite", "programs.sqlite")
_BACKUPS = ("~", ".bak", ".orig")
_PROGRAMS = ("initial_program.*", "initial.*", "init_program.*", "initial_*.*", "init*.*", "seed*.*")
_EVALUATORS = (
    *("evaluate.sh", "evaluator/evaluate.sh", "evaluator.py", "evaluate.py"),
    *("*/evaluate.sh", "*/evaluator.py", "*eval*.py"),
)


class TaskFolder:
    """Nothing in it is imported or run here."""

    def __init__(self, path: Path, not_copied: Collection[Path]) -> None:
        if not path.is_dir():
            raise UsageError(
                f"{path} is not a folder. Name the folder that holds the program and its evaluator."
            )
        self.path = path.resolve()
        self.left_out: list[str] = []
        self.sizes: dict[str, int] = {}
        self._list(not_copied)

    def text(self, name: str) -> str:
        return read_text(self.path / name)

    def text_of_any_file(self, name: str) -> str:
        """A data file is the evaluator's to read, so it may be in any encoding."""
        try:
            return self.text(name)
        except UsageError:
            return (self.path / name).read_text("utf-8", "replace")

    def syntax(self, name: str) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text(name))
        except (SyntaxError, ValueError) as error:
            line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
            raise UsageError(
                f"{self.path / name}{line}: this is not valid Python: {error.args[0]}."
            ) from error

    def matching(self, pattern: str) -> list[str]:
        depth = pattern.count("/")
        names = (name for name in self.sizes if not name.endswith(_BACKUPS))
        return [name for name in names if name.count("/") == depth and fnmatch(name, pattern)]

    def named(self, given: Path, flag: str) -> str:
        """Find a file that the user named, from the task's folder or from the current one."""
        for path in (self.path / given, given.expanduser().parent.resolve() / given.name):
            if (name := Path(os.path.relpath(path, self.path)).as_posix()) in self.sizes:
                return name
        raise UsageError(f"{flag} names {given}, which is not a file of the task in {self.path}.")

    def program(self) -> str:
        return self._one_of(
            _PROGRAMS, "starting program, such as initial_program.py or initial.py", "--program"
        )

    def evaluator(self) -> str:
        wanted = "evaluator, such as evaluator.py, evaluate.py or evaluate.sh"
        return self._one_of(_EVALUATORS, wanted, "--evaluator")

    def interface(self, evaluator: str) -> Interface:
        if evaluator.endswith(".sh"):
            return "script"
        text, names = self.text(evaluator), self.names_in(evaluator)
        if "--results_dir" in text or ("evaluate" not in names and "results_dir" in text):
            return "results"
        if names & {"evaluate", "evaluate_stage1", "*"}:
            return "function"
        raise UsageError(
            f"{self.path / evaluator} neither defines evaluate(path) "
            "nor takes --program_path and --results_dir."
        )

    def names_in(self, name: str) -> set[str]:
        """The names that a Python file defines or imports."""
        names = set()
        for node in ast.walk(self.syntax(name)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                names.add(node.name)
            elif isinstance(node, ast.alias):
                names.add(node.asname or node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
        return names

    def contents(self) -> dict[str, bytes]:
        if (size := sum(self.sizes.values())) > MAX_TASK_BYTES:
            largest = max(self.sizes, key=self.sizes.__getitem__)
            raise UsageError(
                f"{self.path} holds {size:,} bytes, and the limit is {MAX_TASK_BYTES:,}, "
                f"since every cell gets a copy. Its largest file is {largest}. "
                "Move out what the evaluator does not read."
            )
        return {name: (self.path / name).read_bytes() for name in self.sizes}

    def _one_of(self, patterns: Iterable[str], wanted: str, flag: str) -> str:
        found = next(filter(None, map(self.matching, patterns)), [])
        if len(found) > 1:
            raise UsageError(f"{self.path} holds {_some(found)}. Choose one with {flag}, or name its folder.")
        if not found:
            raise UsageError(f"{self.path} holds no {wanted}. If it has another name, give that with {flag}.")
        return found[0]

    def _list(self, not_copied: Collection[Path]) -> None:
        for parent, folders, names in os.walk(self.path):
            for entry in sorted([*folders, *names]):
                path = Path(parent, entry)
                name = path.relative_to(self.path).as_posix()
                if is_ignored(entry) or path in not_copied or self._leaves_out(path, name):
                    folders[:] = [each for each in folders if each != entry]
                elif path.is_file():
                    self.sizes[name] = path.stat().st_size
            folders.sort()

    def _leaves_out(self, path: Path, name: str) -> bool:
        is_output = any(map(PurePosixPath(name).match, _LEFT_BY_RUNS))
        if path.is_symlink() and not (path.is_file() and self.path in path.resolve().parents):
            self.left_out.append(f"{name} (a link to something other than a file of the task)")
        elif path.is_dir() and (is_output or any((path / mark).exists() for mark in _MARKS_OF_OUTPUT)):
            self.left_out.append(f"{name}/ (made by a tool)")
        else:
            return False
        return True


def is_yaml(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
