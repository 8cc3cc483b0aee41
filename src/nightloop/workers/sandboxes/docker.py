"""A container for each cell. All but a large repository travels over the attached stream."""

import contextlib
import socket
import struct
import sys
from collections.abc import Callable
from functools import partial

from docker.errors import APIError
from docker.types import DeviceRequest, LogConfig, Mount

from nightloop.errors import MachineError
from nightloop.problem.repository.mounts import IN_SANDBOX
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.pool import Environment, ImageSpec
from nightloop.workers.remains import Janitor, is_dead, owner
from nightloop.workers.room import Place, Room, room_for
from nightloop.workers.sandbox import (
    LOADER,
    NOBODY,
    SHARED_MEMORY_MB,
    Box,
    Confinement,
    Output,
    Sandbox,
    max_processes,
    scratch_mb,
    variables,
)
from nightloop.workers.sandboxes import docker_api
from nightloop.workers.sandboxes.docker_api import Api, asking_docker
from nightloop.workers.sandboxes.docker_image import OWNER_LABEL, ensure_image, ready_image

_FRAME_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1
_CUDA = [["gpu", "compute", "utility"]]
_NEEDED_LIMITS = {"PidsLimit": "pids limit", "MemoryLimit": "memory limit"}
"""Each one's key in the daemon's description of itself, and its name in the daemon's warnings."""
_DELEGATE = "rootless Docker needs cgroup v2 with systemd, and the pids and memory controllers delegated"


def diagnose() -> str | None:
    try:
        with docker_api.connect(docker_api.PING_SECONDS) as api, asking_docker("report its version"):
            system, abilities = api.version().get("Os"), api.info()
    except MachineError as error:
        if "Permission denied" in str(error):
            return f"{error}; add your user to the group docker, then log in again"
        return f"{error}; install and start Docker, or check DOCKER_HOST"
    if system != "linux":
        return f"Docker runs {system} containers; switch it to Linux containers"
    if lacking := [name for key, name in _NEEDED_LIMITS.items() if abilities.get(key) is False]:
        return f"Docker would ignore a cell's {' and '.join(lacking)}; {_DELEGATE}"
    return None


def prepare(spec: ImageSpec, on_note: Callable[[str], None]) -> Sandbox:
    api = docker_api.connect(docker_api.CALL_SECONDS)
    with asking_docker("count its cores"):  # elsewhere they are a virtual machine's
        cores = None if sys.platform == "linux" else range(api.info()["NCPU"])
    room = room_for(spec.size, cores, on_note)
    if spec.image:
        image = identity = ready_image(api, spec.image)
    else:
        recipe = Recipe.of(spec, on_note)
        image, identity = ensure_image(api, recipe, on_note), recipe.id
    sandbox = DockerSandbox(api, image, identity, spec, room, on_note)
    sandbox.remove_abandoned_containers()
    return sandbox


class DockerSandbox:
    def __init__(
        self, api: Api, image: str, identity: str, spec: ImageSpec, room: Room, on_note: Callable[[str], None]
    ) -> None:
        self.environment = Environment("docker", identity, isolated=True)
        self._api = api
        self._on_note = on_note
        self._warnings: set[str] = set()
        self._image = image
        self._memory_mb = spec.memory_mb
        mounted = spec.mounted_folder()
        self._mounts = (
            [Mount(f"/tmp/{IN_SANDBOX}", str(mounted), "bind", read_only=True)] if mounted else None
        )
        self._has_our_python = not spec.image
        self._janitor = Janitor()
        self.room = room

    def start(self, place: Place) -> Box:
        with asking_docker("start a container"), contextlib.ExitStack() as on_fault:
            container, warnings = self._create(place)
            remove = partial(self._remove_later, container)
            on_fault.callback(remove)
            self._heed(warnings)
            box = DockerBox(self._api, container, place, self._has_our_python, remove)
            on_fault.callback(box.hang_up)
            self._run(container)
            on_fault.pop_all()
        return box

    def check(self) -> None:
        with asking_docker("answer"):
            self._api.ping()

    def close(self) -> None:
        self._janitor.wait()
        self._api.close()

    def remove_abandoned_containers(self) -> None:
        with asking_docker("list its containers"):
            containers = self._api.containers(all=True, filters={"label": OWNER_LABEL})
        for container in containers:
            if is_dead(container["Labels"][OWNER_LABEL]):
                self._remove_later(container["Id"])

    def _run(self, container: str) -> None:
        try:
            self._api.start(container)
        except APIError as error:
            if "could not select device driver" in str(error):
                raise MachineError(
                    "Docker cannot give GPUs to a container; install NVIDIA's Container Toolkit, "
                    "and restart Docker"
                ) from error
            raise

    def _heed(self, warnings: list[str]) -> None:
        """Docker drops a limit that it cannot enforce, with no more than a warning."""
        for warning in warnings:
            if any(f"support {name}" in warning.lower() for name in _NEEDED_LIMITS.values()):
                raise MachineError(f"Docker would not confine a cell ({warning}); {_DELEGATE}")
            if warning not in self._warnings:
                self._warnings.add(warning)
                self._on_note(f"Docker warns: {warning}")

    def _create(self, place: Place) -> tuple[str, list[str]]:
        gpus = [gpu.uuid for gpu in place.gpus]
        limits = self._api.create_host_config(
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            init=False,  # the harness's supervisor has to be the first process
            cpuset_cpus=",".join(map(str, place.cores)),
            device_requests=[DeviceRequest(driver="nvidia", device_ids=gpus, capabilities=_CUDA)]
            if gpus
            else None,
            mem_limit=f"{self._memory_mb}m",
            memswap_limit=f"{self._memory_mb}m",
            pids_limit=max_processes(place.size),
            mounts=self._mounts,
            tmpfs={"/tmp": f"rw,exec,nosuid,nodev,mode=1777,size={scratch_mb(self._memory_mb)}m"},
            shm_size=f"{SHARED_MEMORY_MB}m",
            log_config=LogConfig(type="none"),
        )
        created = self._api.create_container(
            self._image,
            entrypoint=["python3", "-s", "-c"],
            command=[LOADER],
            user=f"{NOBODY}:{NOBODY}",
            working_dir="/tmp",
            hostname="cell",
            # A ready image may ask for every GPU, and would get them where NVIDIA's runtime is the default.
            environment=variables(place) | {"NVIDIA_VISIBLE_DEVICES": ",".join(gpus) or "void"},
            use_config_proxy=False,  # a proxy's address can hold a password
            stdin_open=True,  # and closed for good when we detach, or die
            network_disabled=True,
            healthcheck={"test": ["NONE"]},
            labels={OWNER_LABEL: owner()},
            host_config=limits,
        )
        return str(created["Id"]), created.get("Warnings") or []

    def _remove_later(self, container: str) -> None:
        def remove() -> None:
            # If this fails the container has still stopped, and a later start removes it.
            with contextlib.suppress(MachineError), asking_docker("remove a container"):
                self._api.remove_container(container, force=True, v=True)

        self._janitor.later(remove)


class DockerBox:
    def __init__(
        self, api: Api, container: str, place: Place, has_our_python: bool, remove: Callable[[], None]
    ) -> None:
        self.confinement = Confinement(place.cores)
        self.has_our_python = has_our_python
        self._api = api
        self._container = container
        self._remove = remove
        self._attachment = api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        self._socket = getattr(self._attachment, "_sock", self._attachment)  # the SDK's wrapper is read-only
        self._unparsed = bytearray()

    def send(self, data: bytes) -> None:
        self._socket.settimeout(self._api.timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> Output:
        self._socket.settimeout(timeout)
        try:
            data = self._socket.recv(2**18)
        except TimeoutError:
            return Output()
        except ConnectionResetError:
            data = b""
        self._unparsed += data
        messages, log = bytearray(), bytearray()
        while len(self._unparsed) >= _FRAME_HEADER.size:
            stream, size = _FRAME_HEADER.unpack_from(self._unparsed)
            end = _FRAME_HEADER.size + size
            if len(self._unparsed) < end:
                break
            destination = messages if stream == _STDOUT else log
            destination.extend(self._unparsed[_FRAME_HEADER.size : end])
            del self._unparsed[:end]
        return Output(bytes(messages), bytes(log), ended=not data)

    def ran_out_of_memory(self) -> bool:
        with asking_docker("say why a container ended"):
            return bool(self._api.inspect_container(self._container)["State"]["OOMKilled"])

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._attachment._response.close()
        self._socket.close()

    def discard(self) -> None:
        self.hang_up()
        self._remove()
