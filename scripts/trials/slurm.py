"""Promote on cvrp on a real single-node Slurm, with one worker's job cancelled midway.

    sudo python scripts/trials/slurm.py [--sandbox apptainer]    # needs Debian's slurm-wlm and munge
    python scripts/trials/slurm.py --plain                       # `dask scheduler` instead, and a SIGKILL

Slurm runs from a temporary folder, with its own key and ports, on loopback. A Slurm that the machine
already has is not touched. Needs two cores. Exits 1 if a check fails.
"""

import argparse
import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trial_workspace import Trial, trial

from nightloop.config.cache import cache_folder

RUN_ID = "trial"
DUMMY_KEY = "dummy-key-of-the-trial"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

SLURM_CONF = """
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=trial Nodes=localhost Default=YES State=UP
"""


@dataclass
class Machine:
    """Starts processes with a scrubbed environment, and ends them with the trial."""

    workspace: Trial
    folder: Path
    stack: contextlib.ExitStack

    @property
    def variables(self) -> dict[str, str]:
        return {
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "HOME": str(self.folder),
            "NIGHTLOOP_CACHE": str(cache_folder("images").parent),
            "SLURM_CONF": str(self.folder / "slurm.conf"),
        }

    def start(self, *command: object, **variables: str) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=self.variables | variables,
                stdout=log,
                stderr=log,
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        return process

    def ask(self, *command: str) -> str:
        reply = subprocess.run(
            command, env=self.variables, capture_output=True, encoding="utf-8", check=False
        )
        return reply.stdout

    def start_run(self, *options: str) -> subprocess.Popen[bytes]:
        run = [
            "run",
            "--workspace",
            self.workspace.root,
            "--problem",
            "cvrp",
            "--iters",
            0,
            "--run-id",
            RUN_ID,
        ]
        return self.start(sys.executable, "-m", "nightloop", *run, *options, DUMMY_API_KEY=DUMMY_KEY)

    def wait_until(self, condition: Callable[[], object], seconds: float = 400) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            self.check(time.monotonic() < deadline, "")
            time.sleep(0.1)

    def check(self, holds: object, claim: str) -> None:
        if not holds:
            log = (self.folder / "log").read_text(encoding="utf-8", errors="replace")
            sys.exit(f"{log[-4000:]}\nFAILED: {claim or 'waited in vain'}")
        if claim:
            print(f"ok: {claim}", flush=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def start_slurm(machine: Machine) -> None:
    folder = machine.folder
    configuration = SLURM_CONF.format(folder=folder, ports=[free_port(), free_port()])
    (folder / "slurm.conf").write_text(configuration, encoding="utf-8")
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    machine.start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
    machine.wait_until((folder / "munge.socket").exists, 30)
    for daemon in ("slurmctld", "slurmd"):  # they listen on the address of the host's name
        machine.start("unshare", "--uts", "sh", "-c", f"hostname localhost && exec {daemon} -D")
    machine.wait_until(lambda: "idle" in machine.ask("sinfo", "--noheader"), 30)
    machine.stack.callback(machine.wait_until, lambda: not jobs(machine), 60)
    machine.stack.callback(machine.ask, "scancel", "--partition=trial")


def jobs(machine: Machine, *options: str) -> list[str]:
    return machine.ask("squeue", "--noheader", "--format=%i", *options).split()


def on_slurm(machine: Machine, options: list[str]) -> None:
    start_slurm(machine)
    bystander = machine.ask("sbatch", "--parsable", "--hold", "--wrap=true").split()
    machine.workspace.write("loop.toml", '[cluster]\njobs = 2\ninterface = "lo"\ndirectives = ["--hold"]\n')
    killed = machine.start_run(*options)
    machine.wait_until(lambda: len(jobs(machine)) == 3)
    killed.kill()
    killed.wait()
    left = set(jobs(machine)) - set(bystander)

    machine.workspace.write("loop.toml", '[cluster]\njobs = 2\ninterface = "lo"\n')
    run = machine.start_run(*options)
    machine.wait_until(lambda: len(machine.workspace.events(RUN_ID, "paired")) >= 3 or run.poll() is not None)
    running = jobs(machine, "--states=running")
    machine.check(len(running) == 2, "two jobs are running the confirmation")
    machine.check(left.isdisjoint(jobs(machine)), f"the {len(left)} jobs that kill -9 left were cancelled")
    pids = [machine.ask("scontrol", "listpids", job).splitlines()[1].split()[0] for job in running]
    environments = b"".join(Path(f"/proc/{pid}/environ").read_bytes() for pid in pids).decode()
    private = (DUMMY_KEY, str(machine.workspace.root))
    machine.check(not any(text in environments for text in private), "no key or workspace path is in a job")
    machine.ask("scancel", running[0])
    check_promotion(machine, run)
    machine.wait_until(lambda: len(jobs(machine)) <= 1, 60)
    machine.check(jobs(machine) == bystander, "the run's jobs are gone, and another job was left alone")


def on_plain_dask(machine: Machine, options: list[str]) -> None:
    contact = machine.folder / "scheduler.json"
    scheduler = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", 0]
    machine.start(*scheduler, "--scheduler-file", contact, *LOOPBACK)
    machine.wait_until(lambda: contact.exists() and contact.read_bytes().endswith(b"}"), 60)
    address = json.loads(contact.read_bytes())["address"]
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", 1]
    doomed, _ = machine.start(*worker, *LOOPBACK), machine.start(*worker, *LOOPBACK)
    machine.wait_until(lambda: (machine.folder / "log").read_bytes().count(b"Registered to") == 2, 60)
    run = machine.start_run("--cluster", address, *options)
    machine.wait_until(lambda: len(machine.workspace.events(RUN_ID, "paired")) >= 3 or run.poll() is not None)
    doomed.kill()
    check_promotion(machine, run)


def check_promotion(machine: Machine, run: subprocess.Popen[bytes]) -> None:
    workspace = machine.workspace
    machine.check(run.wait() == 0, "the run completed")
    faults = [event["detail"] for event in workspace.events(RUN_ID, "job_faulted")]
    machine.check(faults, f"the lost worker's job was recorded as a fault: {json.dumps(faults)}")
    pairs = [
        (each["pair"]["champion"], each["pair"]["candidate"]) for each in workspace.events(RUN_ID, "paired")
    ]
    machine.check(not any(cell.get("failure") for pair in pairs for cell in pair), "no cell failed")
    machine.check(all(one["host"] == other["host"] != "" for one, other in pairs), "each pair names one host")
    promoted = (workspace.root / "best/cvrp/confirmation.json").exists()
    machine.check(promoted, f"the bundled challenger was promoted, with {len(pairs)} pairs")
    machine.check(workspace.loop("verify")["ok"], "loop verify passes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--sandbox", default="bubblewrap")
    arguments = parser.parse_args()
    if not arguments.plain and os.geteuid():
        parser.error("Slurm's daemons need root")
    with trial() as workspace, trial() as daemons, contextlib.ExitStack() as stack:
        scenario = on_plain_dask if arguments.plain else on_slurm
        scenario(Machine(workspace, daemons.root, stack), ["--sandbox", arguments.sandbox])


if __name__ == "__main__":
    main()
