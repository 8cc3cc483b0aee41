import json
import shutil

import pytest

from nightloop.publish.pull_request import Delivery
from nightloop.store.pull_request import PullRequest
from tests.conftest import InlineToy

APPROVE, PUBLISH = ("approve", "--problem", "repo", "--yes"), ("publish", "--problem", "repo")
CONTRACT = """
seconds = 20
[repository]
path = "../../project"
editable = ["cost"]
[benchmarks.cost]
command = "sh bench.sh"
metric = "cost"
direction = "min"
seed_variable = "SEED"
relative_floor = 0.01
"""
PATCH = "--- a/cost\n+++ b/cost\n@@ -1 +1 @@\n-100\n+10\n"
STAND_IN_GH = """#!/bin/sh
if [ -e "$0.refusal" ]; then read -r refusal < "$0.refusal"; echo "$refusal" >&2; exit 1; fi
printf '%s\\0' "$@" > "$0.arguments"
echo https://example.org/pull/1
"""


@pytest.fixture
def gh(tmp_path, monkeypatch):
    """A stand-in for gh, on a PATH that holds no other."""
    for tool in ("git", "sh"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    path = tmp_path / "bin/gh"
    path.write_text(STAND_IN_GH, encoding="utf-8")
    path.chmod(0o755)
    return path


def arguments(gh):
    return gh.with_suffix(".arguments").read_text(encoding="utf-8").split("\0")[:-1]


@pytest.fixture
def toy(tmp_path, capsys, git, remote):
    """A repository with a confirmed branch, measured in the process sandbox."""
    toy = InlineToy(tmp_path / "workspace")
    toy.capsys, toy.project = capsys, toy.root / "project"
    toy.write("problems/repo/problem.toml", CONTRACT)
    toy.write("problems/repo/challengers/cheaper.patch", PATCH)
    toy.write("project/cost", "100\n")
    toy.write("project/bench.sh", 'read cost < cost\necho "{\\"cost\\": $cost}"\n')
    for command in ("init -b trunk", "add .", "commit -m Start", f"remote add origin {remote}"):
        git(toy.project, *command.split())
    assert toy.loop("run", "--problem", "repo", "--iters", 0).json["promoted"]
    toy.request = json.loads(next(toy.root.glob("best/repo/champions/*/pull_request.json")).read_bytes())
    return toy


@pytest.mark.slow
def test_the_pull_request_is_opened_only_for_the_approved_commit(toy, gh, git, remote):
    def refusal(*flags):
        refused = toy.loop(*PUBLISH, *flags)
        assert refused.code and not gh.with_suffix(".arguments").exists()
        return refused.stderr

    branch, commit = toy.request["branch"], toy.request["commit"]
    assert "Nobody has approved" in refusal()
    assert f"push the branch {branch}" in toy.loop(*APPROVE).stderr
    assert "no remote 'other'" in refusal("--remote", "other")
    assert "Push trunk yourself first" in refusal()
    git(toy.project, "push", "origin", "trunk")
    git(toy.project, "branch", "--force", branch, "trunk")
    assert "no longer points at" in refusal()
    git(toy.project, "branch", "--force", branch, commit)
    gh.rename(gh.with_name("away"))
    assert "needs GitHub's gh" in refusal()
    gh.with_name("away").rename(gh)
    assert git(remote, "branch", "--format=%(refname:short)") == "trunk"

    gh.with_suffix(".refusal").write_text("not logged in\n", encoding="utf-8")
    assert "was pushed, but" in refusal("--no-bundle") and not (toy.root / "bundles").exists()
    gh.with_suffix(".refusal").unlink()
    published = toy.loop(*PUBLISH).json
    assert published["pull_request"] == "https://example.org/pull/1"
    assert "the benchmark's own word" in " ".join(published["claims"])
    assert git(remote, "rev-parse", branch) == commit
    text = ["--title", toy.request["title"], "--body", toy.request["body"]]
    assert arguments(gh) == ["pr", "create", "--head", branch, *text, "--base", "trunk"]

    assert "cost is 100" in toy.loop("check", "repo").stdout
    toy.root = published["bundle"]
    assert toy.loop("verify").json["problems"][0]["champions"] == 1


@pytest.mark.slow
def test_an_accumulated_branch_is_pushed_with_its_earlier_commits(toy, gh, git, remote):
    toy.write("problems/repo/problem.toml", CONTRACT.replace("editable", "accumulate = true\neditable"))
    patch = toy.write("next.patch", PATCH.replace("-100\n+10", "-10\n+1"))
    run = toy.loop("run", "--problem", "repo", "--iters", 0, "--candidate", patch, "--allow-unisolated")
    toy.loop(*APPROVE)
    assert "Push trunk yourself first" in toy.loop(*PUBLISH).stderr
    git(toy.project, "push", "origin", "trunk")
    assert toy.loop(*PUBLISH).code == 0
    assert git(remote, "rev-parse", f"{run.json['branch']}^") == toy.request["commit"]
    assert "## Earlier changes on this branch" in "".join(arguments(gh))


def test_a_draft_goes_to_the_named_remote_and_is_not_opened_twice(tmp_path, gh, git, remote):
    project = tmp_path / "project"
    git(tmp_path, "init", project)
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "remote", "add", "origin", tmp_path / "absent.git")
    git(project, "remote", "add", "mirror", remote)
    commit = git(project, "rev-parse", "HEAD")
    request = PullRequest(branch="new", commit=commit, base_branch=None, title="T", body="B", draft=True)
    Delivery(request, project, "mirror").send()
    assert arguments(gh)[-3:] == ["--repo", str(remote), "--draft"]
    said = 'a pull request for branch "new" already exists: https://example.org/pull/7\n'
    gh.with_suffix(".refusal").write_text(said, encoding="utf-8")
    assert Delivery(request, project, "mirror").send() == "https://example.org/pull/7"
