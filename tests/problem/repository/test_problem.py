"""What a problem.toml makes of a real repository."""

import os

import pytest

from nightloop.errors import UsageError
from nightloop.problem.solver import Solver

DELETION = "--- a/{}\n+++ /dev/null\n@@ -1 +0,0 @@\n-10\n"


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("python3 'bench/run me.py'", "bench/run me.py"),
        (r"sh -c 'sh run\ me.sh'", "run me.sh"),
        ("cd bench && sh ./run.sh", "bench/run.sh"),
        ("sh $PWD/bench//run.sh", "bench/run.sh"),
        ("python3 -m bench.run", "bench/run.py"),
        ("python3 -m bench", "bench/__main__.py"),
        ("sh run.sh # it's quick", "run.sh"),
    ],
)
def test_a_file_that_a_benchmark_names_is_not_editable(repository, command, file):
    assert list(repository([file, "a.c"], command=command).starting_solver.files) == ["a.c"]


def test_a_benchmark_cannot_be_edited_at_the_far_end_of_a_link(repository):
    links = {"bench.sh": "tools/run.sh", "tools": "src", "ring": "ring"}
    problem = repository(["src/run.sh", "src/a.c"], links=links, command="sh bench.sh ring")
    assert list(problem.starting_solver.files) == ["src/a.c"]


def test_context_is_read_only_and_litter_is_no_part_of_a_solver(repository):
    problem = repository(["a.c", "b.c", ".DS_Store", "__pycache__/a.pyc"], editable=["."], context=["b.c"])
    assert list(problem.starting_solver.files) == ["a.c"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"shared": ["src/b.c"]}, "`shared` has 'src/b.c', which matches no committed file"),
        ({"context": ["/src"]}, "`context` has '/src'"),
        ({"editable": ["src"], "command": "sh src/a.c"}, "src/a.c belongs to the benchmark"),
        ({"path": "../../my project/src"}, "must be the top folder"),
        ({"path": "../../nowhere"}, "`path` must name a git repository"),
        ({"base": "main"}, "has no commit 'main'"),
    ],
)
def test_a_mistaken_contract_is_refused(repository, source, message):
    with pytest.raises(UsageError, match=message):
        _ = repository(["src/a.c"], **source).starting_solver


def test_a_name_that_is_not_utf8_is_refused(repository):
    with pytest.raises(UsageError, match="is not UTF-8"):
        _ = repository(["a.c", os.fsdecode(b"caf\xe9")]).starting_solver


def test_a_deletion_reaches_the_sandbox_and_the_commit_but_only_within_the_scope(repository, tmp_path):
    problem, patch = repository(["a.c", "b c.c", "bench.sh"]), tmp_path / "change.patch"
    patch.write_text(DELETION.format("b c.c"))
    solver = problem.read_candidate(patch)
    assert problem.objection(solver) is None
    assert "tree/b c.c" not in problem.runnable(solver).files
    commit = problem.repository.commit(problem.base, problem.changes(solver), "Delete", 1_700_000_000)
    assert list(problem.repository.tree(commit)) == ["a.c", "bench.sh"]
    assert "every editable file" in problem.objection(Solver({}))

    patch.write_text(DELETION.format("bench.sh"))
    with pytest.raises(UsageError, match=r"bench\.sh belongs to the benchmark"):
        problem.read_candidate(patch)


@pytest.mark.parametrize("saved", [lambda text: text.replace("\n", "\r\n"), str.rstrip, "\ufeff".__add__])
def test_a_patch_means_the_same_however_it_was_saved(repository, tmp_path, saved):
    patch = tmp_path / "change.patch"
    patch.write_bytes(saved("diff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-10\n+20\n").encode())
    assert repository(["a.c"]).read_candidate(patch).files == {"a.c": b"20\n"}
