"""The sandboxes by name, and choosing one that works."""

import importlib
import threading
from collections.abc import Callable
from typing import Protocol, cast

from nightloop.errors import MachineError, UsageError
from nightloop.workers.pool import ImageSpec
from nightloop.workers.sandbox import Sandbox

SANDBOXES = ("docker", "bubblewrap", "apptainer", "process")
"""The best comes first. Each is a module of this package."""

# A sandbox that kept the GPUs from a cell would otherwise look like a fault of every solver.
_CUDA_CHECK = """
import ctypes
cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
if error := cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
    raise OSError(f"CUDA did not start, and gave error {{error}}")
if count.value != {gpus}:
    raise OSError(f"CUDA sees {{count.value}} GPUs in place of {gpus}")
"""


class _SandboxModule(Protocol):
    def diagnose(self) -> str | None: ...

    def prepare(self, spec: ImageSpec, on_note: Callable[[str], None]) -> Sandbox: ...


def diagnose(name: str) -> str | None:
    """Say why this sandbox cannot work here, and what to do about it. This is quick and writes nothing."""
    return None if name == "auto" else _module(name).diagnose()


def open_sandbox(spec: ImageSpec, name: str, on_note: Callable[[str], None]) -> Sandbox:
    """The named sandbox, or for "auto" the best one, once it has run a trial cell."""
    if spec.image and name not in ("auto", "docker"):
        raise UsageError(f"the image {spec.image!r} needs Docker, not {name!r}; use --sandbox docker")
    if spec.image:
        name = "docker"
    names = SANDBOXES if name == "auto" else (name,)
    for each in names:
        obstacle = diagnose(each)
        if obstacle is None:
            sandbox = _module(each).prepare(spec, on_note)
            obstacle = _try_a_cell(sandbox, spec, on_note)
            if obstacle is None:
                return sandbox
            sandbox.close()
        if each != names[-1]:
            on_note(f"Not using {each}: {obstacle}")
    raise UsageError(f"the {names[-1]} sandbox cannot work: {obstacle}")


def _module(name: str) -> _SandboxModule:
    if name not in SANDBOXES:
        raise UsageError(f"unknown sandbox {name!r}; choose auto, {', '.join(SANDBOXES)}")
    return cast(_SandboxModule, importlib.import_module(f"{__name__}.{name}"))


def _try_a_cell(sandbox: Sandbox, spec: ImageSpec, on_note: Callable[[str], None]) -> str | None:
    from nightloop.problem.packing import pack
    from nightloop.problem.solver import Solver
    from nightloop.workers.pool import Cell
    from nightloop.workers.runner import Runner

    imports = "" if spec.image else "import numpy\n"
    if spec.size.gpus and sandbox.environment.isolated:
        imports += _CUDA_CHECK.format(gpus=spec.size.gpus)
    solver = Solver.from_source(f"{imports}def solve(instance, seconds, seed): return 1")
    try:
        [outcome] = Runner(sandbox, spec.memory_mb, on_note=on_note).run(
            [Cell(solver, pack({}), 30, 0)], threading.Event()
        )
    except MachineError as error:
        cause = str(error)
    else:
        if outcome.answers:
            return None
        cause = outcome.failure.detail if outcome.failure else "it gave no answer"
    return f"a trial cell failed ({cause}); mend that or choose another --sandbox"
