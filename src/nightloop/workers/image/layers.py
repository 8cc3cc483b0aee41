"""The parts of an image: Python, each package and each tool. Every image that has a part shares it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

from nightloop.errors import UsageError
from nightloop.problem.solver import sha256
from nightloop.workers.image.layout import LIBRARIES, PACKAGES, PYTHON, RUST, STDLIB, inside
from nightloop.workers.image.own_folders import own_files
from nightloop.workers.image.recipe import CONTENTS_VERSION, Recipe, fingerprint, python_facts
from nightloop.workers.image.rust import Toolchain
from nightloop.workers.image.tools import SYSTEM_PATH, files_of
from nightloop.workers.image.utilities import find_utilities
from nightloop.workers.sandbox import NOBODY

BUILD_SECONDS = 900
_LEFT_OUT = re.compile(
    r"(site|dist)-packages|__pycache__|test|idlelib|_?tkinter.*|turtle.*|ensurepip|lib2to3|config-.*"
    r"|sitecustomize\.py"
)
_OTHER_NAMES = ("cc", "c++")  # Build tools call compilers by these names, which belong to no Debian package.


@dataclass(frozen=True)
class Layer:
    name: str
    """It changes whenever the layer's files would."""
    fill: Callable[[Path], None]


def layers_of(recipe: Recipe) -> list[Layer]:
    """Where two have the same file the first one's is used, so solvers get the libraries that they load."""
    tools = recipe.tools
    return [
        _layer("python", "", _python),
        *(_layer(each.name, fingerprint(each), partial(_package, each)) for each in recipe.packages),
        *([_layer("rust", tools.rust.version, partial(_rust, tools.rust))] if tools.rust else []),
        *(_layer(name, f"deb {version}", partial(_debian_package, name)) for name, version in tools.packages),
        *(
            _layer(name, f"{path} {path.stat().st_size} {path.stat().st_mtime}", partial(_tool, name, path))
            for name, path in tools.programs
        ),
        _layer("utilities", "", lambda root: _programs(find_utilities(), root)),
    ]


def _layer(title: str, facts: str, fill: Callable[[Path], None]) -> Layer:
    digest = sha256("\n".join([str(CONTENTS_VERSION), *python_facts(), title, facts]).encode())[:16]
    return Layer(f"{re.sub(r'[^A-Za-z0-9]', '_', title)}-{digest}", fill)


def _python(root: Path) -> None:
    for name in ("proc", "sys", "dev", "tmp", "etc"):
        (root / name).mkdir()
    (root / "etc/passwd").write_text(f"nobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n", encoding="utf-8")
    _copy_with_libraries({PYTHON: Path(sys.executable).resolve(), **dict(_standard_library())}, root)
    inside(root, PYTHON).with_name("python").symlink_to("python3")
    _compile_bytecode(root)


def _package(package: metadata.Distribution, root: Path) -> None:
    # A library that another package brings is in that package's layer.
    _copy_with_libraries(dict(_package_files(package)), root, except_in=Path(str(package.locate_file(""))))
    _compile_bytecode(root)


def _rust(toolchain: Toolchain, root: Path) -> None:
    files = {f"{RUST}/{path.relative_to(toolchain.folder)}": path for path in toolchain.files()}
    _copy_with_libraries(files, root, except_in=toolchain.folder)
    for program in inside(root, RUST).glob("bin/*"):
        (root / "usr/bin" / program.name).symlink_to(f"{RUST}/bin/{program.name}")


def _debian_package(name: str, root: Path) -> None:
    files = files_of(name)
    for source in files:
        _mirror(source, root)
    for other_name in _OTHER_NAMES:
        if (found := shutil.which(other_name, path=SYSTEM_PATH)) and Path(found).resolve() in files:
            _link_program(other_name, Path(found).resolve(), root)


def _tool(name: str, program: Path, root: Path) -> None:
    """A program with folders of its own moves to /opt with them, and finds them from its new place."""
    if not (files := own_files(program)):
        _programs({name: program}, root)
        return
    prefix, home = program.parent.parent, f"/opt/tools/{name}"
    binaries = [
        path for path in files if re.search(r"\.so(\.|$)", path.name) and "compiled" not in path.parts
    ]
    for place, library in _shared_libraries([program, *binaries]):
        if library.resolve().is_relative_to(prefix):
            files.append(Path(os.path.normpath(library)))
        else:
            _copy(library, inside(root, place))
    for source in files:
        real = source.resolve() if source.resolve().is_relative_to(prefix) else source
        copy, link = (inside(root, f"{home}/{path.relative_to(prefix)}") for path in (real, source))
        if not copy.exists():
            _copy(real, copy)
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(copy, link.parent))
    _link_program(name, Path(home, "bin", program.name), root)


def _programs(programs: dict[str, Path], root: Path) -> None:
    for name, source in _shared_libraries(programs.values()):
        _copy(source, inside(root, name))
    for name, source in programs.items():
        _mirror(source, root)
        _link_program(name, source, root)


def _link_program(name: str, source: Path, root: Path) -> None:
    if not os.path.lexists(link := root / "usr/bin" / name):
        link.symlink_to(source)


def _copy_with_libraries(files: dict[str, Path], root: Path, except_in: Path | None = None) -> None:
    binaries = [
        path for name, path in files.items() if re.search(r"\.so(\.|$)|^/opt/(python|rust)/bin/", name)
    ]
    for name, source in _shared_libraries(binaries):
        if not (except_in and source.resolve().is_relative_to(except_in.resolve())):
            _copy(source, inside(root, name))
    for name, source in files.items():
        _copy(source, inside(root, name))


def _standard_library() -> Iterator[tuple[str, Path]]:
    stdlib = Path(sysconfig.get_path("stdlib"))
    for folder, subfolders, names in os.walk(stdlib, followlinks=True):
        subfolders[:] = [name for name in subfolders if not _LEFT_OUT.fullmatch(name)]
        for path in (Path(folder, name) for name in names if not _LEFT_OUT.fullmatch(name)):
            if path.is_file():
                yield f"{STDLIB}/{path.relative_to(stdlib)}", path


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
            yield f"{PACKAGES}/{file}", source


def _shared_libraries(programs: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Yield the libraries that the binaries load from elsewhere on this machine, including the loader."""
    binaries = list(programs)
    report = subprocess.run(["ldd", *binaries], capture_output=True, timeout=BUILD_SECONDS, check=False)
    copied = {path.resolve() for path in binaries}
    lines = re.findall(r"^\t(?:(\S+) => )?(/.*) \(0x\w+\)$", os.fsdecode(report.stdout), re.MULTILINE)
    for name, found in sorted(set(lines)):
        if Path(found).resolve() not in copied:
            yield os.path.join(LIBRARIES, name or found), Path(found)  # noqa: PTH118 - the loader's is absolute


def _mirror(source: Path, root: Path) -> None:
    """Copy a file to the same path in the image. A link stays one, so that a program finds its own folder."""
    real = source.resolve()
    if not (copy := inside(root, str(real))).exists() and real.is_file():
        _copy(real, copy)
    link = inside(root, str(source.parent.resolve() / source.name))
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
    report = subprocess.run(command, cwd=root, capture_output=True, timeout=BUILD_SECONDS, check=False)
    if fault := re.search(rb"\[Errno \d+\][^:\n]*", report.stdout):
        raise OSError(fault[0].decode())
