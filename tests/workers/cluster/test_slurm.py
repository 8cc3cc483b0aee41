"""Slurm's three commands are scripted here, and the job that sbatch gets really runs.

scripts/trials/slurm.py does the same on a real Slurm.
"""

import contextlib
import os
import signal
import sys

import pytest

from nightloop.config.cluster import ClusterSettings
from nightloop.errors import MachineError, UsageError
from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.workers.cluster import open_cluster, slurm
from nightloop.workers.cluster.slurm_commands import JobName, cancel_abandoned_jobs
from nightloop.workers.pool import ImageSpec
from tests.toy import Toy, finish, wait_until
from tests.workers.cells import last_answer, run

RECORD = 'job="$0-$$"; cp "$1" "$job.script"; { pwd; env; stat -c %a "$1"; } > "$job.context"\n'
QUEUE = RECORD + 'echo "Submitted batch job $$"'
RUN = RECORD + 'bash "$job.script" > "$job.log" 2>&1 &\necho $! > "$job.pid"; echo "Submitted batch job $$"'


class ScriptedSlurm:
    def __init__(self, folder):
        self.folder = folder
        self.path = f"{folder}:{os.defpath}"
        self.script("scancel", 'echo "$@" >> "$0.calls"')
        self.script("squeue", "echo 1")

    def script(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
        (self.folder / name).chmod(0o755)

    def read(self, pattern):
        return [path.read_text(encoding="utf-8") for path in sorted(self.folder.glob(pattern))]

    def open(self, size=ONE_CORE, **table):
        settings = ClusterSettings(interface="lo", **table)
        options = {"address": None, "sandbox": "process", "workers": None, "on_note": print}
        return open_cluster(ImageSpec(size=size), settings, notes=self.folder / "notes", **options)


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    made = ScriptedSlurm(tmp_path / "bin")
    monkeypatch.setenv("PATH", made.path)
    monkeypatch.setenv("HOME", str(tmp_path))
    yield made
    for pid in made.read("*.pid"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


def name_in(script):
    return script.partition("#SBATCH -J ")[2].split()[0]


@pytest.mark.slow
def test_a_job_gets_no_key_or_folder_of_ours_is_replaced_when_lost_and_cancelled_at_the_end(
    scripted, monkeypatch
):
    scripted.script("sbatch", RUN)
    monkeypatch.setenv("DUMMY_API_KEY", "dummy-secret")
    monkeypatch.chdir(scripted.folder)
    with contextlib.closing(scripted.open(partition="short", directives=("--qos=x",))) as pool:
        assert last_answer(run(pool, "return 1")) == 1
        [script], [context], [pid] = map(scripted.read, ("*.script", "*.context", "*.pid"))
        os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda: len(scripted.read("*.pid")) == 2)
    assert "dummy-secret" not in script + context
    assert (context.split()[0], context.split()[-1]) == ("/", "600")
    for expected in (
        "#SBATCH -p short",
        "#SBATCH --qos=x",
        "--mem=3584M",
        sys.executable,
        "tls://127.0.0.1:",
    ):
        assert expected in script
    assert scripted.read("scancel.calls") == [f"--name={name_in(script)} --user={os.getuid()}\n"]
    assert list((scripted.folder / "notes").iterdir()) == []


def test_slurms_refusal_is_passed_on(scripted):
    scripted.script("sbatch", "echo 'invalid partition specified: nope' >&2; exit 1")
    with pytest.raises(UsageError, match=r"did not take the job.*: invalid partition specified: nope$"):
        scripted.open(partition="nope")


def test_jobs_that_end_before_a_worker_starts_are_not_waited_for(scripted, monkeypatch):
    scripted.script("sbatch", QUEUE)
    scripted.script("squeue", "true")
    monkeypatch.setattr(slurm, "SQUEUE_SECONDS", 0)
    with pytest.raises(MachineError, match="ended before a worker was ready"):
        scripted.open()


@pytest.mark.slow
def test_the_next_start_cancels_a_killed_runs_jobs_and_a_signal_cancels_its_own(scripted, tmp_path):
    scripted.script("sbatch", QUEUE)
    toy = Toy(tmp_path / "workspace")
    toy.configure('[cluster]\ninterface = "lo"')
    JobName(toy.root / ".nightloop").remember()  # a living run's
    JobName(toy.root / ".nightloop", mark="another-machine.1").remember()
    names = []
    for earlier, ending in enumerate((signal.SIGKILL, signal.SIGTERM)):
        process = toy.start("run", "--problem", "toy", "--iters", 0, PATH=scripted.path)
        wait_until(lambda earlier=earlier: len(scripted.read("*.context")) > earlier)
        names += set(map(name_in, scripted.read("*.script"))) - set(names)
        process.send_signal(ending)
        ended = finish(process)
    assert (ended.code, ended.json["status"]) == (1, "interrupted")
    assert scripted.read("scancel.calls")[0].split()[::2] == [f"--name={name}" for name in names]
    assert len(list((toy.root / ".nightloop").glob("slurm-*"))) == 2


def test_a_note_is_kept_while_scancel_fails(scripted):
    scripted.script("scancel", "echo 'controller is down' >&2; exit 1")
    name, notes = JobName(scripted.folder), []
    name.remember()
    [note] = scripted.folder.glob("slurm-*")
    dead = note.rename(note.with_suffix(f".{2**22 + 1}"))  # beyond the largest process id
    cancel_abandoned_jobs(scripted.folder, notes.append)
    assert dead.exists()
    assert "controller is down" in notes[0]
    assert f"scancel --name {name.text}" in notes[0]


@pytest.mark.parametrize(
    ("size", "table", "cores", "threads", "gres"),
    [
        (CellSize(4), {}, 4, 1, []),
        (CellSize(4), {"cores": 10, "gpus": 2}, 8, 2, []),
        (CellSize(2, 1), {"cores": 8}, 8, 4, ["gpu:4"]),
        (CellSize(2, 2), {"cores": 64, "gpus": 4}, 4, 2, ["gpu:4"]),
        (CellSize(1, 1), {"gpus": 2, "directives": ("--gres=gpu:a100:2",)}, 2, 2, ["gpu:a100:2"]),
    ],
)
def test_a_job_asks_for_whole_cells(scripted, size, table, cores, threads, gres):
    scripted.script("sbatch", RECORD + "exit 1")
    with pytest.raises(UsageError, match="Slurm did not take the job"):
        scripted.open(size, **table)
    [script] = scripted.read("*.script")
    assert f"#SBATCH --cpus-per-task={cores}\n" in script
    assert f"--nthreads {threads} " in script
    assert f"--mem={1024 + 2560 * threads}M" in script
    assert [line.partition("=")[2] for line in script.splitlines() if "--gres" in line] == gres


def test_jobs_that_are_too_small_for_a_cell_are_not_submitted(scripted):
    scripted.script("sbatch", QUEUE)
    with pytest.raises(
        UsageError, match=r"needs 4 cores, but \[cluster\] in loop.toml gives each job cores = 2"
    ):
        scripted.open(CellSize(4), cores=2)
    assert scripted.read("*.script") == []
