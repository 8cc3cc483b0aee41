"""A repository whose benchmark prints what its files say, and a workspace that runs it in this process."""

import json
import subprocess
from concurrent.futures import Future

import orjson

from nightloop.workers.pool import Answer, Failure, Outcome

CONTRACT = """
seconds = 20
[repository]
path = "../../project"
editable = ["src"]
{source}
[benchmarks.main]
command = "main"
{benchmark}
"""
COST = 'metric = "cost"\ndirection = "min"\n'
START = {"src/a": "100\n", "src/b": "100\n", "src/c": "100\n", "src/sum": "seed\n", "README": "Hello\n"}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout


def scripted_cell(cell):
    """Stands in for a worker. The cost is the sum of the numbers in the files, and takes as many ms.

    `src/sum` is an expression for the checksum. The build fails if two files say `needs room`.
    """
    files = {path: data.decode() for path, data in cell.solver.files.items() if path.startswith("tree/")}
    if sum("needs room" in text for text in files.values()) > 1:
        failure = Failure("warm_up", "no room\nthe build command exited with status 1")
        return Outcome((), 0, failure, 0, 0.02, "", "inline", "inline")
    name = orjson.loads(cell.instance.data.partition(b"\n")[0])["values"]["benchmark"]
    cost = sum(int(line) for text in files.values() for line in text.split("\n") if line.isdigit())
    checksum = eval(files["tree/src/sum"], {"seed": cell.seed, "name": name})
    printed = {"cost": cost} | ({} if checksum is None else {"checksum": checksum})
    answer = {"seed": cell.seed, "output": json.dumps(printed), "host_seconds": 0.000001}
    return Outcome((Answer(cost / 1000, orjson.dumps(answer)),), 1, None, 0.01, 0.02, "", "inline", "inline")


class Project:
    def __init__(self, toy, source="", benchmark=COST, files=START):
        self.toy, self.folder = toy, toy.root / "project"
        toy.pool.submit = self._submit
        toy.write("problems/fast/problem.toml", CONTRACT.format(source=source, benchmark=benchmark))
        self.folder.mkdir()
        self.git("init", "-qb", "main")
        self.commit(files)

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def commit(self, files):
        for path, text in files.items():
            self.toy.write(f"project/{path}", text)
        self.git("add", ".")
        self.git("commit", "-qm", "The user's own")

    def patch(self, files):
        for path, text in files.items():
            self.toy.write(f"project/{path}", text)
        self.toy.write("change.patch", self.git("diff"))
        self.git("checkout", "--", ".")
        return self.toy.root / "change.patch"

    def loop(self, command, *arguments):
        return self.toy.loop(command, "--problem", "fast", "--allow-unisolated", *arguments)

    def night(self, files, *arguments):
        return self.loop("run", "--iters", 0, "--candidate", self.patch(files), *arguments)

    def events(self, run_id, kind):
        lines = (self.toy.root / "runs" / run_id / "fast/ledger.jsonl").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["type"] == kind]

    def _submit(self, cells, host_class=None):
        self.toy.pool.cells += cells
        future = Future()
        future.set_result([scripted_cell(cell) for cell in cells])
        return future
