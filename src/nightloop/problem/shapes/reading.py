"""Reading a solver from a user's file or folder."""

import codecs
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from nightloop.config.tables import read_text, require_readable
from nightloop.errors import UsageError
from nightloop.problem.manifest import Commands
from nightloop.problem.shapes import SCRATCH
from nightloop.problem.shapes.neighbours import uses_neighbours
from nightloop.problem.shapes.paths import MAX_FOLDER_BYTES, objection_to_files
from nightloop.problem.shapes.programs import first_words, has_main
from nightloop.problem.solver import ENTRY, Solver
from nightloop.problem.watch import is_ignored

_NOT_IN_TEXT = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def read_solver(path: Path) -> Solver:
    return Solver.from_source(read_text(path))


def read_folder(folder: Path, commands: Commands | None) -> Solver:
    """Without `commands`, the folder is Python."""
    if commands is None and not (folder / ENTRY).is_file():
        raise UsageError(
            f"The folder {folder} holds no {ENTRY}. "
            "For another language, problem.toml needs a [solver] table with a command."
        )
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(_files_below(folder))}
    kept = {
        name: path
        for name, path in paths.items()
        if not name.startswith(SCRATCH) and not _was_built(name, path, commands)
    }
    if not kept:
        raise UsageError(f"The folder {folder} holds no source files.")
    if (size := sum(path.stat().st_size for path in kept.values())) > MAX_FOLDER_BYTES:
        raise UsageError(f"The folder {folder} holds {size:,} bytes, and the limit is {MAX_FOLDER_BYTES:,}.")
    solver = Solver({name: _contents(path) for name, path in kept.items()})
    if objection := objection_to_files(solver):
        raise UsageError(f"The folder {folder} cannot be a solver: {objection}.")
    return solver


def read_one_file(path: Path, start: Solver, commands: Commands | None) -> Solver:
    """The starting solver, with this file in the place of the one that it can only be meant for."""
    data = read_text(path).encode()
    named_alike = [name for name in start.files if PurePosixPath(name).name == path.name]
    if commands is None and (path.name == ENTRY or not named_alike):
        whole = Solver({**start.files, ENTRY: data})
        return whole if uses_neighbours(whole) else Solver({ENTRY: data})
    places = named_alike or [name for name in start.files if PurePosixPath(name).suffix == path.suffix]
    if len(places) > 1 and has_main(data):
        places = [name for name in places if has_main(start.files[name])] or places
    if len(places) != 1:
        raise UsageError(
            f"It is unclear which of the solver's files {path} should replace: "
            f"{', '.join(places or start.files)}. Give it that file's name, or give a whole folder."
        )
    return Solver({**start.files, places[0]: data})


def _files_below(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_ignored(name) and not _is_cache(Path(parent, name))]
        for path in (Path(parent, name) for name in folders):
            if path.is_symlink():
                raise UsageError(f"{path} is a link to a folder. Copy its files into the solver instead.")
        yield from (Path(parent, name) for name in names if not is_ignored(name) and not name.endswith("~"))


def _is_cache(folder: Path) -> bool:
    """Cargo, CMake and Python's venv each leave a mark in the folder that they fill."""
    return any((folder / mark).exists() for mark in ("CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg"))


def _was_built(name: str, path: Path, commands: Commands | None) -> bool:
    """Whether a build by hand left it. It would change the hash, and make could take it to be up to date."""
    if not path.is_file():
        raise UsageError(f"{path} is not a plain file, or is a link that leads nowhere.")
    require_readable(path)
    if commands is None or not commands.build:
        return False
    is_run = name in map(os.path.normpath, first_words(commands.command))
    return path.suffix in (".o", ".class") or (is_run and b"\0" in path.read_bytes())


def _contents(path: Path) -> bytes:
    """Text loses its byte-order mark and its CRLF line ends. Any other file keeps its bytes."""
    if path.suffix == ".py":
        return read_text(path).encode()
    data = path.read_bytes()
    with contextlib.suppress(UsageError):
        text = read_text(path)
        # A table of numbers can be valid UTF-8 by chance, and nearly any bytes are valid UTF-16.
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if not _NOT_IN_TEXT.search(text) and not (is_wide and text and not re.search(r"[ -~\n]", text)):
            return text.encode()
    return data
