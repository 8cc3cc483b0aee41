"""Linux namespaces through bubblewrap: no daemon, and the same files as in Docker."""

import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from nightloop.problem.repository.mounts import IN_SANDBOX
from nightloop.workers.gpus import driver
from nightloop.workers.image.layout import IMAGE_VARIABLES, PYTHON
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.image.rootfs import ensure_rootfs, require_whole
from nightloop.workers.pool import Environment, ImageSpec
from nightloop.workers.protocol import seccomp
from nightloop.workers.remains import Janitor
from nightloop.workers.room import Place, Room, room_for
from nightloop.workers.sandbox import (
    LOADER,
    NOBODY,
    SHARED_MEMORY_MB,
    Box,
    Confinement,
    Sandbox,
    max_processes,
    scratch_mb,
    variables,
)
from nightloop.workers.sandboxes.child import ChildBox, is_real_root, unused_user

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_DRIVER = (
    "/dev/nvidia-libraries"  # The image is read-only, so a new folder can only go in the cell's own /dev.
)
_REFUSALS = ("Permission denied", "Operation not permitted", "No permissions")


def diagnose() -> str | None:
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        return "bubblewrap needs Linux on x86-64 or ARM64; use Docker"
    if not shutil.which("bwrap"):
        return "bwrap is not on the PATH; install the package bubblewrap (apt install bubblewrap)"
    try:
        trial = subprocess.run(
            [*_launcher(Path("/"), 1), "true"], capture_output=True, timeout=10, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bwrap does not run ({error}); reinstall bubblewrap"
    if trial.returncode == 0:
        return None
    cause = trial.stderr.decode(errors="replace").strip()
    if "Unknown option" in cause:
        return f"bubblewrap is too old ({cause}); install version 0.8 or later"
    if _apparmor_restricts_namespaces() and any(sign in cause for sign in _REFUSALS):
        return (
            f"AppArmor keeps bwrap from using user namespaces ({cause}), as on Ubuntu 24.04 and later; "
            f"as root, put `abi <abi/4.0>, profile bwrap {Path(shutil.which('bwrap') or '').resolve()} "
            "flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap and run `systemctl reload apparmor`, "
            "or use Docker"
        )
    return f"bwrap cannot make a sandbox ({cause}); allow it to create user namespaces, or use Docker"


def _apparmor_restricts_namespaces() -> bool:
    return APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_bytes().strip() == b"1"


def prepare(spec: ImageSpec, on_note: Callable[[str], None]) -> Sandbox:
    room = room_for(spec.size, on_note=on_note)
    recipe = Recipe.of(spec, on_note)
    return BubblewrapSandbox(
        recipe.id, ensure_rootfs(recipe, on_note), spec.memory_mb, room, spec.mounted_folder()
    )


class BubblewrapSandbox:
    def __init__(
        self, image: str, root: Path, memory_mb: int, room: Room, mounted: Path | None = None
    ) -> None:
        self.environment = Environment("bubblewrap", image, isolated=True)
        self.room = room
        self._root = root
        self._janitor = Janitor()
        self._scratch_mb = scratch_mb(memory_mb)
        self._mount = ["--ro-bind", str(mounted), f"/tmp/{IN_SANDBOX}"] if mounted else []

    def start(self, place: Place) -> Box:
        self.check()
        command = _launcher(self._root, self._scratch_mb, [*_gpu_mounts(place), *self._mount])
        environment = driver.with_libraries(variables(place) | IMAGE_VARIABLES, place.gpus, _DRIVER)
        for name, value in environment.items():
            command += ["--setenv", name, value]
        confinement = Confinement(place.cores, max_processes(place.size), unused_user())
        return ChildBox([*command, PYTHON, "-s", "-c", LOADER], {}, confinement, self._janitor)

    def check(self) -> None:
        require_whole(self._root)

    def close(self) -> None:
        self._janitor.wait()


def _gpu_mounts(place: Place) -> list[str]:
    if not place.gpus:
        return []
    mounts = ["--ro-bind", "/sys", "/sys"]  # CUDA looks there to see whether its kernel module is loaded.
    for inside, device in driver.device_files(place.gpus).items():
        mounts += ["--dev-bind", str(device), inside]
    mounts += ["--dir", _DRIVER]
    for name, library in driver.libraries().items():
        mounts += ["--ro-bind", str(library), f"{_DRIVER}/{name}"]
    return mounts


def _launcher(root: Path, scratch: int, mounts: Sequence[str] = ()) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--new-session", "--as-pid-1"]
    command += [f"--unshare-{kind}" for kind in ("pid", "net", "ipc", "uts", "cgroup-try")]
    command += ["--hostname", "cell", "--cap-drop", "ALL"]
    if is_real_root():
        command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]  # lost when the harness uses them
    else:
        command += ["--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY)]
    command += ["--ro-bind", str(root), "/", "--proc", "/proc", "--dev", "/dev"]
    for folder, megabytes in (("/tmp", scratch), ("/dev/shm", SHARED_MEMORY_MB)):
        command += ["--perms", "1777", "--size", str(megabytes * 2**20), "--tmpfs", folder]
    return [*command, *mounts, "--remount-ro", "/dev", "--chdir", "/tmp"]
