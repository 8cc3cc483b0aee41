import hashlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from nightloop.files import read_tree
from tests.toy import PROBLEM, solver

APPROVE, PUBLISH = ("approve", "--problem", "toy", "--yes"), ("publish", "--problem", "toy")


def test_a_stranger_can_verify_the_bundle_alone(approved, tmp_path):
    approved.write("best/toy/my-notes.txt", "not for the public")
    bundle = tmp_path / "elsewhere"
    assert approved.loop(*PUBLISH, "--out", bundle).code == 0
    files = read_tree(bundle)
    listed = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert listed == {path: hashlib.sha256(data).hexdigest() for path, data in files.items()}
    assert files["best/toy/solver.py"].decode() == solver(5) and "best/toy/my-notes.txt" not in files
    for words in (
        "+3.97% (the same gain in every pair)",
        "2 concealed targets alone",
        "No record is claimed",
        "problems/toy",
    ):
        assert words in files["README.md"].decode()

    shutil.rmtree(approved.root)
    approved.root = bundle
    (by_hash,) = approved.loop("verify").json["problems"]
    assert (by_hash["faults"], by_hash["champions"], by_hash["solutions"]) == ([], 1, 0)
    shutil.copytree(bundle / "problem", bundle / "problems/toy")
    (in_full,) = approved.loop("verify").json["problems"]
    assert (in_full["faults"], in_full["not_rechecked"]) == ([], []) and in_full["solutions"] >= 24


def test_submissions_are_in_the_fields_format_and_only_those_that_pass_the_release_check(inline_toy):
    toy = inline_toy(challenger=solver(5))
    strict = '    if instance["base"] == 107:\n        raise ValueError("too close to call")\n'
    writer = (
        'SOLUTION_SUFFIX = ".sol"\ndef write_solution(instance, solution, value): return f"Cost {value}"\n'
    )
    toy.write("problems/toy/problem.py", PROBLEM + strict + writer)
    toy.run("--iters", 0)
    toy.loop(*APPROVE)
    files = read_tree(Path(toy.loop(*PUBLISH).json["bundle"]))
    assert files["submissions/b.sol"] == b"Cost 106.0" and "submissions/a.sol" not in files
    assert b"for a: it fails the release check: too close to call" in files["README.md"]


def test_publishing_twice_changes_nothing_and_other_files_are_never_overwritten(approved):
    first, second = (approved.loop(*PUBLISH).json["bundle"] for _ in range(2))
    assert [str(path) for path in (approved.root / "bundles").iterdir()] == [first] == [second]
    mine = approved.write("mine/README.md", "mine")
    for out in (mine, mine.parent, approved.folder / "bundle"):
        assert approved.loop(*PUBLISH, "--out", out).code == 2
    assert read_tree(mine.parent) == {"README.md": b"mine"}


@pytest.mark.parametrize(
    ("private", "kind"),
    [
        ("sk-ant-" + "x" * 30, "an Anthropic key"),
        ("a-dummy-value-of-some-length", "a configured key"),
        ("{root}/data", "a local path"),
        ("/home/" + "someone/data", "a local path"),
    ],
)
def test_a_secret_or_a_local_path_in_any_file_stops_it_unquoted(promoted, monkeypatch, private, kind):
    monkeypatch.setenv("DUMMY_API_KEY", "a-dummy-value-of-some-length")
    private = private.format(root=promoted.root)
    (promoted.folder / "README.txt").write_text(f"Notes\nsee {private}\n", encoding="utf-16")
    promoted.loop(*APPROVE)
    refused = promoted.loop(*PUBLISH)
    assert (
        refused.code == 1 and "problem/README.txt" in refused.stderr and f"{kind} on line 2" in refused.stderr
    )
    assert private not in refused.stderr + refused.stdout and not (promoted.root / "bundles").exists()


@pytest.mark.slow
def test_push_commits_exactly_the_bundle_whatever_the_users_git_settings(promoted, remote, git, tmp_path):
    hook = promoted.write("hooks/pre-push", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    ignored = promoted.write("ignored", "*.json\n")
    settings = f"[core]\nautocrlf = true\nhooksPath = {hook.parent}\nexcludesFile = {ignored}\n"
    (tmp_path / "home/.gitconfig").write_text(settings, encoding="utf-8")
    (promoted.folder / 'README "é".txt').write_bytes(b"one\r\ntwo\n")
    git(promoted.root, "init")
    git(promoted.root, "remote", "add", "results", "../remote.git")
    checkout = read_tree(promoted.root / ".git")
    promoted.loop(*APPROVE)
    first = promoted.loop(*PUBLISH, "--push", "results").json
    assert promoted.loop(*PUBLISH, "--push", remote).json["commit"] == first["commit"]
    promoted.run("--iters", 0, "--candidate", promoted.write("mine.py", solver(2)))
    promoted.loop(*APPROVE)
    second = promoted.loop(*PUBLISH, "--push", remote).json

    assert git(remote, "rev-list", "trunk").split() == [second["commit"], first["commit"]]
    git(tmp_path, "clone", remote, "clone")
    for bundle in (Path(first["bundle"]), Path(second["bundle"])):
        assert read_tree(tmp_path / "clone" / bundle.name) == read_tree(bundle)
    assert read_tree(promoted.root / ".git") == checkout


def test_a_failed_push_says_why_and_is_not_recorded_as_published(approved, tmp_path):
    refused = approved.loop(*PUBLISH, "--push", tmp_path / "absent.git")
    assert refused.code == 1 and "absent.git" in refused.stderr
    assert '"published_at": null' in (approved.root / "memory/toy/approval.json").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "key"), [("MY_LOGIN", "dummy-12"), ("OTHER_TOKEN", "dummy-and-longer-1")])
def test_a_key_that_only_the_nights_env_file_holds_is_found(promoted, name, key):
    promoted.configure(
        '[providers.api]\nkind = "openai"\nfamily = "f"\nmodel = "m"\napi_key_env = "MY_LOGIN"'
    )
    promoted.configure('[night]\nenv_file = "keys"')
    keys = promoted.write("keys", f"{name}={key}\n")
    promoted.write("problems/toy/brief.md", f"Sign in with {key}.\n")
    promoted.loop("approve", "--problem", "toy", "--yes")
    refused = promoted.loop("publish", "--problem", "toy")
    assert refused.code == 1 and "problem/brief.md holds a configured key" in refused.stderr
    keys.unlink()  # as in a clone of the workspace
    assert promoted.loop("publish", "--problem", "toy").code == 0


def test_after_the_problem_changed_the_approver_is_warned_and_the_instructions_still_recheck(promoted):
    promoted.write("problems/toy/problem.py", PROBLEM + "# A later version.\n")
    assert "4 solutions would get no submission file" in promoted.loop(*APPROVE).stderr
    promoted.run("--eval-only")
    assert "4 solutions" not in promoted.loop(*APPROVE).stderr
    promoted.root = bundle = Path(promoted.loop(*PUBLISH).json["bundle"])
    assert (bundle / "submissions/a.json").exists()
    (copy,) = re.findall("mkdir problems.*", (bundle / "README.md").read_text(encoding="utf-8"))
    subprocess.run(["sh", "-c", copy], cwd=bundle, check=True)
    (found,) = promoted.loop("verify").json["problems"]
    assert found["faults"] == [] and not [path for path in found["not_rechecked"] if "champions/" in path]
