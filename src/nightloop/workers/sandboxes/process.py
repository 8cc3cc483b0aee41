"""No isolation: a plain process with its own folder and a scrubbed environment."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from nightloop.errors import MachineError
from nightloop.problem.repository.mounts import IN_SANDBOX
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.pool import Environment, ImageSpec
from nightloop.workers.remains import Janitor, is_dead, owner
from nightloop.workers.room import Place, Room, room_for
from nightloop.workers.sandbox import LOADER, Box, Confinement, Sandbox, variables
from nightloop.workers.sandboxes.child import ChildBox

_PREFIX = "nightloop-cell-"
_NEARLY_FULL_BYTES = 64 * 2**20


def diagnose() -> str | None:
    return None


def prepare(spec: ImageSpec, on_note: Callable[[str], None]) -> Sandbox:
    room = room_for(spec.size, on_note=on_note)
    recipe = Recipe.of(spec, on_note)
    if recipe.installed_in:  # Cells write no bytecode, so each would compile what it imports.
        command = [sys.executable, "-I", "-m", "compileall", "-q", "-x", "/tests/", str(recipe.installed_in)]
        subprocess.run(command, capture_output=True, check=False)
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        if is_dead(folder.name.removeprefix(_PREFIX).partition("-")[0]):
            shutil.rmtree(folder, ignore_errors=True)
    return ProcessSandbox(recipe, room, spec.mounted_folder())


class ProcessSandbox:
    def __init__(self, recipe: Recipe, room: Room, mounted: Path | None = None) -> None:
        self.environment = Environment("process", recipe.id, isolated=False)
        self.room = room
        self._mounted = mounted
        self._janitor = Janitor()
        packages = sorted({str(package.locate_file("")) for package in recipe.packages})
        packages.sort(key=lambda folder: folder != str(recipe.installed_in))  # Its versions come first.
        programs = [os.defpath, *map(str, recipe.tools.folders)]
        self._variables = {
            "PATH": os.pathsep.join(programs),
            "PYTHONPATH": os.pathsep.join(packages),
        }
        if libraries := os.environ.get("LD_LIBRARY_PATH"):  # a cluster's Python may not start without it
            self._variables["LD_LIBRARY_PATH"] = libraries

    def start(self, place: Place) -> Box:
        scratch = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{owner()}-"))
        if self._mounted:
            (scratch / IN_SANDBOX).symlink_to(self._mounted)
        confinement = Confinement(place.cores if hasattr(os, "sched_setaffinity") else ())
        command = [sys.executable, "-s", "-c", LOADER]
        return ChildBox(command, variables(place) | self._variables, confinement, self._janitor, scratch)

    def check(self) -> None:
        if self._mounted and not self._mounted.exists():
            raise MachineError(f"{self._mounted} was removed during the run")
        if shutil.disk_usage(tempfile.gettempdir()).free < _NEARLY_FULL_BYTES:
            raise MachineError(f"the disk that holds {tempfile.gettempdir()} is full")

    def close(self) -> None:
        self._janitor.wait()
