"""What crosses between the host and the hooks' process.

Messages are pickled, which is safe because a problem's code is trusted. An instance, and any object of a
class that the host may not know, stays in the hooks' process. The host gets a stand-in, with a copy of its
items if it has any. When a stand-in is passed to a hook, only its key travels and the hook gets the original.
"""

import functools
import io
import numbers
import os
import pickle
import reprlib
import socket
import sys
from collections.abc import Mapping
from types import BuiltinFunctionType, FunctionType
from typing import Any

from nightloop.problem.hooks.calling import without_numpy

_KNOWN_TO_THE_HOST = {"numpy", "fractions", "decimal", "pathlib", "datetime"}

originals: dict[bytes, object] = {}
"""In the hooks' process, the objects for which the host holds stand-ins."""


def send(channel: socket.socket, data: bytes) -> None:
    channel.sendall(len(data).to_bytes(8) + data)


def receive(channel: socket.socket) -> bytearray:
    return _exactly(channel, int.from_bytes(_exactly(channel, 8)))


def _exactly(channel: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := channel.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return data


class StandIn:
    key: bytes
    text: str
    dropped: list[bytes] | None = None
    """The list of keys to free in the process that holds the original. It also identifies that process."""

    def __repr__(self) -> str:
        return self.text or super().__repr__()

    def __del__(self) -> None:
        if self.dropped is not None:
            self.dropped.append(self.key)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is plain data, since it may be changed."""
        items = _items(self)
        if items is None:
            raise pickle.PicklingError(f"{self.text} was lost when the problem's process ended")
        return _same, (items,)


class Instance:
    """Marks a plain dict as one that stays in the hooks' process."""

    def __init__(self, values: object) -> None:
        self.values = values


class _Results(pickle.Pickler):
    is_instance = False

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Instance):
            self.is_instance = True
            return _keep(value.values)
        if not self.is_instance and (plain := without_numpy(value)) is not value:
            return _same, (plain,)
        if isinstance(value, type | FunctionType | BuiltinFunctionType):
            package = str(value.__module__).partition(".")[0]
            is_known = package in {"builtins", *_KNOWN_TO_THE_HOST} or value.__module__ == __name__
        else:
            is_known = type(value).__module__.partition(".")[0] in _KNOWN_TO_THE_HOST
        if is_known or type(value) in (complex, range):
            return NotImplemented
        if "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray):
            return _same, (sys.modules["numpy"].asarray(value),)
        if isinstance(value, numbers.Real):
            return _same, (int(value) if isinstance(value, numbers.Integral) else float(value),)
        return _keep(value)


def dump_result(result: object) -> bytes:
    _Results(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(result)
    return file.getvalue()


def load_result(data: bytes, dropped: list[bytes]) -> Any:
    class Results(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return functools.partial(found, dropped=dropped) if found is _stand_in else found

    return Results(io.BytesIO(data)).load()


class _Arguments(pickle.Pickler):
    dropped: list[bytes]

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, StandIn):
            return NotImplemented
        if value.dropped is self.dropped:
            return _original, (value.key,)
        # Another process made it. This one gets the items, once.
        _, (items,) = value.__reduce__()
        if value.dropped is not None:
            value.dropped.append(value.key)
        value.key, value.dropped = os.urandom(16), self.dropped
        return _adopt, (value.key, items)


def dump_arguments(arguments: object, dropped: list[bytes]) -> bytes:
    pickler = _Arguments(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dropped = dropped
    pickler.dump(arguments)
    return file.getvalue()


def _items(value: object) -> object:
    """The value as one of Python's own types, or None if it is like none of them."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    return next((kind(value) for kind in (list, tuple) if isinstance(value, kind)), None)


def _keep(value: object) -> tuple[Any, ...]:
    key, items = os.urandom(16), _items(value)
    originals[key] = value
    return _stand_in, (key, type(value).__name__, items, reprlib.repr(value) if items is None else "")


def _stand_in(key: bytes, name: str, items: object, text: str, dropped: list[bytes]) -> StandIn:
    base: type = object if items is None else type(items)
    made: StandIn = _class(name, base)() if items is None else _class(name, base)(items)
    made.key, made.text, made.dropped = key, text, dropped
    return made


@functools.cache
def _class(name: str, base: type) -> Any:
    """The class has the original's name, so that an error message names that."""
    return type(name, (StandIn, base), {})


def _same(value: object) -> object:
    return value


def _original(key: bytes) -> object:
    return originals[key]


def _adopt(key: bytes, items: object) -> object:
    return originals.setdefault(key, items)
