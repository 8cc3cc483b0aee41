"""A tiny problem whose solvers answer at once, and ways to run `loop` on it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PROBLEM = """
def load(target):
    if target not in ("a", "b", "hidden-one", "hidden-two", "extra"):
        raise ValueError("it is not in the list")
    return {"base": 100 + len(target) + ord(target[0]) % 7}


def evaluate(instance, solution):
    if isinstance(solution, bool) or not isinstance(solution, (int, float)) or solution < 0:
        raise ValueError("the excess must be a number, at least 0")
    return instance["base"] + solution


def release_check(instance, solution, value):
    evaluate(instance, solution)
"""

MANIFEST = """
direction = "min"
seconds = 5
{extra}
[targets]
development = ["a", "b"]
confirmation = ["hidden-one", "hidden-two"]
"""

# Replies come from replies/<provider>/<purpose>/, in name order; the last one repeats.
SCRIPTED_PROVIDER = """
import os, pathlib, sys, time
root, name = pathlib.Path(sys.argv[1]), sys.argv[2]
purpose = os.environ["LOOP_PURPOSE"]
asked = root / "prompts" / name / purpose
asked.mkdir(parents=True, exist_ok=True)
number = len(list(asked.iterdir()))
(asked / f"{number:03d}-{os.getpid()}").write_bytes(sys.stdin.buffer.read())
replies = sorted((root / "replies" / name / purpose).glob("*"))
default = f"A scripted {purpose}.\\nVERDICT: pass"
reply = replies[min(number, len(replies) - 1)].read_text() if replies else default
if reply.startswith("exit "):
    sys.exit(int(reply[5:]))
if reply.startswith("sleep "):
    time.sleep(float(reply[6:]))
sys.stdout.write(reply)
"""


def solver(excess, marker=""):
    """Lower is better, and the champion starts at 10. `excess` is an expression that may use `seed`."""
    return f"def solve(instance, seconds, seed):\n    return {excess}  {marker}\n"


def proposal(source, idea="Lower the excess.", kind="descent"):
    return f"IDEA: [kind: {kind}] {idea}\n```python\n{source}```\n"


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout.splitlines()[-1])

    @property
    def statuses(self):
        return [candidate["status"] for candidate in self.json["candidates"]]


class Toy:
    """A workspace with the problem `toy`, which runs in the process sandbox unless told otherwise."""

    def __init__(self, root, *, start=None, challenger=None, manifest=""):
        self.root = Path(root)
        self.folder = self.root / "problems" / "toy"
        self.write("problems/toy/problem.toml", MANIFEST.format(extra=manifest))
        self.write("problems/toy/problem.py", PROBLEM)
        self.write("problems/toy/solver.py", start or solver(10))
        self.write("loop.toml", 'sandbox = "process"\nallow_unisolated = true\n')
        if challenger:
            self.write("problems/toy/challengers/better.py", challenger)

    def write(self, relative, text):
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def configure(self, text):
        with (self.root / "loop.toml").open("a", encoding="utf-8") as file:
            file.write(text + "\n")

    def add_provider(self, name, family=None, price="{ call = 0.01 }", **replies):
        """A scripted `command` provider. A reply of "exit N" fails, and one of "sleep N" hangs."""
        script = self.write("provider.py", SCRIPTED_PROVIDER)
        self.script(name, **replies)
        command = json.dumps([sys.executable, "-S", str(script), str(self.root), name])
        table = f'[providers.{name}]\nkind = "command"\nfamily = "{family or name}"\ncommand = {command}'
        self.configure(table + (f"\nprice = {price}" if price else ""))

    def script(self, name, **replies):
        for purpose, texts in replies.items():
            for number, text in enumerate(texts):
                self.write(f"replies/{name}/{purpose}/{number:03d}", text)

    def prompts(self, name, purpose):
        paths = sorted((self.root / "prompts" / name / purpose).glob("*"))
        return [path.read_text(encoding="utf-8") for path in paths]

    def events(self, run_id, kind=None):
        path = self.root / "runs" / run_id / "toy" / "ledger.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [event for event in map(json.loads, lines) if kind in (None, event["type"])]

    def start(self, *arguments, **environment):
        return start_loop(self.root, *arguments, **environment)

    def loop(self, *arguments, **environment):
        return finish(self.start(*arguments, **environment))

    def run(self, *arguments, **environment):
        return self.loop("run", "--problem", "toy", *arguments, **environment)


def start_loop(folder, *arguments, **environment):
    """The real command in a process of its own, with a scrubbed environment and a temporary home."""
    cache = os.environ.get("NIGHTLOOP_CACHE") or str(Path.home() / ".cache" / "nightloop")
    scrubbed = {"PATH": os.defpath, "HOME": str(Path(folder) / "home"), "NIGHTLOOP_CACHE": cache}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "nightloop", *map(str, arguments)],
        cwd=folder,
        env={**scrubbed, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def finish(process, timeout=280):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert "Traceback (most recent call last)" not in stderr, stderr
    return Finished(process.returncode, stdout, stderr)


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result
