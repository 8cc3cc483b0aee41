"""An image as a folder, copied from the running interpreter. Bubblewrap mounts it and Docker imports it."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from nightloop.errors import MachineError, UsageError
from nightloop.workers.folders import cache_folder
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.image.utilities import find_utilities
from nightloop.workers.sandbox import NOBODY

PYTHON = "/opt/python/bin/python3"
_LIBRARIES = "/opt/python/lib"
_PACKAGES = "/opt/packages"
_STDLIB = f"/opt/python/{sys.platlibdir}/python{sys.version_info.major}.{sys.version_info.minor}"
IMAGE_VARIABLES = {
    "PATH": "/opt/python/bin:/usr/local/bin:/usr/bin:/bin",
    "LD_LIBRARY_PATH": _LIBRARIES,
    "PYTHONHOME": "/opt/python",
    "PYTHONPATH": _PACKAGES,
}

_LEFT_OUT = re.compile(
    r"(site|dist)-packages|__pycache__|test|idlelib|_?tkinter.*|turtle.*|ensurepip|lib2to3|config-.*"
    r"|sitecustomize\.py"
)
_BUILD_SECONDS = 900
_KEEP_UNUSED_SECONDS = 30 * 86400


def ensure_rootfs(recipe: Recipe, on_note: Callable[[str], None]) -> Path:
    root = cache_folder("images") / recipe.name
    try:
        if not is_whole(root):
            on_note("Building the worker image")
            with FileLock(root.with_suffix(".lock"), timeout=_BUILD_SECONDS):
                if not is_whole(root):
                    _build_atomically(recipe, root)
                    _remove_long_unused(root.parent)
        os.utime(root)
    except (OSError, subprocess.SubprocessError) as error:
        raise MachineError(f"could not build the worker image in {root.parent}: {error}") from error
    return root


def is_whole(root: Path) -> bool:
    """A quick test for an image that was deleted, or is being deleted."""
    return all(_inside(root, path).exists() for path in (PYTHON, f"{_STDLIB}/os.py", f"{_PACKAGES}/numpy"))


def require_whole(root: Path) -> None:
    if not is_whole(root):
        raise MachineError(f"the worker image {root} was deleted; the next start rebuilds it")


def _build_atomically(recipe: Recipe, root: Path) -> None:
    draft = root.with_suffix(".draft")
    for stale in (draft, root):
        shutil.rmtree(stale, ignore_errors=True)
    try:
        _build(recipe, draft)
        draft.rename(root)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _remove_long_unused(images: Path) -> None:
    for image in images.iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process has just finished a draft
            if image.is_dir() and image.stat().st_mtime < time.time() - _KEEP_UNUSED_SECONDS:
                shutil.rmtree(image, ignore_errors=True)


def _build(recipe: Recipe, root: Path) -> None:
    _lay_out(root)
    files = {PYTHON: Path(sys.executable).resolve(), **dict(_standard_library())}
    for package in recipe.packages:
        files.update(_package_files(package))
    binaries = [path for name, path in files.items() if name == PYTHON or re.search(r"\.so(\.|$)", name)]
    files.update(_shared_libraries(binaries + [path for _, path in recipe.tools.programs]))
    utilities = find_utilities()
    # Where two libraries have the same name, the one that solvers load is kept.
    files = dict(_shared_libraries(list(utilities.values()))) | files
    for name, source in files.items():
        _copy(source, _inside(root, name))
    for source in recipe.tools.files():
        _mirror(source, root)
    for name, source in (*recipe.tools.programs, *utilities.items()):
        _mirror(source, root)
        if not os.path.lexists(link := root / "usr/bin" / name):
            link.symlink_to(source)
    _inside(root, PYTHON).with_name("python").symlink_to("python3")
    _compile_bytecode(root)
    for folder, _, names in os.walk(root):  # whatever our umask, the sandbox's user has to read it
        for path in (Path(folder), *(Path(folder, name) for name in names)):
            if not path.is_symlink():
                path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    (root / "tmp").chmod(0o1777)  # Docker gives a tmpfs the mode of the folder under it


def _lay_out(root: Path) -> None:
    for name in ("proc", "sys", "dev", "tmp", "etc"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    (root / "etc/passwd").write_text(f"nobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n", encoding="utf-8")


def _standard_library() -> Iterator[tuple[str, Path]]:
    stdlib = Path(sysconfig.get_path("stdlib"))
    for folder, subfolders, names in os.walk(stdlib, followlinks=True):
        subfolders[:] = [name for name in subfolders if not _LEFT_OUT.fullmatch(name)]
        for path in (Path(folder, name) for name in names if not _LEFT_OUT.fullmatch(name)):
            if path.is_file():
                yield f"{_STDLIB}/{path.relative_to(stdlib)}", path


def _package_files(package: metadata.Distribution) -> Iterator[tuple[str, Path]]:
    listed = package.files if package.read_text("RECORD") else None
    if not listed or any(file.name.startswith("__editable__") for file in listed):
        raise UsageError(
            f"{package.name!r} cannot be copied into the worker image, because it is installed as editable "
            "or by the system; install it with plain pip in a virtual environment"
        )
    for file in listed:
        source = Path(str(file.locate()))
        is_own = file.parts[0] != ".." and not file.is_absolute() and file.name != "direct_url.json"
        if is_own and file.suffix != ".pyc" and source.is_file():
            yield f"{_PACKAGES}/{file}", source


def _shared_libraries(binaries: list[Path]) -> Iterator[tuple[str, Path]]:
    """Yield the libraries that the binaries load from elsewhere on this machine, including the loader."""
    report = subprocess.run(["ldd", *binaries], capture_output=True, timeout=_BUILD_SECONDS, check=False)
    copied = {path.resolve() for path in binaries}
    lines = re.findall(r"^\t(?:(\S+) => )?(/.*) \(0x\w+\)$", os.fsdecode(report.stdout), re.MULTILINE)
    for name, found in sorted(set(lines)):
        if Path(found).resolve() not in copied:
            yield os.path.join(_LIBRARIES, name or found), Path(found)  # noqa: PTH118 - the loader's is absolute


def _mirror(source: Path, root: Path) -> None:
    """Copy a file to the same path in the image. A link stays one, so that a program finds its own folder."""
    real = source.resolve()
    if not (copy := _inside(root, str(real))).exists():
        _copy(real, copy)
    link = _inside(root, str(source.parent.resolve() / source.name))
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(copy.resolve(), link.parent.resolve()))


def _copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def _compile_bytecode(root: Path) -> None:
    """A file that does not compile is left as it is, so only a failure to write is an error."""
    options = ["-q", "-x", "/tests/", "--invalidation-mode", "unchecked-hash", "-s", ".", "-p", "/"]
    command = [sys.executable, "-I", "-m", "compileall", *options, "./opt"]
    report = subprocess.run(command, cwd=root, capture_output=True, timeout=_BUILD_SECONDS, check=False)
    if fault := re.search(rb"\[Errno \d+\][^:\n]*", report.stdout):
        raise OSError(fault[0].decode())


def _inside(root: Path, path: str) -> Path:
    return root / path.lstrip("/")
