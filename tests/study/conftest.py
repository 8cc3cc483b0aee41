"""A study of the toy problem, with scripted replies."""

import json

import pytest

from tests.literature.conftest import catalogue  # noqa: F401 - a fixture
from tests.study.scripts import NEW, PROSE, direction
from tests.toy import proposal, solver


class ToyStudy:
    def __init__(self, toy, statement, replies):
        self.toy = toy
        self.folder = toy.root / "question"
        toy.write("question/PROBLEM_STATEMENT.md", statement)
        toy.write("question/references/notes.md", "Descent has not been tried.")
        script = {
            "gaps": ["GAP: What counts as success?"],
            "directions": [direction("Descend")],
            "novelty": [NEW],
            "generation": [proposal(solver(5))],
            "paper": [PROSE],
        }
        toy.add_provider("author", **script | replies)

    def run(self, *arguments):
        return self.toy.loop("study", self.folder, "--iters", 1, *arguments)

    def prompts(self, purpose):
        return self.toy.prompts("author", purpose)

    def events(self, kind):
        lines = (self.folder / "record" / "log.jsonl").read_bytes().split(b"\n")[:-1]
        return [event for event in map(json.loads, lines) if event["type"] == kind]

    @property
    def paper(self):
        return (self.folder / "paper" / "paper.md").read_text(encoding="utf-8")


@pytest.fixture
def toy_study(inline_toy):
    def make(statement="# Less excess\n\nProblem: toy\n", toy=None, **replies):
        return ToyStudy(toy or inline_toy(), statement, replies)

    return make
