"""A task's settings, from its YAML file and, for ShinkaEvolve, from the script that launches it."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from nightloop.commands.importing.folder import TaskFolder, is_yaml
from nightloop.errors import UsageError

T = TypeVar("T")

_SECTIONS = {
    "prompt",
    "evaluator",
    "llm",
    "database",
    "max_iterations",
    "evo_config",
    "job_config",
    "db_config",
    "system_message",
}
_LAUNCHER_TABLES = {"EvolutionConfig": "evo_config", "JobConfig": "job_config", "DatabaseConfig": "db_config"}
_COMPUTED = object()


class Settings:
    """Each setting by its dotted key. Those that nobody takes are the ignored ones."""

    def __init__(self, folder: TaskFolder, given: Path | None) -> None:
        self._folder = folder
        self._values: dict[str, Any] = {}
        self._origins: dict[str, str] = {}
        self._taken: set[str] = set()
        self.files: list[str] = []
        chosen, *self.other_files = (
            [folder.named(given, "--config")] if given else _yaml_files(folder) or [""]
        )
        if chosen:
            self._add(chosen, _flattened(_read_yaml(folder, chosen)))
        for launcher in folder.matching("run*.py"):
            if "EvolutionConfig" in folder.text(launcher):
                self._add(launcher, _launcher_settings(folder.syntax(launcher)))
                break

    def take(self, kind: type[T], *keys: str) -> T | None:
        """The value of the first of these keys that is set."""
        for key in keys:
            if (value := self._values.get(key)) is not None and value is not _COMPUTED:
                self._taken.add(key)
                try:
                    return TypeAdapter(kind).validate_python(value)
                except ValidationError as error:
                    raise self.mistake(key, error.errors()[0]["msg"].lower()) from error
        return None

    def mistake(self, key: str, cause: str) -> UsageError:
        path = self._folder.path / self._origins[key]
        return UsageError(f"{path}: {key} cannot be {self._values[key]!r:.80}: {cause}.")

    @property
    def ignored(self) -> list[str]:
        return [key for key in self._values if key not in self._taken]

    def _add(self, file: str, settings: Iterator[tuple[str, Any]]) -> None:
        self.files.append(file)
        for key, value in settings:
            if value is not _COMPUTED or key not in self._values:
                self._values[key], self._origins[key] = value, file


def _yaml_files(folder: TaskFolder) -> list[str]:
    """The files that hold settings, the likeliest first. Other YAML files are the task's data."""
    for pattern in ("*", "*/*"):
        found = []
        for name in sorted(filter(is_yaml, folder.matching(pattern))):
            sections = re.findall(r"""(?m)(?:^|[{,] *)["']?(\w+)["']?:""", folder.text_of_any_file(name))
            if Path(name).stem == "config" or _SECTIONS & set(sections):
                found.append(name)
        if found:
            return sorted(found, key=lambda name: Path(name).stem != "config")
    return []


def _read_yaml(folder: TaskFolder, name: str) -> dict[str, Any]:
    try:
        values = yaml.safe_load(folder.text(name))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place, cause = f", line {mark.line + 1}" if mark else "", getattr(error, "problem", None) or error
        raise UsageError(f"{folder.path / name}{place}: this is not valid YAML: {cause}.") from error
    if not isinstance(values, dict | None):
        raise UsageError(f"{folder.path / name} must hold settings of the form `key: value`.")
    return values or {}


def _flattened(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for section, table in values.items():
        if isinstance(table, dict):
            name = "job_config" if section == "distributed_job_config" else section
            yield from ((f"{name}.{key}", value) for key, value in table.items())
        else:
            yield str(section), table


def _launcher_settings(script: ast.Module) -> Iterator[tuple[str, Any]]:
    """Read `EvolutionConfig(key=...)` and the like, and `config["evo_config"]["key"] = ...`."""
    names: dict[str, ast.expr] = {}
    for node in script.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                names[name] = value
    for each in ast.walk(script):
        match each:
            case ast.Call(ast.Name(function) | ast.Attribute(_, function), _, keywords):
                for table in (table for end, table in _LAUNCHER_TABLES.items() if function.endswith(end)):
                    yield from ((f"{table}.{k.arg}", _literal(k.value, names)) for k in keywords if k.arg)
            case ast.Assign([ast.Subscript(ast.Subscript(_, ast.Constant(table)), ast.Constant(key))], value):
                yield f"{table!s}.{key!s}", _literal(value, names)


def _literal(node: ast.expr, names: dict[str, ast.expr]) -> Any:
    """The value, as far as it can be known without running the script."""
    match node:
        case ast.Name(name) if name in names:
            return _literal(names[name], {other: each for other, each in names.items() if other != name})
        case ast.BinOp(left, ast.Add(), right):
            parts = [_literal(left, names), _literal(right, names)]
            return "".join(part for part in parts if isinstance(part, str)) or _COMPUTED
        case ast.JoinedStr(pieces):
            parts = [_literal(piece, names) for piece in pieces]
            return "".join("..." if part is _COMPUTED else str(part) for part in parts)
        case ast.FormattedValue(inner) | ast.Call(ast.Attribute(inner, "strip"), []):
            return _literal(inner, names)
        case ast.Call(ast.Name("dedent") | ast.Attribute(_, "dedent"), [inner]):
            return dedent(text) if isinstance(text := _literal(inner, names), str) else _COMPUTED
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return _COMPUTED
