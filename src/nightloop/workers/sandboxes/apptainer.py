"""Apptainer, which clusters allow where they forbid Docker. It runs the same image folder as bubblewrap."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nightloop.config.cache import cache_folder
from nightloop.errors import MachineError
from nightloop.problem.repository.mounts import IN_SANDBOX
from nightloop.workers.gpus import driver
from nightloop.workers.image.layout import IMAGE_VARIABLES, PYTHON
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.image.rootfs import ensure_rootfs, require_whole
from nightloop.workers.pool import Environment, ImageSpec
from nightloop.workers.protocol import seccomp
from nightloop.workers.remains import Janitor
from nightloop.workers.room import Place, Room, room_for
from nightloop.workers.sandbox import LOADER, Box, Confinement, Sandbox, max_processes, scratch_mb, variables
from nightloop.workers.sandboxes.child import ChildBox, is_real_root, unused_user

_DRIVER = "/opt/nvidia"


@dataclass(frozen=True)
class _Installation:
    program: str
    setuid: bool
    session_mb: int | None
    """The site's limit on a container's /tmp. It does not bind root."""


def diagnose() -> str | None:
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        return "Apptainer needs Linux on x86-64 or ARM64; use Docker"
    try:
        _installation()
    except MachineError as error:
        return str(error)
    return None


def prepare(spec: ImageSpec, on_note: Callable[[str], None]) -> Sandbox:
    room = room_for(spec.size, on_note=on_note)
    recipe = Recipe.of(spec, on_note)
    return ApptainerSandbox(
        _installation(),
        recipe.id,
        ensure_rootfs(recipe, on_note),
        spec.memory_mb,
        room,
        spec.mounted_folder(),
    )


class ApptainerSandbox:
    def __init__(
        self,
        installed: _Installation,
        image: str,
        root: Path,
        memory_mb: int,
        room: Room,
        mounted: Path | None = None,
    ) -> None:
        self.environment = Environment("apptainer", image, isolated=True)
        self.room = room
        self._root = root
        self._janitor = Janitor()
        self._program = installed.program
        self._mount = ["--bind", f"{mounted}:/tmp/{IN_SANDBOX}:ro"] if mounted else []
        self._variables = {"PATH": os.defpath, "APPTAINER_CONFIGDIR": str(cache_folder("apptainer"))}
        self._scratch_mb = scratch_mb(memory_mb)
        self._max_processes: int | None = max_processes(room.size)
        if not is_real_root():
            self._scratch_mb = min(self._scratch_mb, installed.session_mb or self._scratch_mb)
            if installed.setuid:  # with no user namespace, the limit would count all of the user's processes
                self._max_processes = None

    def start(self, place: Place) -> Box:
        self.check()
        confinement = Confinement(place.cores, self._max_processes, unused_user(), self._scratch_mb)
        command = [
            *_launcher(self._program, place),
            *self._mount,
            str(self._root),
            PYTHON,
            "-s",
            "-c",
            LOADER,
        ]
        return ChildBox(command, self._variables, confinement, self._janitor)

    def check(self) -> None:
        require_whole(self._root)

    def close(self) -> None:
        self._janitor.wait()


def _launcher(program: str, place: Place) -> list[str]:
    command = [program, "--silent", "exec", "--containall", "--no-eval", "--disable-cache", "--cwd", "/tmp"]
    command += ["--no-init"]  # the harness's supervisor has to be the first process
    command += ["--net", "--network", "none", "--hostname", "cell"]
    command += ["--no-mount", "bind-paths,hostfs,home,cwd"]  # sites bind their shared disks by default
    if place.gpus:  # With --nv, a cell would get the device files of every GPU, and not only its own.
        for inside, device in driver.device_files(place.gpus).items():
            command += ["--bind", f"{device}:{inside}"]
        for name, library in driver.libraries().items():
            command += ["--bind", f"{library}:{_DRIVER}/{name}:ro"]
    else:
        command += ["--no-mount", "sys"]
    if is_real_root():
        command += ["--no-privs", "--add-caps", "CAP_SETUID,CAP_SETGID"]  # lost when the harness uses them
    for name, value in driver.with_libraries(variables(place) | IMAGE_VARIABLES, place.gpus, _DRIVER).items():
        command += ["--env", f"{name}={value}"]
    return command


def _installation() -> _Installation:
    program = shutil.which("apptainer")
    if program is None:
        raise MachineError("apptainer is not on the PATH; load its module, or install it from conda-forge")
    try:
        report = subprocess.run(
            [program, "buildcfg"], capture_output=True, encoding="utf-8", timeout=30, check=True
        )
        build = dict(re.findall(r"^(\w+)=(.*)$", report.stdout, re.MULTILINE))
        site = Path(build["APPTAINER_CONF_FILE"]).read_text(encoding="utf-8", errors="replace")
    except (OSError, subprocess.SubprocessError, KeyError) as error:
        raise MachineError(f"{program} does not report its settings ({error}); reinstall it") from error
    size = re.search(r"^\s*sessiondir max size\s*=\s*(\d+)", site, re.MULTILINE)
    setuid = build.get("APPTAINER_SUID_INSTALL") == "1"
    return _Installation(program, setuid, int(size[1]) if size else None)
