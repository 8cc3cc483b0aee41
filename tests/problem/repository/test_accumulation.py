"""Nights that build on each other, while the user commits and merges. The workers are scripted."""

import pytest

from nightloop.problem.repository.git import Repository
from nightloop.store.best.champions import Champions
from nightloop.store.workspace import Workspace
from tests.problem.repository.project import COST, START, Project, git

LONG = "100\n" + "".join(f"line {number}\n" for number in range(9))


@pytest.fixture
def project(inline_toy):
    benchmark = COST + 'must_match = ["checksum"]'
    return Project(inline_toy(), "accumulate = true", benchmark, START | {"src/a": LONG})


def files_on(project, branch):
    return [project.git("show", f"{branch}:src/{name}").split("\n")[0] for name in "abc"]


def commits_on(project, branch):
    return project.git("rev-list", "--reverse", f"main..{branch}").split()


def accumulated(project):
    return Workspace(project.toy.root).problem("fast").accumulated


def test_three_nights_stack_their_commits_and_leave_the_checkout_alone(project):
    head = project.git("rev-parse", "HEAD")
    changes = [{"src/b": "50\n"}, {"src/c": "50\n"}, {"src/b": "10\n"}]
    branches = [project.night(each, "--run-id", f"n{n}").json["branch"] for n, each in enumerate(changes)]
    assert commits_on(project, branches[2]) == project.git("rev-parse", *branches).split()
    assert files_on(project, branches[2]) == ["100", "10", "50"]
    assert project.git("diff", "--name-only", branches[0], branches[1]) == "src/c\n"
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, "")
    text = (project.toy.root / "runs/n2/fast/pull_request.md").read_text()
    assert "Base with the earlier changes" in text and "| 200 | 160 |" in text
    assert "| n0 | +16.667% | this one |" in text and "| n1 | +20.000% | this one |" in text
    assert project.toy.loop("verify").code == 0
    # It beats the base, but not what has accumulated.
    assert project.loop("try", project.patch({"src/b": "20\n"}), "--json").json["gain"] < 0

    assert project.toy.loop("rollback", "--problem", "fast", "--to", 1).code == 0
    assert [change.branch for change, _ in accumulated(project).applied] == branches[:1]


def test_a_patch_may_be_against_the_last_confirmed_commit(project):
    first = project.night({"src/b": "50\n"}).json["branch"]
    project.toy.write("next.patch", "--- a/src/b\n+++ b/src/b\n@@ -1 +1 @@\n-50\n+5\n")
    second = project.loop("run", "--iters", 0, "--candidate", project.toy.root / "next.patch").json["branch"]
    assert project.git("rev-parse", f"{second}^") == project.git("rev-parse", first)


def test_changes_follow_the_base_in_a_new_clone_and_after_a_rollback(project):
    project.night({"src/a": LONG.replace("100", "50")})
    project.commit({"src/a": LONG + "the user's line\n"})
    project.folder.rename(project.toy.root / "old")
    git(project.toy.root, "clone", "-q", "--no-local", "--single-branch", "old", "project")
    branch = project.night({"src/b": "50\n"}, "--run-id", "moved").json["branch"]
    assert project.git("show", f"{branch}:src/a") == LONG.replace("100", "50") + "the user's line\n"
    assert len(commits_on(project, branch)) == 2 and project.git("rev-list", f"{branch}..main") == ""
    old_base = project.git("rev-parse", "main^")[:12]
    assert f"| {old_base} |" in (project.toy.root / "runs/moved/fast/pull_request.md").read_text()
    assert project.toy.loop("verify").code == 0
    project.toy.loop("rollback", "--problem", "fast")
    files = accumulated(project).solver.files
    assert files["src/a"].startswith(b"50\n") and files["src/b"] == b"100\n"


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
@pytest.mark.parametrize("afterwards", ["100\n", "33\n"])
def test_a_merge_is_noticed_even_if_the_user_then_reverts_or_edits_it(project, how, afterwards):
    branches = [project.night({"src/b": text}).json["branch"] for text in ("50\n", "20\n")]
    project.git("merge", "-q", how, branches[1])
    project.commit({"README": "Merged\n"})
    project.commit({"src/b": afterwards})
    found = accumulated(project)
    assert [change.branch for change in found.merged] == branches and not found.applied and not found.left_out


def test_a_cherry_pick_of_the_second_change_keeps_the_first(project):
    project.night({"src/b": "50\n"})
    project.git("cherry-pick", project.night({"src/c": "50\n"}).json["branch"])
    third = project.night({"src/a": "1\n"})
    assert "Already merged" in third.stdout + third.stderr
    assert files_on(project, third.json["branch"]) == ["1", "50", "50"]
    assert len(commits_on(project, third.json["branch"])) == 2


@pytest.mark.parametrize(
    ("users", "reason"),
    [
        ({"src/b": "90\n"}, "it conflicts with the present src/b"),
        ({"README": "needs room\n"}, "it now fails on main (the build command exited"),
    ],
)
def test_a_change_that_no_longer_applies_is_named_and_the_others_stay(project, users, reason):
    first = project.night({"src/b": "50\nneeds room\n"}).json["branch"]
    project.night({"src/c": "50\n"})
    project.commit(users)
    night = project.night({"src/a": "1\n"})
    (warning,) = night.json["attention"]
    assert f"{first} no longer applies, because {reason}" in warning
    assert files_on(project, night.json["branch"]) == ["1", users.get("src/b", "100").strip(), "50"]
    assert not accumulated(project).left_out


def test_a_crash_before_the_branch_is_made_resumes_to_the_same_commit(project, monkeypatch):
    def full_disk(*arguments):
        raise OSError("No space left on device")

    first = project.night({"src/b": "50\n"}).json["branch"]
    with monkeypatch.context() as patched:
        patched.setattr(Repository, "create_branch", full_disk)
        assert project.night({"src/c": "50\n"}, "--run-id", "cut").code != 0
    branch = project.night({"src/c": "50\n"}, "--run-id", "cut").json["branch"]
    kept = (Champions(Workspace(project.toy.root), "fast").current().folder / "pull_request.json").read_text()
    below, top = commits_on(project, branch)
    assert top in kept and below == project.git("rev-parse", first).strip()


def test_a_run_that_a_rollback_overtakes_does_not_bring_the_change_back(project, monkeypatch):
    project.night({"src/b": "50\n"})
    champions, promote = Champions(Workspace(project.toy.root), "fast"), Champions.promote

    def roll_back_first(*arguments, **options):
        champions.roll_back(None)
        return promote(*arguments, **options)

    monkeypatch.setattr(Champions, "promote", roll_back_first)
    assert project.night({"src/c": "50\n"}).json["branch"] is None
    assert not accumulated(project).applied


def test_without_accumulate_each_night_starts_from_the_base(inline_toy):
    project = Project(inline_toy())
    project.night({"src/b": "50\n"})
    assert files_on(project, project.night({"src/c": "50\n"}).json["branch"]) == ["100", "100", "50"]


def test_a_challenger_that_has_won_and_been_merged_does_not_stop_later_nights(project):
    project.toy.write("problems/fast/challengers/b.patch", project.patch({"src/b": "50\n"}).read_text())
    project.git("merge", "-q", project.loop("run", "--iters", 0).json["branch"])
    assert project.night({"src/c": "50\n"}).statuses == ["promoted"]
