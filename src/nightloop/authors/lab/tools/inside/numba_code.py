"""Which source line each stretch of numba's machine code comes from. This relies on numba's internals."""

from __future__ import annotations

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from .elf import Elf
from .places import Place, in_python, own_file

Stretch = tuple[int, int, Place]
"""Its first address, the address after its last, and where it comes from."""


class NumbaCode:
    def __init__(self) -> None:
        """Start noting what numba compiles.

        Its own `debug` option would give lines too, but that adds bounds checks and prevents inlining.
        """
        self._objects: list[bytes] = []
        import_module("numba.core.base").BaseContext.enable_debuginfo = True
        import_module("numba.core.debuginfo").DIBuilder.mark_variable = lambda *arguments, **options: None
        library = import_module("numba.core.codegen").JITCodeLibrary
        on_compiled = library._object_compiled_hook

        def keep(module: Any, code: bytes) -> None:
            self._objects.append(code)
            on_compiled(module, code)

        library._object_compiled_hook = staticmethod(keep)

    def stretches(self) -> list[Stretch]:
        engine = import_module("numba.core.registry").cpu_target.target_context.codegen()._engine
        return sorted(each for code in self._objects for each in _stretches_of(Elf(code), engine))


def _stretches_of(elf: Elf, engine: Any) -> Iterator[Stretch]:
    functions, rows = list(elf.functions()), elf.rows()
    # An object also has copies of the functions that it calls, but their names lead to the originals.
    own = next((each for each in functions if each.is_global), None)
    if own is None or not (address := engine.get_function_address(own.name)):
        return
    base = address - own.start
    # Code that was inlined from numba's own files, such as `min`, counts for the solver's line before it.
    rows = [row for row in rows if row.line and own_file(row.file)]
    for function in functions:
        start, end = function.start, function.start + function.size
        place = Place(f"numba's own code ({_readable(function.name)})")
        for row in (row for row in rows if function.start <= row.address < end):
            yield base + start, base + row.address, place
            start, place = row.address, in_python(own_file(row.file), row.line)
        yield base + start, base + end, place


def _readable(symbol: str) -> str:
    demangled = re.match(r"_ZN(.*?)B\d", symbol)
    return ".".join(re.findall(r"[A-Za-z_]+", demangled[1])[-2:]) if demangled else symbol
