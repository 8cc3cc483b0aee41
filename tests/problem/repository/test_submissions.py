"""A submission for a repository may be older than the repository's latest commit."""

from nightloop.engine.setup import submissions
from nightloop.engine.setup.preflight import preflight
from nightloop.engine.setup.resolve import RunRequest
from nightloop.problem.solver import Solver
from nightloop.store.outside import Submissions
from nightloop.store.workspace import Workspace
from tests.problem.repository.test_runs import git


def test_a_submission_keeps_later_commits_and_waits_if_it_collides(repository, tmp_path):
    parent = repository(["a.txt", "b.txt", "bench.sh"], editable=["*.txt"]).starting_solver
    workspace, notes = Workspace(tmp_path), []
    for path in ("a.txt", "b.txt"):
        Submissions(workspace, "fast").add(Solver({**parent.files, path: b"mine\n"}), parent, path)
    (tmp_path / "my project/b.txt").write_text("theirs\n")
    git(tmp_path / "my project", "commit", "-qam", "Change b")

    setup = preflight(workspace, workspace.problem("fast"), RunRequest({}), None)
    ((kept, solver),) = submissions.available(setup, isolated=True, on_note=notes.append)
    assert (kept.idea, solver.files) == ("a.txt", {"a.txt": b"mine\n", "b.txt": b"theirs\n"})
    assert len(notes) == 1 and "Redo it" in notes[0]
