"""An image as a folder of links to its layers' files. Bubblewrap mounts it and Docker imports it."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from filelock import FileLock

from nightloop.config.cache import cache_folder, remove_long_unused
from nightloop.errors import MachineError
from nightloop.workers.image.layers import BUILD_SECONDS, Layer, layers_of
from nightloop.workers.image.layout import PACKAGES, PYTHON, STDLIB, inside, lay_out
from nightloop.workers.image.recipe import Recipe


def ensure_rootfs(recipe: Recipe, on_note: Callable[[str], None]) -> Path:
    root = cache_folder("images") / recipe.name
    try:
        if not is_whole(root):
            on_note("Building the worker image")
            _build_once(root, is_whole, partial(_join, [ensure_layer(each) for each in layers_of(recipe)]))
            for parent in (root.parent, cache_folder("layers")):
                remove_long_unused(parent)
        os.utime(root)
    except (OSError, subprocess.SubprocessError) as error:
        raise MachineError(f"could not build the worker image in {root.parent}: {error}") from error
    return root


def ensure_layer(layer: Layer) -> Path:
    folder = cache_folder("layers") / layer.name
    _build_once(folder, _is_complete, partial(_fill, layer))
    os.utime(folder)
    return folder


def is_whole(root: Path) -> bool:
    """A quick test for an image that was deleted, or is being deleted."""
    return all(inside(root, path).exists() for path in (PYTHON, f"{STDLIB}/os.py", f"{PACKAGES}/numpy"))


def require_whole(root: Path) -> None:
    if not is_whole(root):
        raise MachineError(f"the worker image {root} was deleted; the next start rebuilds it")


def entries(folder: Path) -> Iterator[str]:
    """The relative path of everything below a folder, with each folder before what it holds."""
    start = len(str(folder)) + 1
    for parent, folders, files in os.walk(folder):
        yield from (f"{parent}/{name}"[start:] for name in (*folders, *files))


def _build_once(folder: Path, is_built: Callable[[Path], bool], build: Callable[[Path], None]) -> None:
    with FileLock(folder.with_suffix(".lock"), timeout=BUILD_SECONDS):
        if is_built(folder):
            return
        draft = folder.with_suffix(".draft")
        for stale in (draft, folder):
            shutil.rmtree(stale, ignore_errors=True)
        try:
            build(draft)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _fill(layer: Layer, root: Path) -> None:
    lay_out(root)
    layer.fill(root)
    paths = [root / entry for entry in entries(root)]
    for path in paths:  # whatever our umask, the sandbox's user has to read it
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    root.with_suffix(".count").write_text(str(len(paths)), encoding="utf-8")


def _is_complete(layer: Path) -> bool:
    """A layer that has lost files, as to a cleaner of temporary folders, would spoil every later image."""
    with contextlib.suppress(FileNotFoundError):
        return layer.with_suffix(".count").read_text("utf-8") == str(sum(1 for _ in entries(layer)))
    return False


def _join(layers: list[Path], root: Path) -> None:
    root.mkdir()
    root.chmod(0o755)
    taken: set[str] = set()
    for layer in layers:
        for entry in entries(layer):
            if entry not in taken:
                taken.add(entry)
                _link(layer / entry, root / entry)
    (root / "tmp").chmod(0o1777)  # Docker gives a tmpfs the mode of the folder under it


def _link(source: Path, destination: Path) -> None:
    if source.is_symlink():
        destination.symlink_to(source.readlink())
    elif source.is_dir():
        destination.mkdir()
        destination.chmod(0o755)
    else:
        try:
            destination.hardlink_to(source)
        except OSError:  # Some network file systems have no hard links.
            shutil.copy(source, destination)
