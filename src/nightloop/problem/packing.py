"""An instance as the bytes that a worker receives.

The first line is JSON: the instance with `null` in place of each array, and for each array its path,
type and shape. The arrays' raw bytes follow in that order. The harness has the matching reader.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ARRAY_KINDS = "biufcU"  # booleans, numbers and text: those whose raw bytes are their whole value
_MAX_DEPTH = 100

_Path = tuple[str | int, ...]


@dataclass(frozen=True)
class PackedInstance:
    data: bytes = field(repr=False)

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def has_arrays(self) -> bool:
        return not self.data.endswith(b'"arrays":[]}', 0, self.data.index(b"\n"))


def pack(instance: Mapping[str, Any]) -> PackedInstance:
    """Equal instances give equal bytes. Raises ValueError, naming the key, for what cannot travel."""
    if not isinstance(instance, Mapping):
        raise ValueError(f"an instance must be a dict, not {type(instance).__name__}")
    arrays: dict[_Path, NDArray[Any]] = {}
    values = _plain(instance, (), arrays)
    layout = [[path, array.dtype.str, array.shape] for path, array in arrays.items()]
    header = json.dumps({"values": values, "arrays": layout}, separators=(",", ":"))
    return PackedInstance(b"".join([header.encode(), b"\n", *(array.tobytes() for array in arrays.values())]))


def _plain(value: object, path: _Path, arrays: dict[_Path, NDArray[Any]]) -> object:
    """The value as JSON, with its arrays moved to `arrays`."""
    if len(path) > _MAX_DEPTH:
        raise ValueError(f"{_name(path[:3])} is nested more than {_MAX_DEPTH} deep, or contains itself")
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in _ARRAY_KINDS or isinstance(value, np.ma.MaskedArray):
            raise ValueError(f"{_name(path)} is a {type(value).__name__} of {value.dtype}; use plain numbers")
        arrays[path] = value.astype(value.dtype.newbyteorder("<"), copy=False)
        return None
    if isinstance(value, np.bool_ | np.number):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, float) and math.isnan(value):
        raise ValueError(f"{_name(path)} is NaN, which is not a JSON value; use None")
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item, (*path, index), arrays) for index, item in enumerate(value)]
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str):
                raise ValueError(f"{_name(path)} has the key {key!r}; keys must be strings, so use str(key)")
        return {key: _plain(value[key], (*path, key), arrays) for key in sorted(value)}
    raise ValueError(f"{_name(path)} is a {type(value).__name__}; use JSON values and NumPy arrays")


def _name(path: _Path) -> str:
    return "instance" + "".join(f"[{step!r}]" for step in path)
