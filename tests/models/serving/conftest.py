"""A toy workspace with a served provider. The server and Slurm's three commands are stand-ins."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.toy import proposal, solver

STAND_IN = Path(__file__).with_name("stand_in_server.py")
PROVIDER = '[providers.local]\nkind = "openai-compatible"\nmodel = "small"\nfamily = "local"\nturns = 1\n'

# Each job is a file jobs/NAME, which holds its number. That is its process id, or 0 while it is queued.
SLURM = {
    "sbatch": """
for word; do case $word in --job-name=*) name=${word#*=};; --output=*) log=${word#*=};;
  --chdir=*) cd "${word#*=}";; esac; done
[ -e refuse ] && { cat refuse >&2; exit 1; }
echo "$@" > "$HERE/arguments"; cat > "$HERE/script"
if [ -e hold ]; then number=0; else setsid bash "$HERE/script" >> "$log" 2>&1 < /dev/null & number=$!; fi
echo $number | tee "$HERE/jobs/$name"
""",
    "squeue": """
[ -e "$HERE/down" ] && { echo "Unable to contact slurm controller" >&2; exit 1; }
number=$(cat "$HERE/jobs/${1#*=}" 2> /dev/null) || exit 0
if [ $number = 0 ]; then echo "0 PENDING"
elif grep -qs "^State:.[^Z]" /proc/$number/status; then echo "$number RUNNING"; fi
""",
    "scancel": """
number=$(cat "$HERE/jobs/${1#*=}"); echo "$@" >> "$HERE/cancelled"
if [ $number = 0 ]; then rm "$HERE/jobs/${1#*=}"; else kill $number; fi
""",
}


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Served:
    def __init__(self, toy, *quirks, serve='key_env = "STAND_IN_KEY"'):
        self.toy = toy
        command = json.dumps([sys.executable, "-S", str(STAND_IN), "{port}", *quirks])
        toy.configure(f"{PROVIDER}[providers.local.serve]\ncommand = {command}\n{serve}")
        self.reply(f"{proposal(solver(5))}VERDICT: pass")

    def reply(self, *texts):
        """The replies come in this order, and the last one repeats."""
        self.toy.write("replies.json", json.dumps(texts))

    def run(self, *arguments):
        return self.toy.run("--iters", 1, "--run-id", "r", "--json", *arguments)

    def lines(self, name):
        path = self.toy.root / name
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []

    @property
    def settings(self):
        return (self.toy.root / "loop.toml").read_text(encoding="utf-8")

    @property
    def starts(self):
        return self.lines("starts.jsonl")

    @property
    def alive(self):
        return [
            pid for each in self.starts for pid in map(each.get, ("pid", "child", "keeper")) if is_alive(pid)
        ]

    @property
    def folders(self):
        return [path for path in self.toy.root.glob(".nightloop/servers/*") if path.is_dir()]


@pytest.fixture
def served(inline_toy, monkeypatch, tmp_path):
    for name in os.environ.keys() - {"NIGHTLOOP_CACHE", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    made = []

    def make(*quirks, **options):
        made.append(Served(inline_toy("a workspace"), *quirks, **options))
        return made[-1]

    yield make
    for pid in (pid for each in made for pid in each.alive):
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).kill()


@pytest.fixture
def slurm(served, monkeypatch, tmp_path):
    folder = tmp_path / "slurm"
    (folder / "jobs").mkdir(parents=True)
    for name, text in SLURM.items():
        (folder / name).write_text(f"#!/bin/sh\nHERE='{folder}'{text}", encoding="utf-8")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.defpath}")
    monkeypatch.setattr("nightloop.models.serving.job.SHORTEST_PAUSE_SECONDS", 0.1)
    return folder
