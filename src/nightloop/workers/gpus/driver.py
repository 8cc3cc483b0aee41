"""The files of NVIDIA's driver that a cell needs. Docker has NVIDIA's own toolkit to find them."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from nightloop.errors import MachineError
from nightloop.workers.gpus.finding import Gpu

DEVICES = Path("/dev")

_SHARED_DEVICES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")
_COMPUTE_LIBRARY = re.compile(
    r"^\s*(lib(?:cuda|nvidia-(?:ml|ptxjitcompiler|nvvm\d*|gpucomp|fatbinaryloader|allocator))\.so\S*)"
    r" \([^)]*64[^)]*\) => (.+)$",
    re.MULTILINE,
)


def device_files(gpus: Sequence[Gpu]) -> dict[str, Path]:
    """Each path in the cell, with the host's file. A cell cannot open a GPU whose file it lacks."""
    names = [*(f"nvidia{gpu.minor}" for gpu in gpus), *_SHARED_DEVICES]
    if missing := [name for name in names[:-1] if not (DEVICES / name).exists()]:  # CUDA runs without -tools
        raise MachineError(
            f"NVIDIA's device file {DEVICES / missing[0]} is missing; "
            "run `nvidia-modprobe -u -c=0` to make it, or use Docker"
        )
    return {f"/dev/{name}": DEVICES / name for name in names if (DEVICES / name).exists()}


def with_libraries(variables: dict[str, str], gpus: Sequence[Gpu], folder: str) -> dict[str, str]:
    return variables | {"LD_LIBRARY_PATH": f"{variables['LD_LIBRARY_PATH']}:{folder}"} if gpus else variables


@cache
def libraries() -> dict[str, Path]:
    """Each library's name, with the host's file. They must match the kernel, so no image has them."""
    program = shutil.which("ldconfig", path=f"{os.environ.get('PATH', '')}:/sbin:/usr/sbin") or "ldconfig"
    try:
        listing = subprocess.run(
            [program, "-p"], capture_output=True, encoding="utf-8", errors="replace", timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise MachineError(f"ldconfig could not list the libraries of NVIDIA's driver: {error}") from error
    found = dict(reversed(_COMPUTE_LIBRARY.findall(listing.stdout)))  # The loader takes the first of a name.
    if "libcuda.so.1" not in found:
        raise MachineError(
            "`ldconfig -p` does not list libcuda.so.1; install NVIDIA's driver with its libraries"
        )
    return {name: Path(path) for name, path in sorted(found.items())}
