"""Reading a patch, in the form that `git diff` prints, as a solver."""

import codecs
import os
import re
import tempfile
from pathlib import Path

from nightloop.config.tables import require_readable
from nightloop.errors import UsageError
from nightloop.problem.repository.accumulation import combine
from nightloop.problem.repository.git import FILE, SYMLINK, Entry, Repository, Tree
from nightloop.problem.repository.metric import export
from nightloop.problem.repository.scope import Scope
from nightloop.problem.solver import Solver


class AlreadyApplied(UsageError):
    """The champion has the patch's change."""


class DoesNotFit(UsageError):
    """The patch is for other code, or is no patch."""


class _DoesNotApply(Exception):
    """Its text is what git said."""


def read_patch(path: Path, scope: Scope, base: Solver, champion: Solver, base_name: str) -> Solver:
    """The patch may be against the base, or against the champion that has accumulated on it.

    One against the base keeps the champion's changes, except in files where the two conflict.
    """
    require_readable(path)
    try:
        on_base, cause = _patched(path, scope, base, base), ""
    except _DoesNotApply as error:
        on_base, cause = None, str(error)
    combined, conflicts = combine(champion, base, on_base) if on_base else (None, [])
    if champion.files != base.files and (conflicts or combined is None):
        try:
            return _patched(path, scope, base, champion)
        except _DoesNotApply:
            base_name += " or to the last confirmed commit"
    if combined:
        return combined
    try:
        _patched(path, scope, base, champion, reverse=True)
    except _DoesNotApply:
        raise DoesNotFit(f"{path} is not a patch that applies to {base_name}: {cause}") from None
    raise AlreadyApplied(f"{path} is not a patch that applies to {base_name}: its change is already there.")


def _patched(patch: Path, scope: Scope, base: Solver, solver: Solver, *, reverse: bool = False) -> Solver:
    tree = {path: each for path, each in scope.tree.items() if path not in base.files and not each.mounted}
    for path, data in solver.files.items():
        tree[path] = Entry(scope.tree[path].mode if path in scope.tree else FILE, data)
    with tempfile.TemporaryDirectory() as scratch:
        export(tree, Path(scratch))
        try:
            Repository(Path(scratch)).apply(_as_git_wrote_it(patch.read_bytes()), reverse=reverse)
        except UsageError as error:
            cause = str(error).partition(f"{scratch}: ")[2]
            for path, entry in scope.tree.items():
                if entry.mounted and f"error: {path}: " in cause:
                    raise UsageError(
                        f"{patch} changes a file that it may not: {scope.objection(path)}."
                    ) from None
            raise _DoesNotApply(cause) from error
        files = _files_in(Path(scratch), tree, patch)
    for path, entry in tree.items():
        if entry.is_file and path not in files and (objection := scope.objection(path)):
            raise UsageError(f"{patch} deletes a file that it may not: {objection}.")
    changed = {path for path, data in files.items() if path not in tree or tree[path].data != data}
    return Solver({path: files[path] for path in sorted(files) if path in changed or path in solver.files})


def _as_git_wrote_it(patch: bytes) -> bytes:
    """Undo what an editor does. In a patch for a file with CRLF, git still ends its own lines with LF."""
    if patch.startswith(codecs.BOM_UTF16_LE):  # PowerShell saves a command's output like this.
        patch = patch.decode("utf-16", errors="replace").encode()
    if re.search(rb"^\+\+\+ .*\r$", patch, re.MULTILINE):
        patch = patch.replace(b"\r\n", b"\n")
    return patch if patch.endswith(b"\n") else patch + b"\n"


def _files_in(folder: Path, tree: Tree, patch: Path) -> dict[str, bytes]:
    links = {path: entry.data for path, entry in tree.items() if entry.mode == SYMLINK}
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    if links != {name: os.fsencode(path.readlink()) for name, path in found.items() if path.is_symlink()}:
        raise UsageError(f"{patch} changes a symbolic link, which a candidate may not do.")
    return {name: path.read_bytes() for name, path in found.items() if name not in links and path.is_file()}
