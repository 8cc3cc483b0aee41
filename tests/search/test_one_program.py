"""Replies about an imported task's program."""

import pytest

from nightloop.problem.solver import Solver
from nightloop.search.proposal import BadProposal
from nightloop.search.replies.drafts import edited
from nightloop.search.replies.parsing import parse_proposal

BLOCK = "// EVOLVE-BLOCK-START\nint size = 1;\n// EVOLVE-BLOCK-END\n"
OLD = f"int fixed = 0;\n{BLOCK}"
NEW = OLD.replace("= 1", "= 2")
PARENT = Solver({"solver.cpp": OLD.encode()})
EDIT = "<<<<<<< SEARCH\nint size = 1;\n=======\nint size = 2;\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "reply",
    [
        EDIT,
        f"It had:\n```cpp\nint size = 1;\n```\n{EDIT}",
        f"```cpp\n{NEW}```\nThe change:\n```cpp\nint size = 2;\n```",
        f"FILE: initial_program.cpp\n```cpp\n{NEW}```",
        f"```cpp\n{BLOCK.replace('= 1', '= 2')}```",
    ],
)
def test_edits_whole_files_and_lone_blocks_change_the_program(reply):
    assert parse_proposal(reply, PARENT, shape="imported").solver.files == {"solver.cpp": NEW.encode()}
    assert edited(reply, PARENT, shape="imported").files == {"solver.cpp": NEW.encode()}


@pytest.mark.parametrize("text", [NEW.replace("= 0", "= 5"), "int size = 2;\n"])
def test_what_is_outside_the_markers_must_stay(text):
    with pytest.raises(BadProposal, match="only between EVOLVE-BLOCK-START"):
        parse_proposal(f"```cpp\n{text}```", PARENT, shape="imported")


def test_in_the_lab_quotations_and_scripts_leave_the_program_alone():
    reply = "```cpp\nint size = 2;\n```\nFILE: probe.py\n```python\nprint(1)\n```"
    assert edited(reply, PARENT, shape="imported").files == {**PARENT.files, "probe.py": b"print(1)\n"}
