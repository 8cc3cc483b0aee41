"""A repository with an open pull request, scripted providers and a stand-in for gh."""

import json
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import orjson

from nightloop.workers.pool import Answer, Failure, Outcome
from tests.pools import InlinePool

CONTRACT = """
seconds = 20
[repository]
path = "../../project"
editable = ["src"]
test = "sh test.sh"
accumulate = false
[benchmarks.cost]
command = "sh bench.sh"
metric = "cost"
direction = "min"
seed_variable = "SEED"
relative_floor = 0.1
"""
FILES = {
    "src/cost": "100\n",
    "src/extra": "0\n",
    "test.sh": 'read cost < src/cost\ntest "$cost" -gt 0\n',
    "bench.sh": 'read cost < src/cost\nread extra < src/extra\necho "{\\"cost\\": $((cost + extra))}"\n',
}


class CostPool(InlinePool):
    """Gives what the repository's test and benchmark would, without starting a shell for each cell."""

    def _run(self, cell):
        cost, extra = (int(cell.solver.files[f"tree/src/{name}"].split()[0]) for name in ("cost", "extra"))
        answer = Answer(0.01, orjson.dumps({"seed": cell.seed, "output": json.dumps({"cost": cost + extra})}))
        if cost <= 0:
            failure = Failure("warm_up", "the test command exited with status 1")
            return Outcome((), 0, failure, 0.01, 0.02, "", "inline", "inline")
        return Outcome((answer,), 1, None, 0.01, 0.02, "", "inline", "inline")


def answer(cost, note="", path="src/cost"):
    return f"IDEA: [kind: answer] Make it {cost}.\nFILE: {path}\n```\n{cost}\n{note}\n```\n"


class GitHub:
    """What the stand-in for gh knows."""

    def __init__(self, folder):
        self.path = folder / "github.json"
        self.path.write_text(json.dumps({"pulls": [], "calls": [], "trouble": {}}), encoding="utf-8")
        command = [sys.executable, "-S", str(Path(__file__).with_name("stand_in_gh.py")), str(self.path)]
        (folder / "gh").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8")
        (folder / "gh").chmod(0o755)

    def read(self):
        return json.loads(self.path.read_bytes())

    @contextmanager
    def edited(self):
        github = self.read()
        yield github
        self.path.write_text(json.dumps(github), encoding="utf-8")

    def say(self, body, who="ada", association="COLLABORATOR", where="comments", pull=-1, **more):
        with self.edited() as github:
            comments = github["pulls"][pull][where]
            keys = ("user", "author_association") if where == "inline" else ("author", "authorAssociation")
            author = dict(zip(keys, (who and {"login": who}, association), strict=True))
            comments.append({"id": f"{where}-{len(comments)}", "body": body, **author, **more})

    def set_state(self, state):
        with self.edited() as github:
            github["pulls"][-1]["state"] = state

    def cause(self, command, trouble):
        with self.edited() as github:
            github["trouble"][command] = trouble

    def replies(self, pull=-1):
        return [each["body"] for each in self.read()["pulls"][pull]["comments"] if "viewerDidAuthor" in each]


class Reviewed:
    """A toy workspace whose problem `repo` has a published pull request, which lowers the cost to 10."""

    def __init__(self, toy, git, remote, github, *, accumulate=False, **environment):
        self.toy, self.git, self.remote, self.github = toy, git, remote, github
        self.project, self._environment = toy.root / "project", environment
        toy.write("problems/repo/problem.toml", CONTRACT.replace("false", str(accumulate).lower()))
        for path, text in FILES.items():
            toy.write(f"project/{path}", text)
        for command in ("init -b trunk", "add .", "commit -m Start", f"remote add origin {remote}"):
            git(self.project, *command.split())
        git(self.project, "push", "origin", "trunk")
        toy.configure('model_chain = ["author", "reviewer"]\niters = 1\npostmortem_limit = 0')
        toy.add_provider("author")
        toy.add_provider("reviewer")
        self.opening = self.night(answer(10))
        self.base, self.branch = git(self.project, "rev-parse", "HEAD"), self.opening["branch"]
        self.url, self.first = self.publish().json["pull_request"], self.head()

    def loop(self, command, *flags):
        return self.toy.loop(command, "--problem", "repo", *flags, **self._environment)

    def will_answer(self, *replies, purpose="generation"):
        for number, reply in enumerate(replies, len(self.prompts(purpose))):
            self.toy.write(f"replies/author/{purpose}/{number:03d}", reply)

    def prompts(self, purpose="generation"):
        return self.toy.prompts("author", purpose)

    def night(self, reply):
        self.will_answer(reply)
        result = self.loop("run").json
        assert result["promoted"], result
        return result

    def revise(self, reply, *flags):
        self.will_answer(reply)
        return self.loop("revise", *flags)

    def publish(self, *flags):
        approved = self.loop("approve", "--yes")
        assert approved.code == 0, approved.stderr
        return self.loop("publish", *flags)

    def head(self):
        return self.git(self.remote, "rev-parse", self.branch)

    def commit_of_someone_else(self):
        commit = self.git(
            self.remote, "commit-tree", "-p", self.branch, "-m", "Mine", f"{self.branch}^{{tree}}"
        )
        self.git(self.remote, "branch", "--force", self.branch, commit)
        return commit
