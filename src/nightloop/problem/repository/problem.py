"""A problem whose solver is the editable files of a commit, and whose targets are benchmarks."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import orjson

from nightloop.config.tables import read_table
from nightloop.errors import DamagedError, UsageError
from nightloop.problem.code import Hooks, OwnHooks
from nightloop.problem.floor import Floor
from nightloop.problem.folder import BASE_COMMIT, Instance, Problem
from nightloop.problem.manifest import Manifest, TargetLists
from nightloop.problem.repository import metric, mounts
from nightloop.problem.repository.accumulation import (
    BUILT_ON,
    Accumulated,
    Confirmed,
    accumulate,
    differing_paths,
)
from nightloop.problem.repository.base import mount_name, read_base, write_mounted
from nightloop.problem.repository.brief import contract_in_words
from nightloop.problem.repository.contract import Benchmark, Contract
from nightloop.problem.repository.git import FILE, SYMLINK, Entry, Repository, Tree
from nightloop.problem.repository.named import named_files
from nightloop.problem.repository.patches import AlreadyApplied, DoesNotFit, read_patch
from nightloop.problem.repository.scope import Scope, matches
from nightloop.problem.solver import ENTRY, Solver, sha256

_HOST_SECONDS = "host_seconds"


class RepositoryProblem(Problem):
    is_repository = True

    def __init__(self, folder: Path) -> None:
        self.contract = read_table(Contract, folder / "problem.toml")
        self.source = self.contract.repository
        self.repository = Repository((folder / self.source.path.expanduser()).resolve())
        self.find_confirmed: Callable[[], Confirmed] = Confirmed
        """The workspace sets this, since it keeps the champions."""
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
        files = self.repository.listing(self.base).items()
        listing = {path: each for path, each in files if not matches(path, self._own_folder)}
        return read_base(self.repository, listing, self.source)

    @cached_property
    def mount(self) -> str | None:
        """The name of the shared folder from which cells read a large repository."""
        return mount_name(self.tree)

    def mounted_at(self) -> Path:
        """The shared folder on this machine. It is written if it is not there."""
        assert self.mount
        return mounts.ensure(self.mount, partial(write_mounted, self.repository, self.tree))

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
    def confirmed(self) -> Confirmed:
        return self.find_confirmed() if self.source.accumulate else Confirmed()

    @cached_property
    def accumulated(self) -> Accumulated:
        objection = self.scope.objection_to_all
        return accumulate(self.repository, self.base, self.base_solver, self.confirmed, objection)

    def building_on(self, confirmed: Confirmed) -> Self:
        """The same problem at the same base commit, with other changes to accumulate."""
        problem = type(self)(self.folder)
        problem.base, problem.tree, problem.confirmed = self.base, self.tree, confirmed
        return problem

    @cached_property
    def starting_solver(self) -> Solver:
        """What a candidate has to beat: the base commit's editable files, with what has accumulated."""
        return self.accumulated.solver

    @property
    def own_solvers(self) -> list[Solver]:
        """A model may have written what has accumulated, so that is not among them."""
        return [self.base_solver, *self.challengers.values()]

    @cached_property
    def base_solver(self) -> Solver:
        matching = [path for path in self.tree if matches(path, self.source.editable)]
        files = {path: self.tree[path].data for path in matching if not self.scope.objection(path)}
        if not files:
            why = next((f": {self.scope.objection(path)}" for path in matching), "")
            raise self._mistake(f"`editable` matches no committed file that may change{why}.")
        # A slip in `shared` would turn the siblings' check off without a word.
        for key, patterns in (("shared", self.source.shared), ("context", self.source.context)):
            for pattern in patterns:
                if not any(matches(path, [pattern]) for path in self.tree):
                    raise self._mistake(f"`{key}` has {pattern!r}, which matches no committed file.")
        return Solver(files)

    @cached_property
    def all_challengers(self) -> dict[str, Solver]:
        return self._patches[0]

    @cached_property
    def stale_challengers(self) -> list[str]:
        """A sentence on each challenger that the base has moved away from. Runs go on without it."""
        return self._patches[1]

    @cached_property
    def _patches(self) -> tuple[dict[str, Solver], list[str]]:
        challengers, stale = {}, []
        for path in sorted(self.folder.glob("challengers/*.patch")):
            try:
                challengers[path.name] = self.read_candidate(path)
            except AlreadyApplied:  # It has won, and must not stop the nights that follow.
                continue
            except DoesNotFit as error:
                stale.append(f"{error}. This challenger is left out. Delete it, or make it again.")
        return challengers, stale

    @cached_property
    def baseline(self) -> None:
        return None

    @property
    def brief(self) -> str:
        return f"{super().brief}\n\n{contract_in_words(self.contract, self.scope)}".strip()

    @property
    def floors(self) -> Mapping[str, Floor]:
        return {name: benchmark.floor for name, benchmark in self.contract.benchmarks.items()}

    def derived_files(self) -> dict[str, bytes]:
        fixed = ((path, self.tree[path]) for path in sorted(self.tree) if path not in self.base_solver.files)
        listing = "".join(
            f"{f'git:{entry.mounted.id}' if entry.mounted else sha256(entry.data)}  {path!a}\n"
            for path, entry in fixed
        )
        files = {BASE_COMMIT: f"{self.base}\n".encode(), "fixed-files.sha256": listing.encode()}
        if self.source.accumulate:
            with suppress(DamagedError):  # No run can start then, but `verify` still needs the other hashes.
                names = [change.name for change, _ in self.accumulated.applied]
                files[BUILT_ON] = orjson.dumps({"champion": self.confirmed.champion, "changes": names})
        return files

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
        return read_patch(path, self.scope, self.base_solver, self.starting_solver, self.source.base)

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

    def changes(self, solver: Solver, since: Solver | None = None) -> dict[str, Entry | None]:
        """The files in which the solver differs from the base commit, or from the solver `since`.

        A solver holds all the editable files, so one that it lacks has been deleted. Its entry is None.
        """
        return {
            path: Entry(self.tree[path].mode if path in self.tree else FILE, solver.files[path])
            if path in solver.files
            else None
            for path in differing_paths(since or self.base_solver, solver)
        }

    def siblings(self, solver: Solver, targets: Collection[str]) -> list[str]:
        changed = differing_paths(self.starting_solver, solver)
        touches_shared = any(matches(path, self.source.shared) for path in changed)
        return [name for name in self.contract.benchmarks if touches_shared and name not in targets]

    def runnable(self, solver: Solver) -> Solver:
        changes = self.changes(solver)
        tree, changed = {**self.tree, **changes}, [path for path, entry in changes.items() if entry]
        files = {
            path: entry.data for path, entry in tree.items() if entry and entry.is_file and not entry.mounted
        }
        links = {path: os.fsdecode(entry.data) for path, entry in self.tree.items() if entry.mode == SYMLINK}
        driver = {
            ENTRY: Path(__file__).with_name("in_sandbox.py").read_bytes(),
            "plan.json": orjson.dumps(
                {**self._steps(), "links": links, "mount": self.mount, "changed": changed}
            ),
        }
        return Solver(driver | {f"tree/{path}": data for path, data in files.items()})

    def evaluate(self, instance: Instance, solution: object, seed: int | None = None) -> float:
        if seed is not None and not (isinstance(solution, dict) and solution.get("seed") == seed):
            raise ValueError("the answer is not for this cell's seed")
        return super().evaluate(instance, solution)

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
                metric.run_verify(benchmark, self.tree, output, seed, limit, self.mounted_at)
            return self._signed(instance, seconds)
        if benchmark.verify:
            value = metric.verified_metric(benchmark, self.tree, output, seed, limit, self.mounted_at)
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
