"""Running a solver in a child process, and sampling where its time goes."""

from __future__ import annotations

import bisect
import contextlib
import json
import os
import random
import select
import shlex
import shutil
import signal
import sys
import time
import traceback
from collections import Counter, defaultdict
from copy import deepcopy
from pathlib import Path
from types import FrameType, GeneratorType
from typing import Any, NoReturn

from . import SCRIPT, read_order
from .numba_code import NumbaCode
from .places import Place, in_file, in_python, own_file, source_of
from .sampling import Sampler

SECONDS_BETWEEN_SAMPLES = 0.002
MOST_ENTRIES = 40
_GRACE_SECONDS = 10
_COMPILERS = ("cc", "gcc", "c++", "g++", "clang", "clang++", "gfortran", "rustc")
_FROM_EVALUATOR = SCRIPT / "line-times"
_FROM_CHILD = SCRIPT / "from-child.json"


def solve(instance: dict[str, Any], seconds: float, seed: int, **keywords: Any) -> dict[str, Any]:
    order = read_order() | {"keywords": keywords}
    reading_end, writing_end = os.pipe()
    if not (pid := os.fork()):
        _be_the_child(instance, seed, order, writing_end)
    os.close(writing_end)
    os.read(reading_end, 1)  # it has warmed up
    sampler = Sampler()
    too_late = time.monotonic() + order["least_seconds"] + order["cell_seconds"] + _GRACE_SECONDS
    # The pauses vary, so that the samples do not keep step with a loop.
    while not select.select([reading_end], [], [], random.uniform(0, 2 * SECONDS_BETWEEN_SAMPLES))[0]:
        sampler.sample()
        if time.monotonic() > too_late:
            raise RuntimeError("its compiled code did not return when its time was up")
    with contextlib.suppress(ChildProcessError):  # the sampler saw it end
        os.waitpid(pid, 0)
    if not _FROM_CHILD.exists():
        raise RuntimeError("the solver failed when it was sampled")
    child = json.loads(_FROM_CHILD.read_bytes())
    compiled = _places(sampler.samples, child["numba"])
    by_function: Counter[Place] = Counter()
    for place, count in compiled.items():
        by_function[Place(place.function, place.file)] += count
    python = Counter({Place(*place): seconds for place, seconds in child["python"]})
    return {
        "samples": sum(compiled.values()),
        "functions": _shares(by_function, by_function),
        "lines": _shares(Counter({place: n for place, n in compiled.items() if place.line}), compiled),
        "python_lines": _shares(python, python),
    }


def _places(samples: Counter[tuple[str, int]], numba: list[Any]) -> Counter[Place]:
    offsets = defaultdict(list)
    for path, offset in samples:
        offsets[path].append(offset)
    counts: Counter[Place] = Counter()
    starts = [start for start, _, _ in numba]
    for address in offsets.pop("", []):
        index = bisect.bisect(starts, address) - 1
        is_known = index >= 0 and address < numba[index][1]
        counts[Place(*numba[index][2]) if is_known else Place("code made at run time")] += samples[
            "", address
        ]
    for path, in_this_file in offsets.items():
        for offset, place in zip(in_this_file, in_file(path, in_this_file), strict=False):
            counts[place] += samples[path, offset]
    return counts


def _shares(counts: Counter[Place], whole: Counter[Place]) -> list[dict[str, Any]]:
    entries = []
    for place, count in counts.most_common(MOST_ENTRIES):
        source = source_of(place.file)[place.line - 1 : place.line] if place.line else []
        entries.append({**place._asdict(), "share": count / sum(whole.values()), "source": "".join(source)})
    return entries


def _be_the_child(instance: dict[str, Any], seed: int, order: dict[str, Any], parent: int) -> NoReturn:
    """Write one byte to the parent when the sampling should start, and another when it should end."""
    try:
        _build_afresh_with_line_numbers()
        numba = None
        with contextlib.suppress(ImportError, AttributeError):  # it is missing, or its internals have changed
            numba = NumbaCode() if _mentions_numba() else None
        sys.path[0] = str(Path.cwd())
        solver = __import__("solver")
        getattr(solver, "warm_up", lambda: None)()
        os.write(parent, b".")
        python = _time_python_lines()
        os.environ["LOOP_LINE_TIMES"] = str(_FROM_EVALUATOR)
        _solve_for_long_enough(solver, instance, seed, order)
        os.write(parent, b".")
        if _FROM_EVALUATOR.exists():
            python = _lines_of_imported_program()
        report = {
            "python": [(in_python(*where), seconds) for where, seconds in python.items()],
            "numba": numba.stretches() if numba else [],
        }
        _FROM_CHILD.write_text(json.dumps(report), encoding="utf-8")
    except BaseException:  # noqa: BLE001 - the parent reports the failure, with this log
        traceback.print_exc()
    finally:
        os._exit(0)


def _lines_of_imported_program() -> dict[tuple[str, int], float]:
    """An imported task's program runs in its evaluator's processes, which write down their own samples."""
    seconds: dict[tuple[str, int], float] = defaultdict(float)
    for sample in _FROM_EVALUATOR.read_text(encoding="utf-8").splitlines():
        file, line, spent = sample.split("\t")
        if own_file(file):
            seconds[own_file(file), int(line)] += float(spent)
    return seconds


def _mentions_numba() -> bool:
    sources = (path.read_bytes() for path in Path().rglob("*.py") if path.parts[0] != "tree")
    return any(b"import numba" in source or b"from numba" in source for source in sources)


def _build_afresh_with_line_numbers() -> None:
    """Empty this sandbox's copy of the compile cache, and have compilers add -g, which changes no code."""
    shutil.rmtree(os.environ["LOOP_CACHE"])
    Path(os.environ["LOOP_CACHE"]).mkdir()
    wrappers = SCRIPT / "compilers"
    wrappers.mkdir()
    for name in _COMPILERS:
        if (program := shutil.which(name)) and Path("/bin/sh").exists():
            (wrappers / name).write_text(
                f'#!/bin/sh\nexec {shlex.quote(program)} -g "$@"\n', encoding="utf-8"
            )
            (wrappers / name).chmod(0o755)
    os.environ["CARGO_PROFILE_RELEASE_STRIP"] = "none"
    os.environ["PATH"] = os.pathsep.join([str(wrappers), os.environ.get("PATH", os.defpath)])


def _time_python_lines() -> dict[tuple[str, int], float]:
    """Start charging processor time to the solver's innermost line, including what that line calls."""
    seconds: dict[tuple[str, int], float] = defaultdict(float)
    last = time.thread_time()

    def charge(number: int, frame: FrameType | None) -> None:
        nonlocal last
        before, last = last, time.thread_time()
        while frame and not own_file(frame.f_code.co_filename):
            frame = frame.f_back
        if frame:
            seconds[own_file(frame.f_code.co_filename), frame.f_lineno or 0] += last - before

    signal.signal(signal.SIGPROF, charge)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, SECONDS_BETWEEN_SAMPLES, SECONDS_BETWEEN_SAMPLES)
    return seconds


class _TimeIsUp(BaseException):
    """A solver's `except Exception` does not catch it."""


def _solve_for_long_enough(solver: Any, instance: dict[str, Any], seed: int, order: dict[str, Any]) -> None:
    """Repeat a short solve, to get enough samples. Stop one that never returns, as the host would."""

    def stop(number: int, frame: FrameType | None) -> None:
        raise _TimeIsUp

    signal.signal(signal.SIGALRM, stop)
    enough = time.monotonic() + order["least_seconds"]
    while time.monotonic() < enough:
        copy, keywords = deepcopy((instance, order["keywords"]))
        with contextlib.suppress(_TimeIsUp):
            signal.setitimer(signal.ITIMER_REAL, order["cell_seconds"])
            result = solver.solve(copy, order["cell_seconds"], seed, **keywords)
            for _ in result if isinstance(result, GeneratorType) else ():
                pass
            signal.setitimer(signal.ITIMER_REAL, 0)
    signal.setitimer(signal.ITIMER_PROF, 0)
