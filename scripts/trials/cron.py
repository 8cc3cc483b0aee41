"""A night under the real cron: two research slots and an eval-only one, killed midway and started again.

It adds one line to your crontab and takes it out again, and starts a cron daemon if none runs, which
needs root. The proposals are scripted: no model is called. It takes two to three minutes.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from nightloop.night.record import NightSummary, last_night
from nightloop.night.telling.activity import survey
from nightloop.store.workspace import Workspace

BUDGET_USD = 0.2
MINUTES = 4

MANIFEST = """\
direction = "min"
seconds = 1
[targets]
development = ["a", "b"]
confirmation = ["concealed-one", "concealed-two"]
"""
PROBLEM = """\
def load(target):
    return {"base": 100 + len(target)}

def evaluate(instance, solution):
    if not solution >= 0:
        raise ValueError("the excess cannot be negative")
    return instance["base"] + solution
"""
SOLVER = "def solve(instance, seconds, seed):\n    return {excess}\n"
PROVIDER = f"""\
import os, sys, time
sys.stdin.read()
time.sleep(2)
if os.environ["LOOP_PURPOSE"] == "generation":
    source = {SOLVER!r}.format(excess=5 - time.time() % 1)
    print(f"IDEA: [kind: scripted] Lower the excess.\\n```python\\n{{source}}```")
else:
    print("A scripted reply.\\nVERDICT: pass")
"""
CONFIG = """\
sandbox = "{sandbox}"
iters = 2
[providers.scripted]
kind = "command"
family = "scripted"
command = {command}
price = {{ call = 0.01 }}
[night]
start = "{start:%H:%M}"
deadline = "{deadline:%H:%M}"
budget = {budget}
notify = "tee notified.json"
[[night.slots]]
problem = "first"
minutes = 1.5
[[night.slots]]
problem = "second"
minutes = 1.5
[[night.slots]]
problem = "first"
eval_only = true
minutes = 0.5
"""


def write_workspace(root: Path, sandbox: str) -> datetime:
    """Returns the start: the first whole minute that leaves time to install the line."""
    start = (datetime.now() + timedelta(seconds=70)).replace(second=0, microsecond=0)
    command = json.dumps([sys.executable, str(root / "provider.py")])
    deadline = start + timedelta(minutes=MINUTES)
    config = CONFIG.format(
        sandbox=sandbox, command=command, start=start, deadline=deadline, budget=BUDGET_USD
    )
    files = {"loop.toml": config, "provider.py": PROVIDER}
    problem = {"problem.toml": MANIFEST, "problem.py": PROBLEM, "solver.py": SOLVER.format(excess=10)}
    files |= {
        f"problems/{name}/{file}": text for name in ("first", "second") for file, text in problem.items()
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return start


def loop(root: Path, *arguments: str) -> int:
    """Run the real command in a scrubbed environment, and show what it says."""
    print(f"$ loop {' '.join(arguments)}", flush=True)
    kept = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST") if name in os.environ}
    cache = os.environ.get("NIGHTLOOP_CACHE") or str(Path.home() / ".cache" / "nightloop")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "nightloop", *arguments],
        cwd=root,
        env={**kept, "HOME": str(root.parent), "NIGHTLOOP_CACHE": cache},
        capture_output=True,
        encoding="utf-8",
    )
    print(*(done.stdout.splitlines()[:-1] or done.stderr.splitlines()), sep="\n", flush=True)
    return done.returncode


def crontab() -> bytes | None:
    done = subprocess.run(["crontab", "-l"], capture_output=True)
    return None if done.returncode else done.stdout


@contextmanager
def cron_daemon() -> Iterator[None]:
    if subprocess.run(["pgrep", "-x", "cron|crond"], capture_output=True).returncode == 0:
        yield
        return
    with subprocess.Popen([shutil.which("cron") or "/usr/sbin/cron", "-f"], env={}) as daemon:
        try:
            yield
        finally:
            daemon.terminate()


@contextmanager
def scheduled(root: Path) -> Iterator[None]:
    before = crontab()
    try:
        if loop(root, "schedule", "--install"):
            sys.exit("The line could not be installed.")
        yield
    finally:
        loop(root, "stop")
        loop(root, "schedule", "--remove")
        if before is None and crontab() == b"":
            subprocess.run(["crontab", "-r"], check=True)


def wait_for(condition: Callable[[], object], until: datetime, root: Path) -> None:
    while not condition():
        if datetime.now() > until:
            log = root / "runs" / "night.log"
            sys.exit(log.read_text(encoding="utf-8") if log.exists() else "cron never started the night.")
        time.sleep(0.2)


def kill_midway(workspace: Workspace, deadline: datetime) -> tuple[int, NightSummary]:
    """Kill it in its second slot. Returns the exit status of a second night, and the night as it was left."""

    def in_second_slot() -> bool:
        return any(run.problem == "second" and run.cells for run in survey(workspace).runs)

    wait_for(lambda: survey(workspace).runs, deadline, workspace.root)
    loop(workspace.root, "status")
    second_night = loop(workspace.root, "night")
    wait_for(in_second_slot, deadline, workspace.root)
    process = int(re.findall(r"process (\d+)", survey(workspace).nights[0].holder)[0])
    print(f"$ kill -9 {process}")
    os.kill(process, signal.SIGKILL)
    wait_for(lambda: not survey(workspace).at_work, deadline, workspace.root)
    loop(workspace.root, "status")
    killed = last_night(workspace)
    assert killed
    return second_night, killed


def trial(root: Path, sandbox: str) -> dict[str, bool]:
    start, workspace, table = write_workspace(root, sandbox), Workspace(root), crontab()
    deadline = start + timedelta(minutes=MINUTES)
    with scheduled(root), cron_daemon():
        second_night, killed = kill_midway(workspace, deadline)
        exit_status, ended = loop(root, "night"), datetime.now()
    night, told = last_night(workspace), root / "notified.json"
    assert night
    left = [slot.status for slot in killed.slots]
    spend = f"it spent ${night.spent_usd:.2f} of ${BUDGET_USD:.2f}, ${killed.spent_usd:.2f} before the kill"
    return {
        "cron started it on its minute": 0 <= killed.started_at - start.timestamp() < 60,
        "a second night exited 3": second_night == 3,
        "the kill left it resumable": left == ["completed", "interrupted", "waiting"],
        "the same night then exited 0": (night.id, exit_status) == (killed.id, 0),
        "both research slots promoted": [slot.promoted for slot in night.slots] == [True, True, False],
        f"it ended {(deadline - ended).total_seconds():.0f} s before its deadline": ended < deadline,
        spend: 0 < killed.spent_usd <= night.spent_usd <= BUDGET_USD,
        "notify got the summary": told.exists()
        and NightSummary.model_validate_json(told.read_bytes()) == night,
        "the champions verify": loop(root, "verify") == 0,
        "the crontab is as it was": crontab() == table,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox", default="auto")
    sandbox = parser.parse_args().sandbox
    if not shutil.which("crontab"):
        sys.exit("cron is not installed. On Debian: apt-get install cron")
    with tempfile.TemporaryDirectory() as folder:
        checks = trial(Path(folder).resolve() / "a 100% 'odd' name", sandbox)
    for claim, held in checks.items():
        print(f"{'ok    ' if held else 'FAILED'} {claim}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
