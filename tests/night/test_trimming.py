"""`loop prune` trims memory/, and loses nothing that is still needed."""

import pytest

from nightloop.engine.state.history import History
from nightloop.problem.solver import Solver
from nightloop.store.locks import hold
from nightloop.store.outside import Drafts, Submissions
from nightloop.store.workspace import Workspace
from tests.engine.test_between_nights import leave_undecided
from tests.toy import solver


def prune(toy, *arguments):
    return toy.loop("prune", "--older-than", "0", *arguments).json


def files(text):
    return Solver({"solver.py": text.encode(), "helper.py": b"# shared"})


@pytest.fixture
def toy(inline_toy):
    toy = inline_toy()
    toy.run("--iters", 0, "--candidate", toy.write("mine.py", solver(9.9)), "--min-effect", 0.2)
    toy.history = History(Workspace(toy.root), "toy")
    toy.stray = toy.history.blobs.folder / toy.history.blobs.put(b"no longer a near miss")
    return toy


def test_only_blobs_that_nothing_needs_go(toy):
    needed = set(toy.history.blobs.folder.iterdir()) - {toy.stray}
    journal = toy.history.journal.path.read_bytes()
    assert toy.loop("prune").json["trimmed_files"] == 0
    assert prune(toy, "--dry-run")["trimmed_files"] == 1 and toy.stray.exists()
    assert prune(toy)["trimmed_bytes"] == len(b"no longer a near miss")
    assert needed and set(toy.history.blobs.folder.iterdir()) == needed
    assert toy.history.journal.path.read_bytes() == journal


def test_an_open_confirmation_is_carried_on_after_a_prune(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver("9 + seed % 7 / 10"))
    leave_undecided(toy, monkeypatch)
    prune(toy)
    assert toy.run("--iters", 0, "--run-id", "second").json["promoted"]
    assert toy.events("second", "confirmation_opened")[0]["carried"] and toy.loop("verify").code == 0


def test_a_waiting_submission_and_the_draft_stay(toy):
    home = Workspace(toy.root)
    submissions, drafts = Submissions(home, "toy"), Drafts(home, "toy")
    submissions.add(files("# waiting"), files("# parent"), "An idea.")
    drafts.put(files("# parent"), files("# old draft"))
    drafts.put(files("# parent"), files("# draft"))
    prune(toy)
    assert not drafts.blobs.has_solver(files("# old draft").hash)
    for kept in map(files, ("# waiting", "# parent", "# draft")):
        assert drafts.blobs.solver(kept.hash).files == kept.files


def test_what_a_resumable_run_names_stays(toy):
    toy.loop("pause")
    toy.run("--run-id", "paused", "--iters", 0, "--candidate", toy.write("other.py", solver(3)))
    named = toy.history.blobs.folder / toy.history.blobs.put(solver(3).encode())
    prune(toy)
    assert named.exists() and not toy.stray.exists()


def test_nothing_goes_while_a_run_is_at_work_or_the_journal_is_damaged(toy):
    with hold(Workspace(toy.root).run_folders()[0].lock, "The run"):
        assert "at work" in prune(toy)["not_trimmed"][0]
    journal = toy.history.journal.path
    journal.write_bytes(b"{}\n" + journal.read_bytes())
    assert "damaged" in prune(toy)["not_trimmed"][0] and toy.stray.exists()
