import pytest

from nightloop.problem.solver import Solver
from nightloop.search.diffs import diff
from nightloop.search.fingerprint import fingerprint
from nightloop.search.replies import BadProposal


def of(source):
    return fingerprint(Solver.from_source(source))


def test_comments_and_layout_are_ignored():
    assert of("x = f(1, 'a')\n") == of('# note\r\nx = f(\r\n  1,\r\n  "a",\r\n)  # why')


def test_different_programs_differ():
    values = ["0", "0.0", "False", "None", "''", "b''", "'0'", "[]", "()", "...", "a[1:]", "a[:1]"]
    sources = [*(f"x = {value}" for value in values), "if a:\n b\n c", "if a:\n b\nc"]
    assert len(set(map(of, sources))) == len(sources)


def test_other_files_count_by_path_and_bytes():
    solvers = [{"a.c": b"x"}, {"a.c": b"x "}, {"b.c": b"x"}]
    assert len({fingerprint(Solver(files)) for files in solvers}) == 3


@pytest.mark.parametrize("second_line", ["def f(:", "y = '\0'", "return 3"])
def test_a_syntax_error_names_its_line(second_line):
    with pytest.raises(BadProposal, match="line 2") as caught:
        of(f"x = 1\n{second_line}\n")
    assert caught.value.kind == "syntax"


@pytest.mark.parametrize(
    "source",
    ["(" * 50_000, "-" * 50_000 + "1", "1" + "+1" * 50_000, "#" * 500_000, "9" * 9000, "# coding: nope"],
    ids=["brackets", "signs", "sum", "huge", "digits", "encoding"],
)
def test_hostile_source_is_refused(source):
    with pytest.raises(BadProposal):
        of(source)


def test_source_is_never_run(tmp_path):
    assert of(f"open({str(tmp_path / 'ran')!r}, 'w')\nx = 0x{'f' * 9000}")
    assert not list(tmp_path.iterdir())


def test_diff_covers_changed_new_and_removed_files():
    before = Solver({"a": b"1\n", "gone": b"x\n", "same": b"s\n"})
    after = Solver({"a": b"2", "new": b"y\n", "same": b"s\n"})
    assert diff(before, after) == (
        "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n\\ No newline at end of file\n"
        "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
        "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+y\n"
    )


def test_diff_shows_code_that_follows_a_lone_carriage_return():
    assert "\n+cheat()\n" in diff(Solver.from_source(""), Solver.from_source("# fine\rcheat()\n"))
