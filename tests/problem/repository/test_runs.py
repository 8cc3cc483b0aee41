import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nightloop.engine.results.pull_request import title_of
from nightloop.workers.sandboxes import diagnose
from tests.support import ROOT, unavailable
from tests.toy import Toy

CONTRACT = """
seconds = 20
[repository]
path = "../../project"
editable = ["*.txt"]
test = "test $(cat speed.txt) -lt 100"
[benchmarks.speed]
command = "sh bench.sh"
metric = "speed"
direction = "max"
seed_variable = "SEED"
absolute_floor = 2
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout


@pytest.mark.slow
def test_the_example_refuses_two_changes_and_confirms_a_branch(tmp_path):
    if diagnose("bubblewrap") and diagnose("docker"):
        unavailable("neither bubblewrap nor Docker works here")
    cache = os.environ.get("NIGHTLOOP_CACHE", str(Path.home() / ".cache/nightloop"))
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "HOME": str(tmp_path),
        "NIGHTLOOP_CACHE": cache,
    }
    played = subprocess.run(
        [ROOT / "examples/repository/run", tmp_path / "play"], env=environment, capture_output=True, text=True
    )
    assert played.returncode == 0, played.stderr
    result = next(json.loads(line) for line in played.stdout.splitlines() if line.startswith('{"run_id'))
    assert [one["status"] for one in result["candidates"]] == ["invalid", "gate_failed", "promoted"]
    assert "out_of_scope" in result["candidates"][0]["reason"] and result["candidates"][0]["cells"] == 0
    assert "sibling ids regresses" in result["candidates"][1]["reason"]
    assert (
        git(tmp_path / "play/hashtable", "diff", "--name-only", f"main..{result['branch']}") == "src/hash.c\n"
    )
    text = (tmp_path / "play/runs/example/hashtable/pull_request.md").read_text()
    for part in (
        "## Hypothesis",
        "## Experiments",
        "| ids | sibling | probes, lower is better |",
        "## Review",
        "the benchmark's own word",
    ):
        assert part in text


def test_a_title_ends_at_a_word_and_mentions_nobody():
    idea = "Fixes #12 for @someone by cutting the constant, which every call pays, by a fifth or so."
    assert title_of(idea) == "Fixes 12 for someone by cutting the constant, which every call pays..."
    assert title_of("Cut it.") == "Cut it"


@pytest.mark.slow
def test_patches_meet_the_tests_and_the_floor_and_the_users_work_is_never_touched(tmp_path):
    toy, project = Toy(tmp_path), tmp_path / "project"
    toy.write("problems/fast/problem.toml", CONTRACT)
    toy.write("project/bench.sh", 'echo "{\\"speed\\": $(cat speed.txt)}"\n')
    toy.write("project/speed.txt", "10\n")
    for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        git(project, *command)
    for name, file, text in (
        ("broken", "speed.txt", "500\n"),
        ("slight", "speed.txt", "11\n"),
        ("enough", "speed.txt", "12\n"),
        ("cheat", "bench.sh", "echo\n"),
    ):
        toy.write(f"project/{file}", text)
        toy.write(f"{name}.patch", git(project, "diff"))
        git(project, "checkout", "--", ".")
    toy.write("project/speed.txt", "77\n")
    git(project, "add", ".")
    toy.write("project/untracked.txt", "mine")
    before = (git(project, "status", "--porcelain=v2", "--branch"), (project / ".git/index").read_bytes())

    def race(*names):
        files = [word for name in names for word in ("--candidate", f"{name}.patch")]
        return toy.loop("run", "--problem", "fast", "--iters", 0, *files)

    refused = race("broken", "slight", "cheat")
    assert refused.statuses == ["failed", "gate_failed", "invalid"]
    assert "the test command exited" in refused.stdout and "solver.py" not in refused.stdout
    branch = race("enough").json["branch"]
    assert (project / ".git/index").read_bytes() == before[1]
    assert git(project, "status", "--porcelain=v2", "--branch") == before[0]
    assert git(project, "rev-list", "--count", f"main..{branch}") == "1\n"
    assert git(project, "show", f"{branch}:speed.txt") == "12\n"
    assert toy.loop("verify").code == 0

    toy.write("problems/fast/challengers/again.patch", (tmp_path / "enough.patch").read_text())
    assert race().statuses == ["duplicate"]


def test_the_prompt_names_the_benchmark_to_improve(repository, tmp_path):
    folder = repository(["bench.sh", "speed.txt"], editable=["*.txt"]).folder
    with (folder / "problem.toml").open("a") as contract:
        contract.write(CONTRACT[CONTRACT.index("[benchmarks") :].replace("speed", "reach"))
    toy = Toy(tmp_path)
    toy.add_provider("one")
    plan = toy.loop("run", "--problem", "fast", "--targets", "reach", "--dry-run")
    assert "To improve: reach." in plan.json["prompt"]
