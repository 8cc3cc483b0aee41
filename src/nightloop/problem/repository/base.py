"""The files of the base commit. Those of a large repository that no candidate changes are left in git.

Cells read them from a folder that is written once for each host, and mounted read-only.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from nightloop.errors import UsageError
from nightloop.problem.repository.contract import Source
from nightloop.problem.repository.git import FILE, SUBMODULE, SYMLINK, Entry, Listed, Repository, Tree
from nightloop.problem.repository.scope import matches, plain
from nightloop.problem.solver import sha256

MAX_BYTES = 2**30
MAX_COPIED_BYTES = 32_000_000
"""A repository up to this size is copied whole. In a larger one, this limits the editable files."""
LARGE_FILE_BYTES = 1_000_000
MAX_FIXED_COPIED_BYTES = 4_000_000
_BATCH_BYTES = 16_000_000
_LAYOUT = "2"
"""It is part of a folder's name, so that one whose files were written in another way is not reused."""
# An interpreter looks for a script's neighbours where its link leads, and would miss the candidate's files.
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jl", ".lua", ".sh")


def read_base(repository: Repository, listing: Mapping[str, Listed], source: Source) -> Tree:
    require_within_limit(repository, listing)
    copied = repository.read(listing if _size(listing) <= MAX_COPIED_BYTES else _to_copy(listing, source))
    return {path: copied.get(path) or Entry(each.mode, b"", each) for path, each in listing.items()}


def require_within_limit(repository: Repository, listing: Mapping[str, Listed]) -> None:
    if (total := _size(listing)) > MAX_BYTES:
        raise UsageError(
            f"{repository.path} holds {total:,} bytes of files; the limit is 1 GB ({MAX_BYTES:,})."
        )


def mounted_files(tree: Tree) -> dict[str, Listed]:
    return {path: entry.mounted for path, entry in tree.items() if entry.mounted}


def mount_name(tree: Tree) -> str | None:
    """It is the same for any two commits with the same mounted files, and None if there are none."""
    rows = [f"{each.mode} {each.id} {path}\0" for path, each in mounted_files(tree).items()]
    return sha256("".join([_LAYOUT, *rows]).encode())[:32] if rows else None


def write_mounted(repository: Repository, tree: Tree, folder: Path) -> None:
    for batch in _batches(mounted_files(tree)):
        contents = repository.read(batch) if len(batch) > 1 else {}
        for name, listed in batch.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if contents:
                path.write_bytes(contents[name].data)
            else:
                repository.write_file(listed, path)
            path.chmod(0o600 if listed.mode == FILE else 0o700)


def _to_copy(listing: Mapping[str, Listed], source: Source) -> dict[str, Listed]:
    """Choose the editable files and the context, and then a few megabytes more: scripts, and small files."""
    wanted = {}
    for path, each in listing.items():
        is_small = each.size <= LARGE_FILE_BYTES or path in map(plain, source.editable)
        is_editable = matches(path, source.editable) and not matches(path, source.protected)
        if each.mode in (SYMLINK, SUBMODULE) or (is_small and (is_editable or matches(path, source.context))):
            wanted[path] = each
    if (size := _size(wanted)) > MAX_COPIED_BYTES:
        raise UsageError(
            f"`editable` and `context` match {size:,} bytes of files; the limit is {MAX_COPIED_BYTES:,}. "
            "Name only the source folders that matter to the benchmark."
        )
    others = [path for path in listing if path not in wanted and listing[path].size <= LARGE_FILE_BYTES]
    room = MAX_FIXED_COPIED_BYTES
    for path in sorted(others, key=lambda path: (not _is_script(path, listing[path]), listing[path].size)):
        room -= listing[path].size + len(path)
        if room >= 0:
            wanted[path] = listing[path]
    return wanted


def _is_script(path: str, listed: Listed) -> bool:
    return path.endswith(_SCRIPTS) or listed.mode != FILE


def _batches(files: Mapping[str, Listed]) -> Iterator[dict[str, Listed]]:
    """A large file is a batch of its own."""
    batch, size = dict[str, Listed](), 0
    for path, each in files.items():
        if batch and size + each.size > _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
        batch[path], size = each, size + each.size
    if batch:
        yield batch


def _size(listing: Mapping[str, Listed]) -> int:
    return sum(each.size for each in listing.values())
