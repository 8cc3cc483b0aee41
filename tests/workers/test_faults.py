"""A broken machine is a MachineError, and a dead host leaves nothing running."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import docker
import pytest

from nightloop.errors import MachineError, UsageError
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.local import open_pool
from nightloop.workers.pool import ImageSpec
from nightloop.workers.protocol import channel, conversation
from nightloop.workers.remains import owner
from nightloop.workers.sandboxes import SANDBOXES, diagnose, docker_api
from nightloop.workers.sandboxes.docker import OWNER_LABEL
from tests.support import ROOT
from tests.workers.cells import Marker, cell, eventually, last_answer, require, run
from tests.workers.docker_proxy import DockerProxy

HOST = """
import sys
from nightloop.workers.local import open_pool
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.pool import ImageSpec
from tests.workers.cells import run
pool = open_pool(ImageSpec(), sandbox=sys.argv[1], on_note=print)
try:
    run(pool, sys.argv[2], top="".join(sys.argv[3:]))
finally:
    pool.close()
"""


@pytest.fixture
def host_process():
    """Starts a nightloop process, and returns it once its solver is running."""
    started = []

    def start(sandbox, marker):
        require(sandbox)
        body = "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
        body += f"os.fork()\n{marker.code}\ntime.sleep(60)"
        started.append(subprocess.Popen([sys.executable, "-c", HOST, sandbox, body], cwd=ROOT, stderr=-1))
        assert eventually(lambda: marker.running() == 2, seconds=120)
        return started[-1]

    yield start
    for host in started:
        with host:
            host.kill()


@pytest.fixture
def proxy(monkeypatch):
    require("docker")
    with tempfile.TemporaryDirectory() as folder:  # pytest's folders are too long for a socket's name
        proxy = DockerProxy(Path(folder, "socket"))
        monkeypatch.setenv("DOCKER_HOST", proxy.url)
        yield proxy
        proxy.go_away()


def containers_of(mark):
    return docker.from_env().api.containers(all=True, filters={"label": f"{OWNER_LABEL}={mark}"})


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_killing_the_host_ends_its_solver_and_the_next_start_tidies_up(host_process, opened, sandbox):
    ours, theirs = Marker(), Marker()
    living = opened(sandbox).submit([cell(f"{ours.code}\ntime.sleep(60)")])
    host = host_process(sandbox, theirs)
    mark = owner().replace(f".{os.getpid()}", f".{host.pid}")

    def remains():
        return (
            containers_of(mark)
            if sandbox == "docker"
            else list(Path(tempfile.gettempdir()).glob(f"*{mark}-*"))
        )

    assert remains() or sandbox in ("bubblewrap", "apptainer")
    host.kill()
    host.wait()
    assert eventually(lambda: not theirs.running(), seconds=10)
    opened(sandbox)
    assert eventually(lambda: not remains())
    assert eventually(ours.running)
    assert not living.done()


@pytest.mark.slow
def test_a_host_that_was_suspended_does_not_score_the_cell(host_process):
    host = host_process("process", Marker())
    host.send_signal(signal.SIGSTOP)
    time.sleep(channel.MAX_STALL_SECONDS + 0.2)
    host.send_signal(signal.SIGCONT)
    assert b"MachineError: the machine slept or stalled" in host.communicate(timeout=30)[1]


def test_a_daemon_that_goes_away(proxy, opened):
    pool, marker = opened("docker"), Marker()
    job = pool.submit([cell(f"yield 1\n{marker.code}\ntime.sleep(60)")])
    assert eventually(marker.running)
    proxy.go_away()
    with pytest.raises(MachineError, match=r"Docker could not|ended unexpectedly"):
        job.result(timeout=30)
    with pytest.raises(MachineError, match="Docker could not start a container"):
        run(pool, "return 1")
    assert eventually(lambda: not marker.running())
    assert "start Docker" in diagnose("docker")
    with pytest.raises(UsageError, match="start Docker"):
        open_pool(ImageSpec(), sandbox="docker", on_note=print)


@pytest.mark.slow
def test_a_daemon_that_hangs(proxy, opened, monkeypatch):
    monkeypatch.setattr(conversation, "STOP_SECONDS", 0.3)
    pool, marker = opened("docker"), Marker()
    job = pool.submit([cell(f"{marker.code}\ntime.sleep(60)", seconds=2)])
    assert eventually(marker.running)
    proxy.hang()
    with pytest.raises(MachineError, match="did not answer"):
        job.result(timeout=30)
    monkeypatch.setattr(docker_api, "PING_SECONDS", 0.2)
    assert "timed out" in diagnose("docker")
    proxy.go_away()


def test_a_call_that_the_sdk_leaves_unbounded_times_out(proxy):
    api = docker_api.connect(0.2)
    proxy.hang()
    with pytest.raises(MachineError, match="timed out"), docker_api.asking_docker("attach"):
        api.attach_socket("absent")


def test_a_container_killed_from_outside(opened):
    pool, marker = opened("docker"), Marker()
    job = pool.submit([cell(f"{marker.code}\ntime.sleep(60)")])
    assert eventually(marker.running)
    assert eventually(lambda: sum(each["State"] == "running" for each in containers_of(owner())) == 1)
    [running] = [each for each in containers_of(owner()) if each["State"] == "running"]
    docker.from_env().api.kill(running["Id"])
    with pytest.raises(MachineError, match="ended unexpectedly"):
        job.result(timeout=30)


@pytest.mark.slow
def test_a_ready_docker_image_works_until_it_is_deleted(opened):
    opened("docker")
    base = f"nightloop-worker:{Recipe.of(ImageSpec()).name}"
    api, name = docker.from_env().api, f"nightloop-test:{uuid.uuid4().hex}"
    container = api.create_container(base, command=["python3"])
    image = api.commit(container, *name.split(":"))["Id"]
    api.remove_container(container)
    try:
        pool = opened("docker", ImageSpec(image=name))
        assert (pool.environment.image, last_answer(run(pool, "return 1"))) == (image, 1)
        assert eventually(lambda: not api.containers(all=True, filters={"ancestor": image}))
    finally:
        api.remove_image(image, force=True)
    with pytest.raises(MachineError, match=r"(?i)no such image"):
        run(pool, "return 1")
    with pytest.raises(UsageError, match=f"docker pull {name}"):
        opened("docker", ImageSpec(image=name))


def test_a_deleted_bubblewrap_image(opened, tmp_path, monkeypatch):
    opened("bubblewrap")
    (tmp_path / "images").symlink_to(Path(os.environ["NIGHTLOOP_CACHE"], "images"))
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path))
    pool = opened("bubblewrap")
    (tmp_path / "images").unlink()
    with pytest.raises(MachineError, match="was deleted"):
        run(pool, "return 1")


BUILD_IMAGE = """
from nightloop.workers.image.rootfs import ensure_rootfs
from nightloop.workers.image.recipe import Recipe
from nightloop.workers.pool import ImageSpec
ensure_rootfs(Recipe.of(ImageSpec()), print)
"""
FILL_CACHE = "def warm_up(): open(os.environ['LOOP_CACHE'] + '/big', 'wb').write(bytes(2**20))"


@pytest.mark.parametrize(
    "program", [[BUILD_IMAGE], [HOST, "process", "return 1", FILL_CACHE]], ids=["image", "compile cache"]
)
def test_a_full_disk(program, tmp_path, monkeypatch):
    require("bubblewrap")
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path))
    on_a_small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", tmp_path]
    command = [*on_a_small_disk, sys.executable, "-c", *program]
    error = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stderr
    assert "MachineError" in error.splitlines()[-1]
    assert "No space left" in error.splitlines()[-1]
