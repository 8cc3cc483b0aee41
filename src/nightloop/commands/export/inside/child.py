"""The solver's process, under a supervisor that ends it when the caller says so or dies."""

import contextlib
import ctypes
import importlib
import json
import os
import pickle
import platform
import shutil
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import GeneratorType, ModuleType
from typing import Any, NoReturn

_HERE = Path(__file__).parent
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER


def main() -> NoReturn:
    channel, scratch = socket.socket(fileno=int(sys.argv[1])), Path.cwd()
    channel.set_inheritable(False)
    channel.setblocking(True)
    if sys.platform == "linux":  # In a container, nobody else may collect what the solver started.
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
    if not (child := os.fork()):
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        run_solver(channel, scratch)
    channel.close()
    os.read(0, 1)
    for target in (child, -child):
        with contextlib.suppress(OSError):
            os.kill(target, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-child, 0)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(status if status >= 0 else 128 - status)


def run_solver(channel: socket.socket, scratch: Path) -> NoReturn:
    def say(word: str, value: object = None) -> None:
        channel.sendall(f"{word} {as_json(value)}\n".encode())

    try:
        solver = warmed_up(scratch)
        say("ready")
        arguments, keywords = pickle.load(channel.makefile("rb"))
        for solution in solutions(solver.solve(*arguments, **keywords)):
            say("answer", solution)
        say("done")
    except BaseException as error:  # noqa: BLE001 - the caller is told
        say("failed", str(error) if hasattr(error, "failure_kind") else traceback.format_exc()[-3000:])
    finally:
        os._exit(0)


def warmed_up(scratch: Path) -> ModuleType:
    """As in a cell, the solver starts in a copy of its folder, and has its own copy of the compile cache."""
    plan, cache = json.loads((_HERE / "plan.json").read_bytes()), scratch / "cache"
    kept = lasting_folder(plan["solver_hash"]) or scratch
    # A solver may compile for this very processor, and machines may share a home folder.
    stored = kept / f"{platform.node()}-{sys.implementation.cache_tag}"
    if stored.is_dir():
        shutil.copytree(stored, cache)
    cache.mkdir(exist_ok=True)
    os.environ.update(LOOP_CACHE=str(cache), NUMBA_CACHE_DIR=str(kept / "numba"))
    if not plan["is_program"]:  # A program's driver makes the copy.
        os.chdir(shutil.copytree(_HERE / "champion", scratch / "solver"))
    sys.path[:] = [str(_HERE / "champion"), *sys.argv[2:]]
    del sys.argv[1:]
    for path in (_HERE / "champion").glob("*.py"):  # We may have imported Python's own module of that name.
        if path.stem not in (*sys.builtin_module_names, "__main__"):
            sys.modules.pop(path.stem, None)
    solver = importlib.import_module("solver")
    getattr(solver, "warm_up", lambda: None)()
    if not plan["is_program"] and not stored.is_dir() and any(cache.iterdir()):
        # If this fails, another call has stored it first, or the next one compiles again.
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=kept) as draft:
            shutil.copytree(cache, Path(draft, "cache")).rename(stored)
    return solver


def lasting_folder(solver_hash: str) -> Path | None:
    with contextlib.suppress(OSError, RuntimeError):  # A service's user may have no home.
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = caches / f"{_HERE.name}-{solver_hash[:12]}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return None


def solutions(result: object) -> Iterator[object]:
    """A solver may yield its solutions, return one, or do both."""
    returned = (yield from result) if isinstance(result, GeneratorType) else result
    if returned is not None:
        yield returned


def as_json(value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False, default=lambda array: array.tolist())
    except (TypeError, AttributeError, RecursionError):  # NumPy's numbers as keys need the slow way.
        return json.dumps(without_numpy(value), allow_nan=False)


def without_numpy(value: Any) -> Any:
    if isinstance(value, dict):
        return {without_numpy(key): without_numpy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_numpy(item) for item in value]
    if not hasattr(value, "tolist"):
        return value
    plain = value.tolist()
    return float(plain) if type(plain) is type(value) else without_numpy(plain)  # a long double stays one


if __name__ == "__main__":
    main()
