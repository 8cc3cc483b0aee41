"""Finding out which machine instructions our descendants are running, by stopping them for a moment.

A signal handler in Python cannot run while compiled code does, and the sandbox refuses perf events. But a
process may trace its own descendants, with no privilege.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections import Counter
from pathlib import Path

_DETACH, _GET_REGISTERS, _SEIZE, _INTERRUPT = 17, 0x4204, 0x4206, 0x4207
_GENERAL_REGISTERS = 1
_ALSO_THREADS = 0x40000000
_INSTRUCTION_POINTER = {"x86_64": 16, "aarch64": 32}


class Sampler:
    def __init__(self) -> None:
        self.samples: Counter[tuple[str, int]] = Counter()
        """Counts by file and offset. For code that was made at run time, they are by "" and address."""
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._mappings: dict[int, list[tuple[int, int, int, str]]] = {}

    def sample(self) -> None:
        if os.uname().sysname != "Linux" or os.uname().machine not in _INSTRUCTION_POINTER:
            return
        for process in (int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit()):
            with contextlib.suppress(OSError):  # it has just ended, or may not be traced
                if process != os.getpid() and os.getpgid(process) == os.getpid():
                    for thread in Path(f"/proc/{process}/task").iterdir():
                        if (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R"):
                            self._sample_thread(process, int(thread.name))

    def _sample_thread(self, process: int, thread: int) -> None:
        self._ptrace(_SEIZE, thread)
        self._ptrace(_INTERRUPT, thread)
        status = os.waitpid(thread, _ALSO_THREADS)[1]
        if not os.WIFSTOPPED(status):
            return
        try:
            registers = (ctypes.c_uint64 * 64)()
            buffer = (ctypes.c_uint64 * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
            self._ptrace(_GET_REGISTERS, thread, _GENERAL_REGISTERS, ctypes.addressof(buffer))
            self.samples[self._place(process, registers[_INSTRUCTION_POINTER[os.uname().machine]])] += 1
        finally:
            was_our_stop = status >> 16  # otherwise a signal was on its way, and has to be passed on
            self._ptrace(_DETACH, thread, 0, 0 if was_our_stop else os.WSTOPSIG(status))

    def _ptrace(self, request: int, thread: int, address: int = 0, data: int = 0) -> None:
        if self._libc.ptrace(*map(ctypes.c_ulong, (request, thread, address, data))):
            raise OSError(ctypes.get_errno(), "ptrace was refused")

    def _place(self, process: int, address: int) -> tuple[str, int]:
        if not any(start <= address < end for start, end, _, _ in self._mappings.get(process, [])):
            self._mappings[process] = _read_mappings(process)
        for start, end, offset, path in self._mappings[process]:
            if start <= address < end and path:
                return path, address - start + offset
        return "", address


def _read_mappings(process: int) -> list[tuple[int, int, int, str]]:
    mappings = []
    for line in os.fsdecode(Path(f"/proc/{process}/maps").read_bytes()).splitlines():
        addresses, permissions, offset, _, _, *path = line.split(maxsplit=5)
        if "x" in permissions:
            start, end = (int(each, 16) for each in addresses.split("-"))
            mappings.append((start, end, int(offset, 16), "".join(path)))
    return mappings
