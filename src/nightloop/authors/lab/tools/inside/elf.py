"""Reading functions and source lines out of 64-bit machine code, where an image has no tool for it."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

_SYMBOL_TABLES, _FUNCTION, _GLOBAL, _LOADED = (2, 11), 2, 1, 1


class Function(NamedTuple):
    name: str
    start: int
    size: int
    is_global: bool


class Row(NamedTuple):
    """The code from this address to the next row's comes from this line."""

    address: int
    file: str
    line: int


class Elf:
    def __init__(self, data: bytes) -> None:
        self._data = data
        segments_at, sections_at = struct.unpack_from("<QQ", data, 32)
        segments, _, sections, names = struct.unpack_from("<HHHH", data, 56)
        self._segments = list(
            struct.iter_unpack("<IIQQQQQQ", data[segments_at : segments_at + 56 * segments])
        )
        self._sections = list(
            struct.iter_unpack("<IIQQQQIIQQ", data[sections_at : sections_at + 64 * sections])
        )
        self._numbers = {self._name(names, each[0]): number for number, each in enumerate(self._sections)}

    def address_of(self, offset: int) -> int:
        """Give the address, as symbols count it, of an offset in the file."""
        for kind, _, start, address, _, size, _, _ in self._segments:
            if kind == _LOADED and start <= offset < start + size:
                return int(offset - start + address)
        return offset

    def functions(self) -> Iterator[Function]:
        for number, (_, kind, _, _, _, _, names, _, _, _) in enumerate(self._sections):
            if kind in _SYMBOL_TABLES:
                for name, info, _, _, start, size in struct.iter_unpack("<IBBHQQ", self._section(number)):
                    if info & 15 == _FUNCTION and size:
                        yield Function(self._name(names, name), start, size, info >> 4 == _GLOBAL)

    def rows(self) -> list[Row]:
        """Read the line table of an object file of numba's, which is in DWARF 4 or earlier."""
        if ".rela.debug_line" not in self._numbers:
            return []
        table = bytearray(self._section(self._numbers[".debug_line"]))
        for at, _, address in struct.iter_unpack("<QQq", self._section(self._numbers[".rela.debug_line"])):
            struct.pack_into("<q", table, at, address)
        stream = io.BytesIO(table)
        rows: list[Row] = []
        while size := int.from_bytes(stream.read(4), "little"):
            rows += _rows_of_unit(io.BytesIO(stream.read(size)))
        return sorted(rows, key=lambda row: row.address)

    def _section(self, number: int) -> bytes:
        start, size = self._sections[number][4:6]
        return self._data[start : start + size]

    def _name(self, section: int, offset: int) -> str:
        start = self._sections[section][4] + offset
        return self._data[start : self._data.index(b"\0", start)].decode(errors="replace")


def _rows_of_unit(unit: io.BytesIO) -> Iterator[Row]:
    """Run one line number program, as section 6.2 of the DWARF standard defines it."""
    version, _, step = struct.unpack("<HIB", unit.read(7))
    if version > 4:
        return
    unit.read(2 if version == 4 else 1)
    line_base, line_range, first_special = struct.unpack("<bBB", unit.read(3))
    argument_counts = unit.read(first_special - 1)
    folders, files = ["", *iter(lambda: _text(unit), "")], [""]
    while name := _text(unit):
        folder, _, _ = _number(unit), _number(unit), _number(unit)
        files.append(f"{folders[folder]}/{name}" if folder else name)
    address, file, line = 0, 1, 1
    while byte := unit.read(1):
        operation = byte[0]
        if operation >= first_special:
            steps, lines = divmod(operation - first_special, line_range)
            address, line = address + steps * step, line + line_base + lines
            yield Row(address, files[file], line)
        elif operation == 0:
            extended = unit.read(_number(unit))
            if extended[0] == 1:  # the end of a sequence
                address, file, line = 0, 1, 1
            elif extended[0] == 2:
                address = int.from_bytes(extended[1:], "little")
        elif operation == 1:
            yield Row(address, files[file], line)
        elif operation == 2:
            address += _number(unit) * step
        elif operation == 3:
            line += _number(unit, signed=True)
        elif operation == 4:
            file = _number(unit)
        elif operation == 8:
            address += (255 - first_special) // line_range * step
        elif operation == 9:
            address += int.from_bytes(unit.read(2), "little")
        else:
            for _ in range(argument_counts[operation - 1]):
                _number(unit)


def _text(stream: io.BytesIO) -> str:
    return b"".join(iter(lambda: stream.read(1) or b"\0", b"\0")).decode(errors="replace")


def _number(stream: io.BytesIO, signed: bool = False) -> int:
    """Read a number in the LEB128 encoding."""
    value = bits = 0
    while True:
        byte = stream.read(1)[0]
        value, bits = value | (byte & 127) << bits, bits + 7
        if byte < 128:
            return value - (1 << bits) if signed and byte & 64 else value
