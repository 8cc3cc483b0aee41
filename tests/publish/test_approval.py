import os
import pty

import pytest

from nightloop.errors import NightloopError
from nightloop.publish.approval import approve
from nightloop.report.publication.proposal import proposal
from nightloop.report.publication.standing import standing
from nightloop.store.workspace import Workspace
from tests.toy import PROBLEM, solver
from tests.toy import proposal as reply

APPROVE, PUBLISH = ("approve", "--problem", "toy"), ("publish", "--problem", "toy")


def state(toy):
    return standing(Workspace(toy.root), "toy")


@pytest.mark.slow
def test_a_result_goes_from_nothing_to_published_only_through_a_person(inline_toy):
    toy = inline_toy(challenger=solver(5))
    assert state(toy) == "nothing"
    assert "nothing has been promoted" in toy.loop(*APPROVE, "--yes").stderr
    toy.run("--iters", 0)
    early = toy.loop(*PUBLISH)
    assert (early.code, state(toy)) == (1, "awaiting") and "loop approve --problem toy" in early.stderr
    unasked = toy.loop(*APPROVE)
    assert (unasked.code, state(toy)) == (2, "awaiting")
    assert "+3.97% (the same gain in every pair)" in unasked.stderr and "[y/N]" not in unasked.stderr
    assert (toy.loop(*APPROVE, "--yes").code, state(toy)) == (0, "approved")
    assert not (toy.root / "bundles").exists()
    assert (toy.loop(*PUBLISH).code, state(toy)) == (0, "published")
    toy.run("--iters", 0, "--candidate", toy.write("mine.py", solver(2)))
    assert state(toy) == "awaiting"


def test_on_a_terminal_only_yes_approves(promoted, monkeypatch):
    keyboard, terminal = pty.openpty()
    with os.fdopen(terminal, encoding="utf-8") as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        for typed, code, after in ((b"\n", 1, "awaiting"), (b"no\n", 1, "awaiting"), (b"y\n", 0, "approved")):
            os.write(keyboard, typed)
            assert (promoted.loop(*APPROVE).code, state(promoted)) == (code, after)
    os.close(keyboard)


def test_a_change_to_any_published_file_voids_the_approval(approved):
    paths = [approved.root / path for path in proposal(Workspace(approved.root), "toy").files]
    paths = [
        path if path.exists() else approved.folder / path.relative_to(approved.root / "problem")
        for path in paths
    ]
    assert {"solver.py", "evidence.json", "a.json", "problem.py"} <= {path.name for path in paths}
    for path in paths:
        original = path.read_bytes()
        path.write_bytes(original + b"\n")
        assert (state(approved), approved.loop(*PUBLISH).code) == ("void", 1), path
        path.write_bytes(original)
    assert state(approved) == "approved" and not (approved.root / "bundles").exists()


def test_what_changed_after_it_was_shown_is_not_approved(promoted):
    workspace = Workspace(promoted.root)
    shown = proposal(workspace, "toy").digest
    promoted.run("--iters", 0, "--candidate", promoted.write("mine.py", solver(2)))
    with pytest.raises(NightloopError, match="changed since it was shown"):
        approve(workspace, "toy", shown)
    assert state(promoted) == "awaiting"


def test_evidence_that_does_not_verify_cannot_be_approved(promoted):
    next(promoted.root.glob("best/toy/champions/0001-*/solutions/*")).write_bytes(b"0")
    refused = promoted.loop(*APPROVE, "--yes")
    assert refused.code == 1 and "does not verify" in refused.stderr


def test_a_champion_with_no_release_check_is_refused_with_the_reason(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.write("problems/toy/problem.py", PROBLEM.partition("def release_check")[0])
    assert toy.run("--iters", 0).json["promoted"]
    refused = toy.loop(*APPROVE, "--yes")
    assert (refused.code, state(toy)) == (1, "nothing") and "no release check" in refused.stderr


@pytest.mark.parametrize("arguments", [(), ("--problem", "toy", "--study", "."), ("toy",)])
def test_it_must_be_clear_what_is_approved(inline_toy, arguments):
    refused = inline_toy().loop("approve", "--yes", *arguments)
    assert refused.code == 2 and "--problem NAME" in refused.stderr


@pytest.mark.slow
def test_the_claim_says_where_the_solver_came_from(inline_toy):
    def claims(toy, *arguments):
        assert toy.run(*arguments).json["promoted"]
        return " ".join(proposal(Workspace(toy.root), "toy").claims())

    toy = inline_toy(challenger=solver(8))
    assert "ships with the problem" in claims(toy, "--iters", 0)
    assert "supplied it as a file" in claims(toy, "--iters", 0, "--candidate", toy.write("my.py", solver(6)))
    toy.add_provider("author", generation=[reply(solver(3))])
    toy.add_provider("critic", generation=[reply(solver(3))])
    assert "A model wrote it" in claims(toy, "--iters", 1, "--model-chain", "author,critic")
    tunable = inline_toy("tunable", start="EXCESS = 10  # tune: 0..10\n" + solver("EXCESS"))
    assert "tuned constants, not a new method" in claims(tunable)
