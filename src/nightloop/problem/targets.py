"""Which targets a workspace has for a problem, and their instances."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nightloop.config.loop_toml import OwnInstances
from nightloop.config.tables import did_you_mean, require_readable
from nightloop.errors import ProblemError, UsageError
from nightloop.problem.downloads import public_instances
from nightloop.problem.folder import Instance, Problem
from nightloop.problem.solver import sha256

MAX_OWN_DEVELOPMENT = 10


@dataclass(frozen=True)
class TargetSet:
    name: str
    development: tuple[str, ...]
    concealed: tuple[str, ...]
    generated: bool
    """Whether confirmation also draws fresh instances from the problem's generator."""


class Targets:
    def __init__(self, problem: Problem, data: Path, own: OwnInstances | None = None) -> None:
        self.problem = problem
        self._data = data
        self._own = own
        self._public = public_instances(problem)
        self._own_files = _instance_files(problem, own.instances) if own else {}

    def in_use(self) -> TargetSet:
        """The user's own instances if they named a folder, else the public ones if installed."""
        generated = self.problem.hooks.has("generate")
        public, plain = self.problem.manifest.public, self.problem.manifest.targets
        if self._own:
            return _split(self._own, list(self._own_files))
        if public and all(map(self._installed, public.development)):
            concealed = tuple(filter(self._installed, public.confirmation))
            return TargetSet(public.name or "public instances", public.development, concealed, generated)
        name = plain.name or ("generated instances" if public else "the problem's own list")
        return TargetSet(name, plain.development, plain.confirmation, generated)

    def choose(self, names: Sequence[str]) -> TargetSet:
        """The set in use, with `names`, if any, as its development targets."""
        chosen = self.in_use()
        development = tuple(dict.fromkeys(names or chosen.development))
        if not development:
            raise no_targets(self.problem)
        concealed = self.concealed()
        for name in development:
            if name in concealed:
                raise UsageError(f"The target {name!r} is concealed: only a confirmation may use it.")
        return replace(chosen, development=development)

    def concealed(self) -> frozenset[str]:
        """Every concealed name, installed or not."""
        manifest = self.problem.manifest
        public = manifest.public.confirmation if manifest.public else ()
        return frozenset((*manifest.targets.confirmation, *public, *self.in_use().concealed))

    def load(self, target: str) -> Instance:
        if target in self._own_files:
            return self.read(self._own_files[target], self._own.options if self._own else {})
        if target in self._public:
            return self.read(self._public_file(target), {})
        listed = self.problem.manifest.targets
        is_listed = target in (*listed.development, *listed.confirmation)
        if not is_listed and not self.problem.manifest.any_target:
            raise self._unknown(target)
        if not self.problem.hooks.has("load"):
            raise UsageError(f"The target {target!r} cannot be loaded, as problem.py does not define load().")
        try:
            return self._checked("load", self.problem.hooks.call("load", target))
        except (ValueError, ProblemError) as error:
            if is_listed:
                raise UsageError(f"The target {target!r} cannot be loaded. {error}") from error
            raise self._unknown(target, f" ({error})" if isinstance(error, ValueError) else "") from error

    def own_files(self) -> dict[str, Path]:
        """The user's instance files that are in use, with the development targets first."""
        chosen = self.in_use() if self._own else None
        names = (*chosen.development, *chosen.concealed) if chosen else ()
        return {name: self._own_files[name] for name in names}

    def generate(self, seed: int) -> Instance:
        return self._checked("generate", self.problem.hooks.call_surely("generate", seed))

    def read(self, path: Path, options: dict[str, str]) -> Instance:
        hooks = self.problem.hooks
        if not hooks.has("read_instance"):
            raise UsageError(f"The problem {self.problem.name} reads no instance files; name a target.")
        for option in options:
            if not hooks.takes("read_instance", option):
                raise UsageError(f"The problem {self.problem.name} has no option {option!r}.")
        require_readable(path)
        try:
            return self._checked("read_instance", hooks.call("read_instance", path, **options))
        except ValueError as error:
            raise UsageError(f"{path}: {error}") from error

    def _unknown(self, target: str, cause: str = "") -> UsageError:
        known = {
            *self.problem.manifest.targets.development,
            *self._public,
            *self._own_files,
        } - self.concealed()
        shown = ", ".join(self.in_use().development) or "none"
        hint = did_you_mean(target, known) or f" Its targets: {shown}."
        return UsageError(f"{self.problem.name} has no target {target!r}{cause}.{hint}")

    def _checked(self, hook: str, instance: object) -> Instance:
        if not isinstance(instance, dict):
            raise ProblemError(f"{hook}() of {self.problem.name} returned {instance!r:.80}, not a dict.")
        return instance

    def _installed(self, target: str) -> bool:
        return target in self._public and (self._data / self._public[target].file).is_file()

    def _public_file(self, target: str) -> Path:
        if not self._public[target].is_in(self._data):
            fault = "differs from its pinned hash" if self._installed(target) else "is not installed"
            raise UsageError(f"The target {target} {fault}. Run: loop data fetch {self.problem.name}")
        return self._data / self._public[target].file


def no_targets(problem: Problem) -> UsageError:
    fetch = f", or run: loop data fetch {problem.name}" if problem.manifest.public else "."
    return UsageError(
        f"The problem {problem.name} has no targets. "
        f'Name a folder as instances = "FOLDER" under [problems.{problem.name}] in loop.toml{fetch}'
    )


def _instance_files(problem: Problem, folder: Path) -> dict[str, Path]:
    suffixes = problem.manifest.instance_suffixes
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if suffix := next((ending for ending in suffixes if path.name.lower().endswith(ending)), None):
            files.setdefault(path.name[: -len(suffix)], path)
    if not files:
        kinds = " or ".join(suffixes) or "instance"
        raise UsageError(f"loop.toml: problems.{problem.name}.instances: {folder} holds no {kinds} files.")
    return files


def _split(own: OwnInstances, names: list[str]) -> TargetSet:
    for name in (*own.development, *own.confirmation):
        if name not in names:
            raise UsageError(f"{own.instances} holds no instance {name!r}.{did_you_mean(name, names)}")
    rest = sorted(set(names) - set(own.development), key=_hash_fraction)
    concealed = own.confirmation or tuple(sorted(rest if own.development else _chosen_to_conceal(rest)))
    free = [name for name in rest if name not in concealed]
    development = own.development or tuple(sorted(free[-MAX_OWN_DEVELOPMENT:]))
    if not development:
        raise UsageError(f"Every instance in {own.instances} is concealed; leave some to develop on.")
    return TargetSet(f"your instances in {own.instances.name}", development, concealed, generated=False)


def _chosen_to_conceal(by_hash: list[str]) -> list[str]:
    """Choose about a third of the files to conceal.

    The hash of each name decides, so adding files does not conceal one that a model has seen. Very small
    folders are the exception: the file with the highest hash is never concealed, and if none of three or more
    files has a low enough hash, the lowest is concealed anyway.
    """
    chosen = [name for name in by_hash[:-1] if _hash_fraction(name) < 1 / 3]
    return chosen or (by_hash[:1] if len(by_hash) > 2 else [])


def _hash_fraction(name: str) -> float:
    return int(sha256(name.encode())[:8], 16) / 16**8
