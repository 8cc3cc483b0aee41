"""The files of an exported package. None of them holds an instance, a target's name or the problem's code."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from nightloop.problem.manifest import Manifest
from nightloop.problem.shapes import programs
from nightloop.problem.start import takes_start
from nightloop.store.best.champions import Champion
from nightloop.store.evidence import Evidence
from nightloop.workers.sandbox import solver_variables

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Export:
    name: str
    champion: Champion
    evidence: Evidence | None
    """The starting solver has none. It is the champion again after a rollback."""
    manifest: Manifest
    brief: str

    @property
    def version(self) -> str:
        """The champion's number, and the start of its hash."""
        number, _, digest = self.champion.folder.name.partition("-")
        return f"{int(number)}+h{digest}"

    @property
    def versions(self) -> dict[str, str]:
        return self.evidence.frozen.packages if self.evidence else {}

    @property
    def build(self) -> str:
        return self.manifest.solver.build if self.manifest.solver else ""

    @property
    def seconds(self) -> float:
        return self.champion.provenance.seconds or self.manifest.seconds

    @cached_property
    def dependencies(self) -> list[str]:
        """Every worker has NumPy, but the package asks for it only if the solver names it."""
        sources = [data for path, data in self.champion.solver.files.items() if path.endswith(".py")]
        implied = ["numpy"] if any(b"numpy" in source for source in sources) else []
        wanted = [Requirement(text) for text in (*self.manifest.requirements, *implied)]
        for requirement in wanted:
            requirement.url = None  # It could hold a password.
            if version := self.versions.get(canonicalize_name(requirement.name)):
                requirement.specifier = SpecifierSet(f"=={version}")
        return list(dict.fromkeys(map(str, wanted)))

    @cached_property
    def tools(self) -> list[str]:
        commands = self.manifest.solver
        named = programs.tools_for(commands, self.champion.solver) if commands else []
        return list(dict.fromkeys([*self.manifest.tools, *named]))

    def notes(self) -> list[str]:
        """What whoever installs it should know."""
        notes = []
        if self.evidence is None:
            notes.append("This is the problem's starting solver, so there is no evidence behind it.")
        elif self.manifest.image:
            notes.append("It was measured in a ready Docker image, and may need what that image has.")
        elif self.dependencies and not self.versions:
            notes.append(
                "Its evidence is too old to name the versions of its requirements, so none is pinned."
            )
        if self.tools:
            notes.append(f"It needs these programs: {', '.join(self.tools)}.")
        if gpus := self.manifest.cell_size.gpus:
            notes.append(f"It was measured with gpus = {gpus}.")
        return notes

    def files(self) -> dict[str, bytes]:
        pins = "".join(f"{name}=={version}\n" for name, version in self.versions.items())
        inside = {
            "__init__.py": _inside("interface.py"),
            "running.py": _inside("running.py"),
            "child.py": _inside("child.py"),
            "plan.json": _as_json(self._plan()),
            "provenance.json": _as_json(self._provenance()),
            **{f"champion/{path}": data for path, data in self._solver_files().items()},
        }
        return {
            "pyproject.toml": self._render("pyproject.toml.jinja"),
            "README.md": self._render("README.md.jinja"),
            "constraints.txt": f"# Every package that the workers had when it was measured.\n{pins}".encode(),
            "backend/build_backend.py": _inside("build_backend.py"),
            **{f"{self.name}/{path}": data for path, data in inside.items()},
        }

    def _solver_files(self) -> dict[str, bytes]:
        solver, commands = self.champion.solver, self.manifest.solver
        if commands:  # It is built when it is installed, so a call has nothing left to build.
            solver = programs.runnable(solver, commands.model_copy(update={"build": ""}))
        return dict(solver.files)

    def _plan(self) -> dict[str, object]:
        return {
            "solver_hash": self.champion.solver.hash,
            "seconds": self.seconds,
            "is_program": self.manifest.solver is not None,
            "takes_start": self.manifest.goal == "solution" and takes_start(self.champion.solver),
            "variables": solver_variables(self.manifest.cell_size.cores),
        }

    def _provenance(self) -> dict[str, object]:
        size, frozen = self.manifest.cell_size, self.evidence.frozen if self.evidence else None
        return {
            **self.champion.provenance.model_dump(mode="json", exclude={"holds", "run_path"}),
            "direction": self.manifest.direction,
            "cores": size.cores,
            "gpus": size.gpus,
            "packages": self.versions,
            **(frozen.model_dump(include={"rules_hash", "sandbox", "image"}) if frozen else {}),
        }

    def _render(self, template: str) -> bytes:
        environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
        environment.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
        text = (_HERE / template).read_text("utf-8")
        return environment.from_string(text).render(export=self, provenance=self.champion.provenance).encode()


def _inside(name: str) -> bytes:
    return (_HERE / "inside" / name).read_bytes()


def _as_json(value: object) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"
