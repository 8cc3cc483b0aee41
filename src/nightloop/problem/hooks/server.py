"""The hooks' process. It answers the host's requests one at a time, on its main thread."""

import contextlib
import ctypes
import inspect
import os
import pickle
import socket
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nightloop.problem.hooks import wire
from nightloop.problem.hooks.calling import explain, import_problem
from nightloop.problem.hooks.touched import Auditor, Touched

_GIVE_INSTANCES = ("load", "generate", "read_instance")
_C_LIBRARY = ctypes.CDLL(None)


class Reply(NamedTuple):
    ending: Literal["returned", "refused", "crashed"]
    result: bytes
    """What was returned, pickled."""
    message: str
    explanation: str
    touched: Touched


class Code:
    """A problem.py. Each request names one of these methods."""

    module: object = None
    folder = Path()

    def start(self, folder: Path, environment: dict[str, str], cwd: str, paths: list[str]) -> list[str]:
        """Take on the host's surroundings, import the problem, and list its functions."""
        self.folder = folder
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(cwd)
        sys.path[:] = paths
        self.module = import_problem(folder)
        return [name for name, value in vars(self.module).items() if callable(value)]

    def takes(self, name: str, keyword: str) -> bool:
        parameters = inspect.signature(getattr(self.module, name)).parameters
        return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    def constant(self, name: str, default: str) -> str:
        return str(getattr(self.module, name, default))

    def call(self, name: str, arguments: tuple[object, ...], options: dict[str, object]) -> object:
        result = getattr(self.module, name)(*arguments, **options)
        if name == "describe":
            return str(result)
        return wire.Instance(result) if name in _GIVE_INSTANCES and isinstance(result, dict) else result

    def picture(self, instance: object, solution: object) -> bytes:
        from nightloop.problem.hooks.drawing import picture

        return picture(vars(self.module)["draw"], instance, solution)


def serve(channel: socket.socket) -> None:
    """Serve until the host hangs up, which raises EOFError."""
    code, auditor, pid = Code(), Auditor(), os.getpid()
    while True:
        reply = _answer(code, wire.receive(channel), auditor)
        _flush()
        if os.getpid() != pid:  # A hook has forked, and its child has come back here.
            os._exit(0)
        wire.send(channel, pickle.dumps(reply))


def _answer(code: Code, request: bytearray, auditor: Auditor) -> Reply:
    try:
        result: Any = _carry_out(code, *pickle.loads(request))
        return Reply("returned", wire.dump_result(result), "", "", auditor.take())
    except ValueError as error:
        return Reply("refused", b"", str(error), explain(error, code.folder), auditor.take())
    except BaseException as error:  # noqa: BLE001 - whatever the problem raises is reported to the host
        return Reply("crashed", b"", "", explain(error, code.folder), auditor.take())


def _carry_out(code: Code, method: str, arguments: tuple[object, ...], dropped: list[bytes]) -> object:
    for key in dropped:
        wire.originals.pop(key, None)
    return getattr(code, method)(*arguments)


def _flush() -> None:
    """This process is always killed, so nothing may wait in a buffer."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):  # a hook may have replaced it
            stream.flush()
    _C_LIBRARY.fflush(None)
