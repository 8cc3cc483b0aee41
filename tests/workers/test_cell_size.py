"""Cells of several cores, which really run, and cells with GPUs, whose driver is scripted."""

import os
import shutil
import subprocess
import threading
import uuid
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import pairwise

import pytest

from nightloop.errors import MachineError, UsageError
from nightloop.problem.cell_size import CellSize
from nightloop.workers.cores import LOCKS, claim_cores, usable_cores
from nightloop.workers.gpus import driver
from nightloop.workers.gpus.claiming import claim_gpus
from nightloop.workers.gpus.finding import gpus_for
from nightloop.workers.pool import ImageSpec
from nightloop.workers.room import Place, room_for
from nightloop.workers.sandboxes import SANDBOXES, apptainer, docker
from tests.support import unavailable
from tests.workers.cells import cell, eventually, last_answer, require, run

BIG, SMALL = "NVIDIA H100 PCIe", "NVIDIA T400"
ENTRY = """<gpu id="00000000:0{minor}:00.0"><product_name>{name}</product_name>
<mig_mode><current_mig>{mig}</current_mig></mig_mode><uuid>{uuid}</uuid><minor_number>{minor}</minor_number>
<fb_memory_usage><total>81559 MiB</total></fb_memory_usage></gpu>"""
# It counts the device files that the sandbox lets it see, and needs memfd_create as the real one does.
LIBCUDA = """
#define _GNU_SOURCE
#include <glob.h>
#include <sys/mman.h>
int cuInit(int flags) { return memfd_create("cuda", 0) < 0 ? 304 : 0; }
int cuDeviceGetCount(int *count) { glob_t g = {0}; glob("/dev/nvidia[0-9]*", 0, 0, &g); *count = g.gl_pathc; return 0; }
"""  # noqa: E501


class ScriptedDriver:
    def __init__(self, folder):
        self.folder = folder
        self.uuids = [f"GPU-{uuid.uuid4()}" for _ in range(4)]

    def script(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
        (self.folder / name).chmod(0o755)

    def install(self, *names, mig="Disabled"):
        """The device files are numbered backwards, so that an index cannot pass for one."""
        entries = "".join(
            ENTRY.format(name=name, uuid=self.uuids[index], minor=7 - index, mig=mig)
            for index, name in enumerate(names)
        )
        head = '<?xml version="1.0" ?><!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">'
        report = f"{head}<nvidia_smi_log>{entries}</nvidia_smi_log>"
        self.script("nvidia-smi", f"[ \"$*\" = '-q -x' ] && echo '{report}'")

    def install_files(self):
        if not shutil.which("gcc"):
            unavailable("gcc is not installed")
        library = self.folder / "libcuda.so.550"
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=LIBCUDA.encode(), check=True
        )
        self.script(
            "ldconfig",
            f"echo '\tlibcuda.so.1 (libc6) => /32'; echo '\tlibcuda.so.1 (libc6,x86-64) => {library}'",
        )
        for name in ("nvidia7", "nvidia6", "nvidiactl", "nvidia-uvm"):
            (self.folder / name).write_text(name, encoding="utf-8")


@pytest.fixture
def nvidia(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(driver, "DEVICES", tmp_path)
    driver.libraries.cache_clear()
    made = ScriptedDriver(tmp_path)
    yield made
    for name in made.uuids:
        (LOCKS / name).unlink(missing_ok=True)


@pytest.mark.skipif(len(usable_cores()) < 2, reason="it needs two cores")
@pytest.mark.parametrize(
    "sandbox",
    [pytest.param(name, marks=[pytest.mark.slow] if name == "docker" else []) for name in SANDBOXES],
)
def test_a_cell_gets_its_cores_and_the_work_on_all_of_them_is_counted(opened, sandbox):
    pool = opened(sandbox, ImageSpec(size=CellSize(2)))
    body = """
    child = os.fork()
    while time.process_time() < 0.3: pass
    time.sleep(0.3)
    if not child: os._exit(0)
    os.wait()
    names = ["LOOP_CORES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"]
    names += ["RAYON_NUM_THREADS"]
    return [len(os.sched_getaffinity(0)), os.environ["CUDA_VISIBLE_DEVICES"], *map(os.environ.get, names)]
    """
    outcome = run(pool, body)
    assert last_answer(outcome) == [2, "", *"22222"]
    assert outcome.processor.ran > 0.5
    assert pool.capacity() == len(usable_cores()) // 2


def test_cells_take_free_cores_first_and_never_one_core_twice(tmp_path):
    with claim_cores(range(5), 2, tmp_path) as first, claim_cores(range(5), 2, tmp_path) as second:
        assert (first, second) == ((0, 1), (2, 3))
        with claim_cores(range(5), 5, tmp_path) as whole:
            assert whole == (0, 1, 2, 3, 4)


def test_the_workers_follow_from_whatever_runs_out_first(nvidia, monkeypatch):
    nvidia.install(BIG, BIG, BIG)
    assert [room_for(CellSize(*size), range(8)).cells for size in ((3, 0), (1, 1), (4, 1), (1, 2))] == [
        2,
        3,
        2,
        1,
    ]
    with pytest.raises(UsageError, match=r"8 cores and 3 GPUs available.*use --workers 3 or fewer"):
        room_for(CellSize(1, 1), range(8)).workers(4)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "3")
    with pytest.raises(UsageError, match="needs 4 cores, but nightloop may use only 3 cores here"):
        room_for(CellSize(4), range(8))


@pytest.mark.parametrize(
    ("visible", "indexes"), [("2, 0", [2, 0]), ("0,2,-1,1", [0, 2]), ("{1:.12},{0}", [1, 0]), ("1,1", [1])]
)
def test_only_visible_gpus_are_used(nvidia, monkeypatch, visible, indexes):
    nvidia.install(BIG, BIG, BIG)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible.format(*nvidia.uuids))
    assert [gpu.uuid for gpu in gpus_for(1)] == [nvidia.uuids[index] for index in indexes]


def test_only_gpus_of_the_most_common_kind_are_used(nvidia):
    nvidia.install(SMALL, BIG, BIG)
    notes = []
    assert [gpu.uuid for gpu in gpus_for(1, notes.append)] == nvidia.uuids[1:3]
    assert BIG in notes[0]
    with pytest.raises(UsageError, match="needs 3 GPUs, but this machine has 2 GPUs of one kind"):
        gpus_for(3)


@pytest.mark.parametrize(
    ("variables", "script", "cause"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, None, "CUDA_VISIBLE_DEVICES= leaves no GPUs"),
        ({"SLURM_JOB_ID": "7"}, None, "this Slurm job was given no GPUs"),
        ({}, None, "no GPUs that MIG has not split"),
        ({"PATH": "/nowhere"}, None, "nvidia-smi is not on the PATH"),
        ({}, "echo No devices were found; exit 6", r"nvidia-smi failed \(No devices were found\)"),
        ({}, "echo '<cut'", "nvidia-smi gave no usable report"),
    ],
)
def test_having_no_gpu_names_its_cause(nvidia, monkeypatch, variables, script, cause):
    nvidia.install(BIG, mig="Enabled")
    if script:
        nvidia.script("nvidia-smi", script)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=cause):
        gpus_for(1)


def test_a_cell_waits_for_a_gpu_and_is_not_overtaken(nvidia, tmp_path):
    nvidia.install(BIG, BIG, BIG)
    gpus, waiting, cancel, order = gpus_for(2), threading.Event(), threading.Event(), []

    def use(name):
        with claim_gpus(gpus, 2, cancel, waiting.set, tmp_path):
            order.append(name)

    with ThreadPoolExecutor() as threads:
        with claim_gpus(gpus, 2, cancel, locks=tmp_path):
            threads.submit(use, "the one that waited")
            assert eventually(waiting.is_set) and order == []
        use("the one that came back")
    assert order == ["the one that waited", "the one that came back"]
    cancel.set()
    with claim_gpus(gpus, 2, cancel, locks=tmp_path), pytest.raises(CancelledError):
        use("the one that was cancelled")


def test_a_pair_stays_on_one_gpu_and_a_lost_gpu_is_not_the_solvers_fault(nvidia, opened):
    nvidia.install(BIG, BIG)
    pool = opened("process", ImageSpec(size=CellSize(1, 1)))
    with claim_gpus(gpus_for(1), 1, threading.Event()):  # as another process would
        pair = pool.submit([cell("return os.environ['CUDA_VISIBLE_DEVICES']")] * 2).result(240)
    assert list(map(last_answer, pair)) == [nvidia.uuids[1]] * 2
    assert pair[0].host_class.endswith(f"with {BIG}, 81559 MiB")
    assert run(pool, "raise OSError").failure.kind == "crash"
    nvidia.install()
    with pytest.raises(MachineError, match="no longer lists"):
        run(pool, "raise OSError")


def test_a_cell_gets_the_drivers_library_and_only_its_own_gpus_file(nvidia, opened):
    nvidia.install(BIG, BIG)
    nvidia.install_files()
    pool = opened("bubblewrap", ImageSpec(size=CellSize(1, 1)))
    body = """
    return sorted(glob.glob("/dev/nvidia*")), os.getenv("CUDA_VISIBLE_DEVICES"), os.path.isdir("/sys/devices")
    """
    with claim_gpus(gpus_for(1), 1, threading.Event()):
        files, visible, has_sys = last_answer(run(pool, body, top="import glob"))
    assert files == ["/dev/nvidia-libraries", "/dev/nvidia-uvm", "/dev/nvidia6", "/dev/nvidiactl"]
    assert (visible, has_sys) == (nvidia.uuids[1], True)
    both = opened("bubblewrap", ImageSpec(size=CellSize(1, 2)))
    assert last_answer(run(both, "return os.environ['CUDA_VISIBLE_DEVICES']")) == ",".join(nvidia.uuids[:2])


def test_apptainer_is_told_to_bind_only_the_cells_own_gpu(nvidia):
    """It binds a device only from the host's real /dev, so this cell cannot be run."""
    nvidia.install(BIG, BIG)
    nvidia.install_files()
    command = apptainer._launcher("apptainer", Place((0,), gpus_for(1)[1:]))
    bound = [after.split(":")[1] for before, after in pairwise(command) if before == "--bind"]
    assert bound == ["/dev/nvidia6", "/dev/nvidiactl", "/dev/nvidia-uvm", "/opt/nvidia/libcuda.so.1"]
    assert f"CUDA_VISIBLE_DEVICES={nvidia.uuids[1]}" in command and "--nv" not in command


def test_a_sandbox_in_which_cuda_does_not_start_is_refused(nvidia, opened):
    nvidia.install(BIG)
    nvidia.install_files()
    (nvidia.folder / "libcuda.so.550").write_bytes(b"damaged")
    with pytest.raises(UsageError, match=r"(?s)a trial cell failed.*libcuda\.so\.1"):
        opened("bubblewrap", ImageSpec(size=CellSize(1, 1)))


@pytest.mark.slow
def test_docker_is_asked_for_the_cells_own_gpus(nvidia):
    """The daemon makes the container, which is not started."""
    require("docker")
    nvidia.install(BIG, BIG, BIG)
    sandbox = docker.prepare(ImageSpec(size=CellSize(1, 2)), print)
    container, _ = sandbox._create(Place(sandbox.room.cores[:1], sandbox.room.gpus[1:]))
    made = sandbox._api.inspect_container(container)
    sandbox._remove_later(container)
    sandbox.close()
    [request] = made["HostConfig"]["DeviceRequests"]
    assert (request["Driver"], request["DeviceIDs"]) == ("nvidia", nvidia.uuids[1:3])
    assert request["Capabilities"] == [["gpu", "compute", "utility"]]
    assert f"CUDA_VISIBLE_DEVICES={','.join(nvidia.uuids[1:3])}" in made["Config"]["Env"]


@pytest.mark.parametrize(
    ("second", "visible", "order", "noted"),
    [
        (BIG, "0", "", True),
        (BIG, "0", "PCI_BUS_ID", False),
        (BIG, "{0}", "", False),
        (SMALL, "0", "", False),
    ],
)
def test_numbers_that_cuda_may_read_otherwise_are_noted(nvidia, monkeypatch, second, visible, order, noted):
    nvidia.install(SMALL, second)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible.format(*nvidia.uuids))
    monkeypatch.setenv("CUDA_DEVICE_ORDER", order)
    notes = []
    assert [gpu.uuid for gpu in gpus_for(1, notes.append)] == nvidia.uuids[:1]
    assert any("nvidia-smi's order" in note and SMALL in note for note in notes) == noted
