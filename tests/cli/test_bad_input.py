"""A user's mistake gets one clear message and exit 2, before anything is written."""

import sys

import pytest

from tests.support import ROOT
from tests.toy import Toy

RUN = ("run", "--problem", "toy")


def assert_refused(toy, arguments, *words):
    before = sorted(toy.root.rglob("*"))
    result = toy.loop(*arguments)
    assert result.code == 2, result
    assert len(result.stderr.splitlines()) == 1
    assert [word for word in words if word not in result.stderr] == []
    assert result.json["ok"] is False
    assert sorted(toy.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("run",), ["--problem"]),
        (("--problem", "cvpr"), ["'cvpr'", "Did you mean 'cvrp'"]),
        ((*RUN, "--targets", "nowhere"), ["'nowhere'"]),
        ((*RUN, "--targets", "extra"), ["no target 'extra'", "a, b"]),  # which load() would accept
        ((*RUN, "--targets", "a,hidden-one"), ["'hidden-one' is concealed"]),
        (("--problem", "cvrp", "--targets", "X-n280-k17"), ["loop data fetch cvrp"]),
        (("--problem", "cvrp", "--targets", "X-n280-k71"), ["Did you mean 'X-n280-k17'"]),
        ((*RUN, "--time", "soon"), ["--time", "soon"]),
        ((*RUN, "--time", "nan"), ["--time", "nan"]),
        ((*RUN, "--time", "0"), ["--time", "greater than 0"]),
        ((*RUN, "--iters", "-1"), ["--iters", "-1"]),
        ((*RUN, "--iters", 10**30), ["--iters", "too large"]),
        ((*RUN, "--ledger", ROOT / "docs"), ["docs", "Is a directory"]),
        ((*RUN, "--ledger", ROOT / "README.md/budget"), ["Cannot write in", "README.md"]),
        ((*RUN, "--alpha", "2"), ["--alpha", "2"]),
        ((*RUN, "--sandbox", "jail"), ["--sandbox", "'jail'"]),
        ((*RUN, "--run-id", "../up"), ["--run-id", "'../up'"]),
        ((*RUN, "--candidate", "missing.py"), ["missing.py", "No such file"]),
        ((*RUN, "--candidate", "/"), ["The folder / holds no solver.py"]),
        ((*RUN, "--provider", "fabel"), ["Did you mean 'fable'"]),
        ((*RUN, "--budgte", "1"), ["--budgte"]),
        (("solve", "--problem", "toy", "a", "--out", "/no/such/folder/x"), ["not a writable folder"]),
        (("score", "--problem", "toy", "a", "missing.json"), ["missing.json"]),
        (("rollback", "--problem", "toy"), ["nothing to roll back"]),
        (("data", "fetch", "toy"), ["no public instances"]),
        (("data", "fetch", "cvrp", "--from", "/no/such/folder"), ["not a folder"]),
    ],
)
def test_a_bad_command_line(inline_toy, arguments, words):
    assert_refused(inline_toy(), arguments, *words)


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("loop.toml", "sandbx = 'auto'", ["loop.toml", "sandbx", "Did you mean 'sandbox'"]),
        ("loop.toml", "min-effect = 0.1", ["Did you mean 'min_effect'"]),
        ("loop.toml", "[providers.x]\nkind = 'openai'\nfamily = 'f'\nmodle = 'm'", ["Did you mean 'model'"]),
        ("loop.toml", "\nbudget = ", ["loop.toml", "line 2"]),
        ("loop.toml", "budget = -1", ["budget", "-1"]),
        ("loop.toml", "budget = true", ["budget", "True"]),
        ("loop.toml", "[problems.toy]\ninstances = 'nowhere'", ["nowhere"]),
        ("problems/toy/problem.toml", "direction = 'min'", ["seconds is missing"]),
        ("problems/toy/problem.py", "def load(:", ["problem.py", "SyntaxError"]),
        ("problems/toy/problem.py", "def load(target): return {}", ["evaluate()"]),
        ("problems/toy/records.csv", "target,value\na,lots", ["records.csv, line 2", "'lots'"]),
    ],
)
def test_a_bad_file(inline_toy, file, text, words):
    toy = inline_toy()
    toy.write(file, text)
    assert_refused(toy, RUN, *words)


def test_a_missing_package_is_named_with_its_install_command(inline_toy, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    toy = inline_toy(manifest='requirements = ["no-such-package"]\nextra = "mip"')
    assert_refused(toy, RUN, "no-such-package", f"{sys.executable} -m pip install 'nightloop[mip]'")


def test_a_budget_file_of_another_kind_is_left_alone(inline_toy):
    toy = inline_toy()
    assert_refused(
        toy, (*RUN, "--ledger", toy.write("old.json", '{"spent": 3}')), "not a nightloop budget file"
    )


def test_no_docker_when_docker_was_asked_for(tmp_path):
    toy = Toy(tmp_path)
    result = toy.run("--sandbox", "docker", DOCKER_HOST=f"unix://{tmp_path}/absent.sock")
    assert result.code == 2 and "docker" in result.stderr.lower()
    assert not (tmp_path / "runs").exists()
