"""The NVIDIA GPUs that this process may use."""

import os
import subprocess
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from nightloop.errors import MachineError, UsageError
from nightloop.problem.cell_size import so_many

_ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Gpu:
    uuid: str
    kind: str
    """Its model and memory. Cells can be compared only on GPUs of one kind."""
    minor: str
    """The number of its device file, which need not be its index."""
    is_split: bool = False
    """Whether it is divided into MIG instances, so that no program can have all of it."""


def gpus_for(wanted: int, on_note: Callable[[str], None] = lambda note: None) -> tuple[Gpu, ...]:
    """The usable GPUs of the most common kind. Raises UsageError if they are too few for one cell."""
    if not wanted:
        return ()
    installed = _installed(wanted)
    visible, whose = _visible(installed)
    whole = [gpu for gpu in visible if not gpu.is_split]
    kinds = Counter(gpu.kind for gpu in whole)
    alike = tuple(gpu for gpu in whole if gpu.kind == max(kinds, key=kinds.__getitem__))
    if len(alike) < wanted:
        of_a_kind = " of one kind" if len(kinds) > 1 else ""
        split = " that MIG has not split" if len(whole) < len(visible) else ""
        raise _too_few(wanted, f"{whose} {so_many(len(alike), 'GPU')}{of_a_kind}{split}")
    if len(kinds) > 1:
        on_note(
            f"The GPUs here differ, so cells use only this kind: {alike[0].kind}. "
            "To choose another, set CUDA_VISIBLE_DEVICES."
        )
    if _numbers_are_in_doubt(installed):
        on_note(
            "The numbers in CUDA_VISIBLE_DEVICES are read in nvidia-smi's order, which may not be CUDA's, "
            f"so cells use {alike[0].kind}. To be sure, give the UUIDs from `nvidia-smi -L`."
        )
    return alike


def require_present(gpus: Sequence[Gpu]) -> None:
    """A GPU that has dropped out would make every solver fail."""
    try:
        present = _installed(len(gpus)) if gpus else []
    except UsageError as error:
        raise MachineError("the GPUs no longer answer; see what `nvidia-smi` says") from error
    for gpu in gpus:
        if gpu not in present:
            raise MachineError(f"nvidia-smi no longer lists {gpu.uuid}")


def _installed(wanted: int) -> list[Gpu]:
    """In the order of nvidia-smi's indexes. Only its XML report has the numbers of the device files."""
    try:
        report = subprocess.run(
            ["nvidia-smi", "-q", "-x"], capture_output=True, timeout=_ANSWER_SECONDS, check=True
        )
        entries = ElementTree.fromstring(report.stdout).findall("gpu")
    except FileNotFoundError:
        raise _too_few(wanted, "no NVIDIA GPU was found, because nvidia-smi is not on the PATH") from None
    except subprocess.CalledProcessError as error:
        said = " ".join((error.stdout + error.stderr).decode(errors="replace").split())[:300]
        raise _too_few(wanted, f"nvidia-smi failed ({said or f'status {error.returncode}'})") from error
    except (OSError, subprocess.TimeoutExpired, ElementTree.ParseError) as error:
        raise _too_few(wanted, f"nvidia-smi gave no usable report ({error})") from error
    return [
        Gpu(
            uuid=entry.findtext("uuid", ""),
            kind=f"{entry.findtext('product_name')}, {entry.findtext('fb_memory_usage/total')}",
            minor=entry.findtext("minor_number", ""),
            is_split=entry.findtext("mig_mode/current_mig") == "Enabled",
        )
        for entry in entries
    ]


def _visible(installed: Sequence[Gpu]) -> tuple[list[Gpu], str]:
    """The GPUs that we were given, and the start of a sentence that says who gave them."""
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    if names is None and "SLURM_JOB_ID" in os.environ:  # Slurm sets the variable if it allocated any.
        return [], "this Slurm job was given"
    if names is None:
        return list(installed), "this machine has"
    visible = []
    for name in map(str.strip, names.split(",")):
        named = [
            gpu
            for index, gpu in enumerate(installed)
            if name == str(index) or (name.startswith("GPU-") and gpu.uuid.startswith(name))
        ]
        if len(named) != 1:  # CUDA too ignores a bad name and all that follow it.
            break
        visible += named
    return list(dict.fromkeys(visible)), f"CUDA_VISIBLE_DEVICES={names} leaves"


def _numbers_are_in_doubt(installed: Sequence[Gpu]) -> bool:
    """By default CUDA puts the fastest GPU first, and nvidia-smi does not report that order."""
    names = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return (
        any(name.strip().isdigit() for name in names)
        and len({gpu.kind for gpu in installed}) > 1
        and os.environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID"
    )


def _too_few(wanted: int, cause: str) -> UsageError:
    return UsageError(
        f"A cell of this problem needs {so_many(wanted, 'GPU')}, but {cause}. "
        "Lower `gpus` in problem.toml, or run where there are enough."
    )
