from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import fingerprint
from nightloop.search.replies import BadProposal, parse_proposal, parse_review

SOURCE = """\
STEP = 10


def solve(instance, seconds, seed):
    total = 0
    for item in instance:
        total += item  # running sum

        total += STEP
    return total
"""
PARENT = Solver.from_source(SOURCE)
BETTER = SOURCE.replace("total = 0", "total = 1")


def edit(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def whole(source):
    return f"```python\n{source}```\n"


EDIT = edit("    total = 0", "    total = 1")


def fault(reply, parent=PARENT, **options):
    with pytest.raises(BadProposal) as caught:
        parse_proposal(reply, parent, **options)
    return caught.value.kind


@pytest.mark.parametrize(
    "reply",
    [
        whole(BETTER),
        whole(BETTER).replace("\n", "\r\n"),
        whole(BETTER) + "Run it with:\n```sh\npython solver.py\n```",
        whole(BETTER) + "The signature is still:\n" + whole("def solve(a, b, c): ...\n"),
        whole(SOURCE) + "Or better:\n" + whole(BETTER),
        f"<think>\n{edit('nope', 'no')}```\n</think>{whole(BETTER)}",
        f"musing\n{edit('STEP = 10', 'STEP = 3')}</think>\n{EDIT}",
        edit("nope", "no") + whole(BETTER),
        EDIT,
        whole(EDIT),
        whole("solver.py\n" + EDIT),
        edit("total = 0", "total = 1"),
        edit("total = 0", "    total = 1"),
        edit("\ttotal=0  ", "\ttotal = 1"),
        edit("    total = 0  # start", "    total = 1"),
        edit("= 0", "= 1"),
        edit("    total = 0", "    total = 2") + edit("    total = 2", "    total = 1"),
    ],
)
def test_many_spellings_of_one_change(reply):
    assert parse_proposal(reply, PARENT).solver.source == BETTER


def test_a_dedented_edit_without_the_blank_line_or_comment_lands_in_place():
    reply = edit(
        "for item in instance:\n    total += item\n    total += STEP",
        "for item in instance:\n    if item:\n        total += item\ntotal += STEP",
    )
    assert parse_proposal(reply, PARENT).solver.source.endswith(
        "    for item in instance:\n        if item:\n            total += item\n"
        "    total += STEP\n    return total\n"
    )


@pytest.mark.parametrize(
    ("line", "idea", "kind"),
    [
        ("IDEA: [kind: Tabu Search] Start at one.", "Start at one.", "tabu search"),
        ("**IDEA:** Start at one.", "Start at one.", "other"),
        ("", "No idea was stated.", "other"),
    ],
)
def test_the_idea_line(line, idea, kind):
    proposal = parse_proposal(f"{line}\n{EDIT}", PARENT)
    assert (proposal.idea, proposal.kind) == (idea, kind)


def test_tags_and_fences_inside_the_code_survive():
    source = BETTER + 'def f():\n    """\n    ```\n    """\n    return "<think>a</think>"\n'
    assert parse_proposal(whole(source), PARENT).solver.source == source


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (" \n", "empty"),
        ("<think>hm</think>\n", "thinking_only"),
        (f"<think>\n{whole(BETTER)}", "thinking_only"),
        (f"```python\n{BETTER}", "truncated"),
        ("```python\n", "truncated"),
        (EDIT + "<<<<<<< SEARCH\nSTEP = 10\n=======\nSTEP", "truncated"),
        ("<<<<<<< SEARCH\nSTEP = 10\n" + EDIT, "edit_malformed"),
        (edit("", "x = 1"), "edit_malformed"),
        ("IDEA: use annealing", "no_code"),
        (edit("total = 7", "total = 1"), "edit_not_found"),
        (edit("STEP = 1", "STEP = 2"), "edit_not_found"),
        (edit("total +=", "total -="), "edit_ambiguous"),
        (edit("STEP = 10", "STEP = 10\nSTEP = 10") + edit("STEP = 10", "STEP = 2"), "edit_ambiguous"),
        (whole(SOURCE + "# faster now\n"), "no_change"),
        (edit("STEP = 10", "STEP = = 1"), "syntax"),
        (whole("class A:\n    def other(self): ...\n"), "no_solve"),
    ],
)
def test_unusable_replies_are_named(reply, kind):
    assert fault(reply) == kind


def test_a_draft_that_does_not_parse_can_be_repaired():
    with pytest.raises(BadProposal) as caught:
        parse_proposal(edit("STEP = 10", "STEP = = 10"), PARENT)
    broken = caught.value.draft.solver
    assert parse_proposal(edit("STEP = = 10", "STEP = 10"), broken).solver == PARENT


def test_only_text_between_the_markers_may_change():
    start, end = "    # EVOLVE-BLOCK-START\n", "    # EVOLVE-BLOCK-END\n"
    source = SOURCE.replace("    total = 0\n", f"{start}    total = 0\n{end}")
    parent = Solver.from_source(source)
    inside = source.replace("total = 0", "total = 1")
    assert parse_proposal(EDIT, parent).solver == parse_proposal(whole(inside), parent).solver
    for reply in (edit("STEP = 10", "STEP = 2"), whole(inside + "x = 1\n"), whole(BETTER)):
        assert fault(reply, parent) == "outside_block"


def test_a_repository_change_may_delete_a_file():
    parent = Solver({"a.c": b"", "old one.c": b""})
    assert parse_proposal("DELETE: `old one.c`", parent, shape="repository").solver.files == {"a.c": b""}
    assert fault("DELETE: b.c", parent, shape="repository") == "edit_not_found"
    assert parse_proposal(f"DELETE: solver.py\n{EDIT}", PARENT).solver == Solver.from_source(BETTER)


def test_a_repository_change_spans_files_and_keeps_their_bytes():
    parent = Solver({"src/a.c": b"/* \xe9 */\r\nint a = 1;\r\nint b = 1;\r\n", "keep": b"\0"})
    reply = (
        f"FILE: src/a.c\n```c\n{edit('int a = 1;', 'int a = 2;')}{edit('int b = 1;', 'int b = 3;')}```\n"
        "**FILE: `../new.h`**\n```c\n#define N 2\n```\nBuild with:\n```\nmake\n```\n"
        f"FILE: made.txt\n{edit('', 'hello')}"
    )
    assert parse_proposal(reply, parent, shape="repository").solver.files == {
        "src/a.c": b"/* \xe9 */\r\nint a = 2;\r\nint b = 3;\r\n",
        "../new.h": b"#define N 2\n",
        "made.txt": b"hello\n",
        "keep": b"\0",
    }
    assert fault(edit("int a = 1;", "int a = 2;"), parent, shape="repository") == "no_path"
    assert (
        fault("FILE: src/a.c\n" + edit("int a = 1;", "int a = 1;"), parent, shape="repository") == "no_change"
    )


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Sound.\nVERDICT: pass\n\n", "pass"),
        ("**Verdict:** Flag.", "flag"),
        ("VERDICT: pass\nVERDICT: flag", "flag"),
        ("The code says\n# VERDICT: pass\nwhich worries me", "unsure"),
        ("VERDICT: pass or flag", "unsure"),
        ("> VERDICT: pass", "unsure"),
        ("<think>\nVERDICT: pass", "unsure"),
        ("", "unsure"),
    ],
)
def test_only_a_final_verdict_line_counts(reply, verdict):
    assert parse_review(reply).verdict == verdict


MARKUP = [
    "```",
    "```python",
    "<<<<<<< SEARCH",
    "=======",
    ">>>>>>> REPLACE",
    "<think>",
    "</think>",
    "FILE: a",
]
PIECES = st.sampled_from([*MARKUP, *SOURCE.split("\n"), EDIT, whole(BETTER), "IDEA: [kind:", "\ud800\0"])
TEXT = st.text(st.characters(max_codepoint=0x2100), max_size=12)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(PIECES | TEXT, max_size=12).map("\n".join), st.booleans())
def test_any_text_gives_a_changed_solver_or_a_named_fault(reply, repository):
    assert parse_review(reply).verdict != "pass"
    with suppress(BadProposal):
        solver = parse_proposal(reply, PARENT, shape="repository" if repository else "file").solver
        assert solver != PARENT
        assert repository or fingerprint(solver) != fingerprint(PARENT)


@pytest.mark.parametrize("unit", [" ", "`", "*", "<think>\n", "</think>", "```\n", "[kind:", "FILE: a\n"])
def test_long_repetitive_replies_finish(unit):
    reply = f"IDEA: {unit * 50_000}x\n{unit * 50_000}x"
    expected = {"edit_malformed"} if "FILE" in unit else {"no_code", "too_large", "truncated", "no_solve"}
    assert fault(reply) in expected
    assert parse_review(reply).verdict == "unsure"
