"""A reply is read whole and in its one possible meaning, or it is refused by name."""

import pytest

from nightloop.problem.solver import Solver
from nightloop.search.replies import BadProposal, parse_proposal
from nightloop.search.replies.drafts import edited

SOURCE = "LEVEL = 10\nBONUS = 0\n\n\ndef solve(instance, seconds, seed):\n    return LEVEL\n"
PARENT = Solver.from_source(SOURCE)
BETTER = SOURCE.replace("10", "50")


def edit(search="<<<<<<< SEARCH", divider="=======", replace=">>>>>>> REPLACE"):
    return f"{search}\nLEVEL = 10\n{divider}\nLEVEL = 50\n{replace}\n"


@pytest.mark.parametrize(
    "reply",
    [
        edit("<<<<<< SEARCH", "======", ">>>>>> REPLACE"),
        edit("<<<< search", "==========", ">>>> Replace"),
        edit("------- SEARCH", replace="+++++++ REPLACE"),
        edit("<<<<<<< SEARCH>", replace=">>>>>>>"),
        edit("**<<<<<<< ORIGINAL**", replace="**>>>>>>> UPDATED**"),
        edit(divider="=======\n======="),
        edit(replace="=======\n>>>>>>> REPLACE"),
        edit(replace=">>>>>>> REPLACE\n>>>>>>> REPLACE"),
        edit(replace="======="),
        f"~~~python\n{BETTER}~~~",
    ],
)
def test_a_slip_gets_its_one_meaning(reply):
    assert parse_proposal(reply, PARENT).solver.source == BETTER


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (edit(divider="=======\nLEVEL = 20\n======="), "more than one"),
        (edit(divider=""), "no ======="),
        (edit() + "BONUS = 0\n=======\nBONUS = 1\n>>>>>>> REPLACE", "outside"),
        (edit() + "FILE: b.py\nx = 1\n", "b.py"),
        (edit() + "FILE: a.md\n```markdown\nA\n```\nrun\n```\nB\n```", "longer fence"),
        (edit() + "FILE: a.sh\n```sh\ncat <<E\n```\nrun\n```\nE\n```", "longer fence"),
        ("```python\nLEVEL = 50\n# ... rest of the code unchanged ...\n```", "leaves out"),
    ],
)
def test_nothing_is_guessed_or_dropped(reply, words):
    with pytest.raises(BadProposal, match=words):
        parse_proposal(f"FILE: solver.py\n{reply}", PARENT, shape="repository")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.md", "# A\n\n```sh\nrun\n```\n\nThe end.\n"),
        ("a.py", '"""A.\n\n```\nrun\n```\n"""\nx = 1\n'),
        ("a.c", "/*\n```\nrun\n```\n*/\nint x;\n"),
    ],
)
def test_a_fence_inside_a_file_does_not_cut_it(path, text):
    reply = f"FILE: {path}\n```\n{text}```\nFILE: b.txt\n```\nb\n```"
    files = parse_proposal(reply, PARENT, shape="repository").solver.files
    assert (files[path].decode(), files["b.txt"]) == (text, b"b\n")


def test_an_underlined_heading_is_not_a_divider():
    reply = "FILE: a.rst\n<<<<<<< SEARCH\nResults\n=======\n=======\nSummary\n=======\n>>>>>>> REPLACE"
    parent = Solver({"a.rst": b"Results\n=======\n"})
    assert edited(reply, parent, shape="repository").files == {"a.rst": b"Summary\n=======\n"}


@pytest.mark.parametrize("quoted", ['TOOL: try {"pairs": 8}', "make test"])
def test_a_fence_after_edits_is_not_the_file(quoted):
    assert edited(f"FILE: solver.py\n{edit()}```\n{quoted}\n```", PARENT).source == BETTER


def test_a_whole_file_beside_edits_is_not_dropped():
    with_bonus = SOURCE.replace("BONUS = 0", "BONUS = 1")
    both = with_bonus.replace("10", "50")
    for reply in (f"```python\n{with_bonus}```\n{edit()}", f"{edit()}```python\n{both}```"):
        assert parse_proposal(reply, PARENT).solver.source == both


LONG = "def solve(instance, seconds, seed):\n" + "    seed += 1\n" * 9 + "    return seed\n"


@pytest.mark.parametrize("shape", ["file", "folder", "imported"])
@pytest.mark.parametrize("body", [" ...", "\n    ...  # as before", "\n    # ...\n    return seed"])
def test_a_quotation_with_dots_does_not_replace_a_draft(shape, body):
    draft, reply = Solver.from_source(LONG), f"```python\ndef solve(instance, seconds, seed):{body}\n```"
    assert edited(reply, draft, shape=shape).source == LONG


def test_dots_that_are_code_do_not_make_a_whole_file_a_quotation():
    new = "def solve(*arguments):\n    try:\n        return 2\n    except OSError:\n        ...\n"
    assert edited(f"```python\n{new}```", Solver.from_source(LONG)).source == new


@pytest.mark.parametrize(
    "line", ["# rest of the code unchanged", "# ... (previous code)", "...  # unchanged"]
)
def test_a_comment_that_stands_for_code_is_not_a_whole_file(line):
    with pytest.raises(BadProposal, match="leaves out code"):
        parse_proposal(f"```python\n{BETTER}{line}\n```", PARENT)


@pytest.mark.parametrize("second", ["SEARCH\na\n=======\nb\nREPLACE", "<search>\na\n</search>"])
def test_a_second_edit_without_its_markers_is_not_dropped(second):
    with pytest.raises(BadProposal, match="outside any edit"):
        parse_proposal(f"{edit()}\n{second}\n", PARENT)


def test_a_comment_on_the_rest_of_a_tour_leaves_nothing_out():
    new = f"{BETTER}# The rest of the tour stays the same, so only two edges change.\n"
    assert parse_proposal(f"```python\n{new}```", PARENT).solver.source == new


@pytest.mark.parametrize(
    "quoted",
    ["def solve(a, b, c)", "def solve(a, b, c):\n    b += 1", "def solve(a, b, c):\n" + "    ...\n" * 9],
)
def test_a_quotation_may_stop_short_of_a_colon_or_a_comment(quoted):
    draft = Solver.from_source("def solve(a, b, c):\n    b += 1  # Why.\n    return b\n")
    assert edited(f"```python\n{quoted}\n```", draft).source == draft.source
