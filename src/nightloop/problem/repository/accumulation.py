"""Laying the confirmed changes that the user has not merged over the base commit, wherever that now is.

This only reads. It is worked out afresh from the champions' files, so it survives a rollback, a deleted
branch and a new clone.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nightloop.problem.repository.git import Repository, merged_file
from nightloop.problem.solver import Solver

BUILT_ON = "base-commit.accumulated.json"
"""The file among a run's evidence that names the changes it built on."""


@dataclass(frozen=True)
class Change:
    """A promotion, as a change from one version of the editable files to another."""

    name: str
    """Its folder among the champions."""
    before: Solver
    after: Solver
    base: str
    """The user's base commit when it was confirmed."""
    rules_hash: str
    commit: str
    branch: str
    title: str
    message: str
    at: float
    run_id: str
    gain: float
    has_open_findings: bool
    below: tuple[str, ...] = ()
    """The changes that its branch holds too. A revision that came after it is not among them."""

    @cached_property
    def paths(self) -> list[str]:
        return differing_paths(self.before, self.after)


@dataclass(frozen=True)
class Confirmed:
    """The workspace's champion, by its folder's name, and the changes in it, the oldest first."""

    champion: str | None = None
    changes: Sequence[Change] = ()
    set_aside: Mapping[str, str] = field(default_factory=dict)
    """Why some of those must be left out, by their names."""


@dataclass(frozen=True)
class Accumulated:
    solver: Solver
    applied: Sequence[tuple[Change, Solver]] = ()
    """Each change that `solver` holds beyond the base, with the files as they are after it."""
    merged: Sequence[Change] = ()
    left_out: Sequence[tuple[Change, str]] = ()
    """Each change that no longer applies, with the reason."""

    def notices(self) -> Iterator[str]:
        if self.merged:
            yield f"Already merged into the base: {', '.join(change.branch for change in self.merged)}."
        if self.applied:
            count, (last, _) = len(self.applied), self.applied[-1]
            changes = "1 confirmed change that is" if count == 1 else f"{count} confirmed changes that are"
            yield f"Building on {changes} not merged yet, up to {last.branch}."

    def warnings(self) -> list[str]:
        return [
            f"The confirmed change on {change.branch} no longer applies, because {reason}. It is left out. "
            "To keep it, merge that branch yourself."
            for change, reason in self.left_out
        ]


def accumulate(
    repository: Repository,
    base: str,
    solver: Solver,
    confirmed: Confirmed,
    objection: Callable[[Sequence[str]], str | None],
) -> Accumulated:
    """`solver` holds the editable files of the commit `base`. `objection` says why paths may not change."""
    changes, at_base = confirmed.changes, solver
    # Merging a change's commit merges the changes below it too.
    ancestors = [each for each in changes if repository.holds(base, each.commit)]
    in_base = {name for each in ancestors for name in (each.name, *each.below)}
    applied, merged, left_out = [], [], []
    for change in changes:
        above = [each for each in changes if change.name in each.below]
        if change.name in in_base or _was_copied(repository, base, at_base, [change, *above]):
            merged.append(change)
            continue
        combined, conflicts = combine(solver, change.before, change.after)
        reason = confirmed.set_aside.get(change.name) or objection(change.paths)
        if conflicts and not reason:
            reason = f"it conflicts with the present {', '.join(conflicts)}"
        if reason:
            left_out.append((change, reason))
        elif combined.files != solver.files:
            solver = combined
            applied.append((change, solver))
    return Accumulated(solver, applied, merged, left_out)


def combine(present: Solver, before: Solver, after: Solver) -> tuple[Solver, list[str]]:
    """Make the change from `before` to `after` in `present`. Also return the paths at which they conflict.

    At those paths the result has the file of `after`.
    """
    files, conflicts = dict(present.files), []
    for path in differing_paths(before, after):
        is_clean, data = _combined(present.files.get(path), before.files.get(path), after.files.get(path))
        if not is_clean:
            conflicts.append(path)
        if data is None:
            files.pop(path, None)
        else:
            files[path] = data
    return Solver(files), conflicts


def differing_paths(one: Solver, other: Solver) -> list[str]:
    return [
        path for path in sorted({*one.files, *other.files}) if one.files.get(path) != other.files.get(path)
    ]


def _combined(present: bytes | None, before: bytes | None, after: bytes | None) -> tuple[bool, bytes | None]:
    """None stands for a file that is absent."""
    if present in (before, after):
        return True, after
    if present is None or before is None or after is None:
        return False, after
    merged = merged_file(present, before, after)
    return (False, after) if merged is None else (True, merged)


def _was_copied(repository: Repository, base: str, at_base: Solver, changes: Sequence[Change]) -> bool:
    """Whether the first of the changes reached the base in another commit, as in a squash or a cherry-pick.

    It may have come together with later ones, and the user may have edited or reverted it since.
    """
    first = changes[0]
    if first.base == base:
        return False
    committed = repository.versions(first.base, base, first.paths)

    def has_arrived(path: str, version: bytes | None) -> bool:
        present = at_base.files.get(path)
        if _combined(present, first.before.files.get(path), version) == (True, present):
            return True
        return version is not None and repository.id_of(version) in committed[path]

    for path in first.paths:
        versions = dict.fromkeys(each.after.files.get(path) for each in changes if path in each.paths)
        versions.pop(first.before.files.get(path), None)
        if path not in committed or not any(has_arrived(path, version) for version in versions):
            return False
    return True
