"""`loop new --repository`."""

import os
import subprocess
import tomllib

import pytest

from nightloop.store.workspace import Workspace
from tests.problem.repository.project import git

PRINTS = 'int main(void) { return puts("{\\"checksum\\": 7}") < f(); }\n'
C = {"src/f.c": "int f(void) { return 0; }\n", "src/f.h": "int f(void);\n", "README.md": "Hello\n"}
C["bench/run.c"] = '#include <stdio.h>\n#include "f.h"\n' + PRINTS
MAKE = C | {"Makefile": "measure: bench/run.c src/f.c\n\t$(CC) -Isrc -o $@ $^\ncheck: measure\n\t./measure\n"}
# The target has the name of a folder, so make takes it to be up to date unless it is told otherwise.
NOT_PHONY = C | {"Makefile": "all:\n\t$(CC) -Isrc -o measure bench/run.c src/f.c\nbench:\n\t./measure\n"}
PYTHON = {
    "sums.py": "SEVEN = 7\n",
    "benchmarks/all.py": 'import json, sums\nprint(json.dumps({"checksum": sums.SEVEN}))\n',
    "tests/test_sums.py": "import unittest, sums\nclass T(unittest.TestCase):\n    def test(self): pass\n",
}


def committed(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for command in (["init", "-qb", "trunk"], ["add", "."], ["commit", "-qm", "Start"]):
        git(folder, *command)
    return folder


@pytest.mark.parametrize(
    ("files", "editable", "has_tests"),
    [
        (C, ["src/f.c", "src/f.h"], False),
        (MAKE, ["src/f.c", "src/f.h"], True),
        (NOT_PHONY, ["src/f.c", "src/f.h"], False),
        (PYTHON, ["sums.py"], True),
    ],
)
def test_the_guessed_commands_work(inline_toy, tmp_path, files, editable, has_tests):
    toy, project = inline_toy(), committed(tmp_path / "my prøject", files)
    written = toy.loop("new", "--repository", project, "--json")
    assert written.json["problem"] == "my-pr-ject" and git(project, "status", "--porcelain") == ""
    problem = Workspace(toy.root).problem("my-pr-ject")
    source, benchmark = problem.source, problem.contract.benchmarks["main"]
    assert (source.accumulate, source.base, source.path.is_absolute()) == (True, "trunk", False)
    assert list(problem.starting_solver.files) == editable and bool(source.test) == has_tests
    assert benchmark.host_timed and benchmark.must_match == ("checksum",)
    script = " && ".join(filter(None, [source.build, source.test, benchmark.command]))
    ran = subprocess.run(
        ["sh", "-c", script], cwd=project, env={"PATH": os.environ["PATH"]}, capture_output=True
    )
    assert ran.returncode == 0 and ran.stdout.endswith(b'{"checksum": 7}\n'), ran.stderr


def test_a_repository_with_no_benchmark_is_said_to_have_none(inline_toy, tmp_path):
    toy = inline_toy()
    written = toy.loop("new", "mine", "--repository", committed(tmp_path / "project", {"lib/a.py": ""}))
    assert "none was found. Before a run" in written.stdout
    contract = tomllib.loads((toy.root / "problems/mine/problem.toml").read_text())
    assert contract["repository"]["editable"] == ["lib"]


def test_a_mistake_is_named_and_nothing_is_written(inline_toy, tmp_path):
    toy, project = inline_toy(), committed(tmp_path / "project", C)
    git(tmp_path, "init", "-q", "empty")
    for arguments, message in (
        (["--repository", tmp_path / "nowhere"], "must name a git repository"),
        (["--repository", project / "src"], "top folder"),
        (["--repository", tmp_path / "empty"], "no commit yet"),
        (["toy", "--repository", project], "already exists"),
        (["--repository", project, "--language", "cpp"], "--language"),
        ([], "Say what to call"),
    ):
        refused = toy.loop("new", *arguments)
        assert refused.code == 2 and message in refused.stderr
    assert [path.name for path in (toy.root / "problems").iterdir()] == ["toy"]
