"""Serve a real small model with llama.cpp, in a job on a real single-node Slurm, and then without Slurm.

    sudo python scripts/trials/serve.py --model FILE.gguf [--server llama-server]    # needs slurm-wlm, munge
    python scripts/trials/serve.py --model FILE.gguf --here                          # only without Slurm

Slurm runs from a temporary folder, as in slurm.py. It and the server listen on loopback alone. The model
will improve nothing: its replies are cut off after a few tokens. Exits 1 if a check fails.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
from slurm import Machine, jobs, start_slurm
from trial_workspace import trial

PROVIDER = """
[providers.local]
kind = "openai-compatible"
model = "small"
family = "local"
max_output_tokens = 12
turns = 1

[providers.local.serve]
command = {command}
key_env = "LLAMA_API_KEY"
"""
SERVER_OPTIONS = "--host {host} --port {port} -c 4096 -t 1 -np 1 -fa off -ctk f32 -ctv f32"
IN_SLURM = '[providers.local.serve.slurm]\ninterface = "lo"\nmemory_mb = 2000\n'


def configure(machine: Machine, server: str, model: Path, more: str) -> None:
    command = json.dumps([server, "-m", str(model), *SERVER_OPTIONS.split()])
    machine.workspace.write("loop.toml", PROVIDER.format(command=command) + more)


def start_run(machine: Machine, run_id: str, iters: int = 1) -> subprocess.Popen[bytes]:
    """A call that is lost in a kill uses up its iteration, so a run that is to be killed needs two."""
    where = ("--workspace", machine.workspace.root, "--problem", "instant", "--run-id", run_id)
    limits = ("--iters", iters, "--postmortem-limit", 0)
    return machine.start(sys.executable, "-m", "nightloop", "run", *where, *limits)


def servers(machine: Machine) -> list[psutil.Process]:
    """The llama.cpp processes that work in the trial's workspace."""
    found = psutil.process_iter(["name", "cwd"])
    root = str(machine.workspace.root)
    return [each for each in found if each.info["name"] == "llama-server" and each.info["cwd"] == root]


def first_call(machine: Machine, run: subprocess.Popen[bytes], run_id: str) -> psutil.Process:
    machine.wait_until(lambda: machine.workspace.events(run_id, "call_started") or run.poll() is not None)
    machine.check(len(servers(machine)) == 1, "one server is running")
    return servers(machine)[0]


def check_answered(machine: Machine, run: subprocess.Popen[bytes], run_id: str) -> None:
    run.wait()
    tokens = [call["output_tokens"] for call in machine.workspace.events(run_id, "call_ended")]
    machine.check(any(tokens), f"the model answered, with {sum(tokens)} tokens")
    machine.check(machine.workspace.events(run_id, "concluded"), "the run concluded")
    machine.check(not servers(machine), "no server is left")


def check_key_is_private(machine: Machine, key: str) -> None:
    shown = machine.ask("scontrol", "show", "job") + machine.ask("ps", "-eww", "-o", "args")
    files = [path for path in machine.workspace.root.rglob("*") if path.is_file()] + [machine.folder / "log"]
    stored = any(key.encode() in path.read_bytes() for path in files)
    machine.check(
        key not in shown and not stored, "the key is in no command line, job record or file of ours"
    )


def in_slurm(machine: Machine, server: str, model: Path) -> None:
    start_slurm(machine)
    configure(machine, server, model, f'{IN_SLURM}queue_minutes = 0.05\ndirectives = ["--hold"]')
    start_run(machine, "held").wait()
    [ended] = machine.workspace.events("held", "ended")
    machine.check("queue" in ended["detail"] and not jobs(machine), f"a held job: {ended['detail']}")

    configure(machine, server, model.with_name("missing.gguf"), IN_SLURM)
    start_run(machine, "broken").wait()
    [ended] = machine.workspace.events("broken", "ended")
    machine.check("missing.gguf" in ended["detail"], f"a missing model: {ended['detail']}")

    configure(machine, server, model, IN_SLURM)
    run = start_run(machine, "whole")
    key = first_call(machine, run, "whole").environ()["LLAMA_API_KEY"]
    check_key_is_private(machine, key)
    check_answered(machine, run, "whole")
    machine.check(not jobs(machine), "no job is left")

    run = start_run(machine, "cancelled")
    first_call(machine, run, "cancelled")
    machine.ask("scancel", *jobs(machine))
    check_answered(machine, run, "cancelled")
    failed = machine.workspace.events("cancelled", "call_ended")[0]["failure"]
    machine.check(failed in ("server", "unreachable"), "that was after its first job had been cancelled")

    run = start_run(machine, "killed", 2)
    left = first_call(machine, run, "killed")
    machine.check(left.environ()["LLAMA_API_KEY"] != key, "the next run's server has another key")
    run.kill()
    run.wait()
    machine.check(len(jobs(machine)) == 1 and left.is_running(), "kill -9 leaves the job running")
    run = start_run(machine, "killed", 2)
    machine.wait_until(lambda: machine.workspace.events("killed", "resumed") or run.poll() is not None)
    machine.check(not left.is_running(), "the resumed run has ended that server")
    check_answered(machine, run, "killed")
    machine.check(not jobs(machine), "no job is left")


def here(machine: Machine, server: str, model: Path) -> None:
    configure(machine, server, model, "")
    run = start_run(machine, "here", 2)
    first_call(machine, run, "here")
    run.kill()
    run.wait()
    machine.wait_until(lambda: not servers(machine), 60)
    print("ok: a server on this machine ends with the run that is killed")
    check_answered(machine, start_run(machine, "here", 2), "here")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--here", action="store_true")
    arguments = parser.parse_args()
    if not arguments.here and os.geteuid():
        parser.error("Slurm's daemons need root")
    with trial() as workspace, trial() as daemons, contextlib.ExitStack() as stack:
        machine = Machine(workspace, daemons.root, stack)
        workspace.add_instant_problem()
        workspace.write("problems/instant/brief.md", "Return a number. The closer it is to 0, the better.")
        for scenario in (here,) if arguments.here else (in_slurm, here):
            scenario(machine, arguments.server, arguments.model.absolute())


if __name__ == "__main__":
    main()
