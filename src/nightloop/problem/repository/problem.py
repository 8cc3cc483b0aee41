"""A problem whose solver is the editable files of a commit, and whose targets are benchmarks."""

import os
import tempfile
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import orjson

from nightloop.config.tables import read_table, require_readable
from nightloop.errors import UsageError
from nightloop.problem.code import Hooks, OwnHooks
from nightloop.problem.floor import Floor
from nightloop.problem.folder import BASE_COMMIT, Instance, Problem
from nightloop.problem.manifest import Manifest, TargetLists
from nightloop.problem.repository import metric
from nightloop.problem.repository.contract import Benchmark, Contract
from nightloop.problem.repository.git import FILE, SYMLINK, Entry, Repository, Tree
from nightloop.problem.repository.named import named_files
from nightloop.problem.repository.scope import Scope, matches
from nightloop.problem.solver import ENTRY, Solver, sha256

_HOST_SECONDS = "host_seconds"


class RepositoryProblem(Problem):
    is_repository = True

    def __init__(self, folder: Path) -> None:
        self.contract = read_table(Contract, folder / "problem.toml")
        self.source = self.contract.repository
        self.repository = Repository((folder / self.source.path.expanduser()).resolve())
        super().__init__(folder, _manifest(self.contract))

    @cached_property
    def base(self) -> str:
        path, base = self.repository.path, self.source.base
        try:
            is_top_folder = self.repository.is_top_folder()
        except UsageError as error:
            raise self._mistake(f"`path` must name a git repository. {error}") from error
        if not is_top_folder:
            raise self._mistake(f"`path` must be the top folder of a repository, and {path} is inside one.")
        try:
            return self.repository.commit_of(base)
        except UsageError as error:
            raise self._mistake(f"{path} has no commit {base!r} to be the `base`.") from error

    @cached_property
    def tree(self) -> Tree:
        """The base commit's files, without this problem's folder should that be among them."""
        files = self.repository.tree(self.base).items()
        return {path: entry for path, entry in files if not matches(path, self._own_folder)}

    @cached_property
    def scope(self) -> Scope:
        benchmarks = self.contract.benchmarks.values()
        commands = [command for each in benchmarks for command in (each.command, each.verify) if command]
        named = {path for command in commands for path in named_files(command, self.tree)}
        protected = (*self.source.protected, *self.source.context, *sorted(named), *self._own_folder)
        return Scope(self.tree, self.source.editable, protected)

    @cached_property
    def hooks(self) -> Hooks:
        hooks = SimpleNamespace(
            load=self._load,
            evaluate=self._evaluate,
            display_value=self._signed,
            release_check=self._release_check,
        )
        return OwnHooks(self.folder, self.contract.verifier_seconds + 5, hooks)

    @cached_property
    def starting_solver(self) -> Solver:
        files = {path: entry.data for path, entry in self.tree.items() if not self.scope.objection(path)}
        if not files:
            locked = (path for path in self.tree if matches(path, self.source.editable))
            why = next((f": {self.scope.objection(path)}" for path in locked), "")
            raise self._mistake(f"`editable` matches no committed file that may change{why}.")
        # A slip in `shared` would turn the siblings' check off without a word.
        for key, patterns in (("shared", self.source.shared), ("context", self.source.context)):
            for pattern in patterns:
                if not any(matches(path, [pattern]) for path in self.tree):
                    raise self._mistake(f"`{key}` has {pattern!r}, which matches no committed file.")
        return Solver(files)

    @cached_property
    def challengers(self) -> dict[str, Solver]:
        return {
            path.name: self.read_candidate(path) for path in sorted(self.folder.glob("challengers/*.patch"))
        }

    @cached_property
    def baseline(self) -> None:
        return None

    @property
    def brief(self) -> str:
        source, lines = self.source, [super().brief, ""]
        for name, each in self.contract.benchmarks.items():
            aim = "minimise" if each.direction == "min" else "maximise"
            value = "is timed from outside" if each.host_timed else f"prints {each.metric}"
            line = f"Benchmark {name}: `{each.command}` {value}, to {aim}; floor {each.floor}."
            if each.must_match:
                line += f" On every seed it must print the same {', '.join(each.must_match)} as it does now."
            if each.direction != self.manifest.direction:
                line += " Results show its values negated."
            lines.append(line)
        lines.append(f"You may edit: {', '.join(source.editable)}.")
        if protected := self.scope.protected:
            lines.append(f"You may not edit: {', '.join(dict.fromkeys(protected))}.")
        if source.shared:
            lines.append(f"A change to {', '.join(source.shared)} must not worsen any benchmark.")
        lines += [f"The {step} command is `{command}`." for step, command in self._steps().items() if command]
        for path in filter(lambda path: matches(path, source.context), self.tree):
            lines.append(
                f"\nRead-only file {path}:\n````\n{self.tree[path].data.decode(errors='replace')}````"
            )
        return "\n".join(lines).strip()

    @property
    def floors(self) -> Mapping[str, Floor]:
        return {name: benchmark.floor for name, benchmark in self.contract.benchmarks.items()}

    def derived_files(self) -> dict[str, bytes]:
        fixed = (path for path in sorted(self.tree) if path not in self.starting_solver.files)
        listing = "".join(f"{sha256(self.tree[path].data)}  {path!a}\n" for path in fixed)
        return {BASE_COMMIT: f"{self.base}\n".encode(), "fixed-files.sha256": listing.encode()}

    def value_source(self, targets: Collection[str]) -> str:
        benchmarks = [self.contract.benchmarks[target] for target in targets]
        if all(each.host_timed for each in benchmarks):
            return "the run time on the host's clock"
        if all(each.verify and each.metric for each in benchmarks):
            return "recomputed by the benchmark's verify command"
        if all(each.verify or each.host_timed for each in benchmarks):
            return "timed by the host or recomputed by a verify command"
        return "the benchmark's own word: no verify command recomputes it"

    def must_match(self, instance: Instance) -> tuple[str, ...]:
        return self._benchmark(instance).must_match

    def to_match(self, instance: Instance, solution: Any) -> dict[str, str]:
        return metric.printed_to_match(solution["output"], self.must_match(instance))

    def answer_to_keep(self, instance: Instance, answer: bytes, seconds: float) -> bytes:
        """The host writes its own time into a timed benchmark's answer, over any that is there."""
        if self._benchmark(instance).host_timed and isinstance(sent := orjson.loads(answer), dict):
            return orjson.dumps(sent | {_HOST_SECONDS: round(float(seconds), 6)})
        return answer

    def read_candidate(self, path: Path) -> Solver:
        """Read a patch against the base commit, in the form that `git diff` prints."""
        require_readable(path)
        with tempfile.TemporaryDirectory() as scratch:
            metric.export(self.tree, Path(scratch))
            try:
                Repository(Path(scratch)).apply(path.read_bytes())
            except UsageError as error:
                cause = str(error).partition(f"{scratch}: ")[2]
                raise UsageError(
                    f"{path} is not a patch that applies to {self.source.base}: {cause}"
                ) from error
            return self._patched(path, Path(scratch))

    def solver_in(self, draft: Solver) -> Solver:
        """New files outside the editable paths are the author's own. A changed protected file is refused."""
        files = draft.files.items()
        return Solver(
            {path: data for path, data in files if path in self.tree or not self.scope.objection(path)}
        )

    def objection(self, solver: Solver) -> str | None:
        if not solver.files:
            return "it deletes every editable file"
        return self.scope.objection_to_all(self.changes(solver))

    def changes(self, solver: Solver) -> dict[str, Entry | None]:
        """The files in which the solver differs from the base commit.

        A solver holds all the editable files, so one that it lacks has been deleted. Its entry is None.
        """
        before = {path: self.tree.get(path) for path in solver.files}
        written = {
            path: Entry(old.mode if old else FILE, solver.files[path])
            for path, old in before.items()
            if old is None or old.data != solver.files[path]
        }
        return {**dict.fromkeys(sorted(self.starting_solver.files.keys() - solver.files.keys())), **written}

    def siblings(self, solver: Solver, targets: Collection[str]) -> list[str]:
        touches_shared = any(matches(path, self.source.shared) for path in self.changes(solver))
        return [name for name in self.contract.benchmarks if touches_shared and name not in targets]

    def runnable(self, solver: Solver) -> Solver:
        tree = {**self.tree, **self.changes(solver)}
        files = {path: entry.data for path, entry in tree.items() if entry and entry.is_file}
        links = {path: os.fsdecode(entry.data) for path, entry in self.tree.items() if entry.mode == SYMLINK}
        driver = {
            ENTRY: Path(__file__).with_name("in_sandbox.py").read_bytes(),
            "plan.json": orjson.dumps({**self._steps(), "links": links}),
        }
        return Solver(driver | {f"tree/{path}": data for path, data in files.items()})

    def evaluate(self, instance: Instance, solution: object, seed: int | None = None) -> float:
        if seed is not None and not (isinstance(solution, dict) and solution.get("seed") == seed):
            raise ValueError("the answer is not for this cell's seed")
        return super().evaluate(instance, solution)

    def _patched(self, patch: Path, folder: Path) -> Solver:
        links = {path: entry.data for path, entry in self.tree.items() if entry.mode == SYMLINK}
        found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
        files = {
            name: path.read_bytes()
            for name, path in found.items()
            if path.is_file() and not path.is_symlink()
        }
        if links != {name: os.fsencode(path.readlink()) for name, path in found.items() if path.is_symlink()}:
            raise UsageError(f"{patch} changes a symbolic link, which a candidate may not do.")
        for path, entry in self.tree.items():
            if entry.is_file and path not in files and (objection := self.scope.objection(path)):
                raise UsageError(f"{patch} deletes a file that it may not: {objection}.")
        kept = {*self.starting_solver.files, *self.changes(Solver(files))}
        return Solver({path: data for path, data in sorted(files.items()) if path in kept})

    @cached_property
    def _own_folder(self) -> tuple[str, ...]:
        """This problem's folder, if it lies inside the repository."""
        folder, top = self.folder.resolve(), self.repository.path
        return (folder.relative_to(top).as_posix(),) if top in folder.parents else ()

    def _mistake(self, text: str) -> UsageError:
        return UsageError(f"{self.folder / 'problem.toml'}: {text}")

    def _steps(self) -> dict[str, str]:
        return {"build": self.source.build, "test": self.source.test}

    def _load(self, target: str) -> dict[str, Any]:
        if target not in self.contract.benchmarks:
            raise ValueError(f"its benchmarks are {', '.join(self.contract.benchmarks)}")
        benchmark = self.contract.benchmarks[target]
        return {"benchmark": target, "command": benchmark.command, "seed_variable": benchmark.seed_variable}

    def _evaluate(self, instance: Instance, solution: object) -> float:
        benchmark, limit = self._benchmark(instance), self.contract.verifier_seconds
        match solution:
            case {"seed": int(seed), "output": str(output), **rest}:
                metric.printed_to_match(output, benchmark.must_match)
            case _:
                raise ValueError("the answer is not a benchmark's output")
        if benchmark.host_timed:
            if not isinstance(seconds := rest.get(_HOST_SECONDS), float):
                raise ValueError("the answer was not timed by the host")
            if benchmark.verify:
                metric.run_verify(benchmark, self.tree, output, seed, limit)
            return self._signed(instance, seconds)
        if benchmark.verify:
            value = metric.verified_metric(benchmark, self.tree, output, seed, limit)
        else:
            value = metric.printed_metric(output, benchmark.metric)
        return self._signed(instance, float(value))

    def _benchmark(self, instance: Instance) -> Benchmark:
        return self.contract.benchmarks[instance["benchmark"]]

    def _signed(self, instance: Instance, value: float) -> float:
        """Negate the value if the benchmark's direction is the opposite of the problem's.

        Doing it again gives the printed value back.
        """
        same = self._benchmark(instance).direction == self.manifest.direction
        return value if same else -value

    def _release_check(self, instance: Instance, solution: object, value: float) -> None:
        if (again := self._evaluate(instance, solution)) != value:
            raise ValueError(f"its metric reads {again!r} now, and was {value!r}")


def _manifest(contract: Contract) -> Manifest:
    """Runs improve the first benchmark, unless --targets names another."""
    name, first = next(iter(contract.benchmarks.items()))
    return Manifest(
        **contract.model_dump(exclude={"repository", "benchmarks"}),
        direction=first.direction,
        any_target=True,
        targets=TargetLists(name="the repository's benchmarks", development=(name,)),
        tools=tuple(dict.fromkeys(("sh", *contract.repository.tools)))
        if not contract.repository.image
        else (),
        image=contract.repository.image,
    )
