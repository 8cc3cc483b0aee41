"""Turning a sampled address into a function and a source line."""

from __future__ import annotations

import ast
import bisect
import contextlib
import os
import re
import shutil
import struct
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from . import SCRIPT
from .elf import Elf

_KNOWN_FILES = {r"(lib)?python\d": "the Python interpreter", r"ld-": "starting programs"}


class Place(NamedTuple):
    function: str
    file: str = ""
    """It is empty unless the line is known, and is in one of the solver's own files."""
    line: int = 0


@cache
def own_file(path: str) -> str:
    """Give the path as the author knows it, or "" if the file is not the solver's."""
    with contextlib.suppress(ValueError, OSError):
        if (_own_folder() / path).is_file():
            return (_own_folder() / path).resolve().relative_to(_own_folder()).as_posix()
    return ""


def _own_folder() -> Path:
    """A repository is built in the compile cache, and its solver.py is our own."""
    tree = Path(os.environ["LOOP_CACHE"], "tree")
    return (tree if tree.exists() else SCRIPT.with_name("solver")).resolve()


def source_of(file: str) -> list[str]:
    return (_own_folder() / file).read_text(encoding="utf-8", errors="replace").split("\n")


def in_python(file: str, line: int) -> Place:
    around = [name for first, last, name in _python_functions(file) if first <= line <= last]
    return Place(around[-1] if around else file, file, line)


@cache
def _python_functions(file: str) -> list[tuple[int, int, str]]:
    nodes = ast.walk(ast.parse("\n".join(source_of(file))))
    return sorted((n.lineno, n.end_lineno or 0, n.name) for n in nodes if isinstance(n, ast.FunctionDef))


def in_file(path: str, offsets: list[int]) -> list[Place]:
    """Name places in a program or a shared library."""
    name = Path(path).name
    for pattern, meaning in _KNOWN_FILES.items():
        if re.match(pattern, name):
            return [Place(meaning)] * len(offsets)
    try:
        elf = Elf(Path(path).read_bytes())
        functions = sorted(elf.functions(), key=lambda function: function.start)
    except (OSError, ValueError, IndexError, struct.error):
        return [Place(name)] * len(offsets)
    addresses, starts = list(map(elf.address_of, offsets)), [function.start for function in functions]
    places = []
    for address in addresses:
        index = bisect.bisect(starts, address) - 1
        is_named = index >= 0 and address < starts[index] + functions[index].size
        places.append(Place(f"{functions[index].name} in {name}" if is_named else name))
    if not (shutil.which("addr2line") and SCRIPT.parent.resolve() in Path(path).parents):
        return places
    lines = _source_lines(path, addresses)
    if len(lines) != len(places):
        return places
    return [line or place for line, place in zip(lines, places, strict=True)]


def _source_lines(path: str, addresses: list[int]) -> list[Place | None]:
    """Ask addr2line, which comes with a compiler. Code inlined from a library counts for the calling line."""
    command = ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", "--exe", path]
    asked = "\n".join(map(hex, addresses)).encode()
    said = subprocess.run(command, input=asked, capture_output=True, check=False).stdout
    found = []
    for frames in re.split(r"(?m)^0x\w+\n", said.decode(errors="replace"))[1:]:
        lines = re.findall(r"(?m)^(.*)\n(.*):(\d+)", frames)
        places = (Place(function, own_file(file), int(line)) for function, file, line in lines)
        found.append(next((place for place in places if place.file), None))
    return found
