"""Replies and tuning markers, for solvers that are folders or programs."""

from dataclasses import replace

import pytest

from nightloop.authors.lab.constants import constants_in, named
from nightloop.problem.solver import Solver
from nightloop.search.prompts import repair_prompt
from nightloop.search.proposal import BadProposal
from nightloop.search.replies import parse_proposal
from nightloop.search.replies.drafts import edited
from nightloop.search.tunables import rewritten, tunables
from nightloop.search.tuner import propose, tuning_of
from tests.search.test_prompts import BRIEFING

SOLVE = "def solve(instance, seconds, seed):\n    return moves.BEST\n"
PYTHON = Solver({"solver.py": f"import moves\n{SOLVE}".encode(), "moves.py": b"BEST = 1\n"})
CPP = Solver({"main.cpp": b"// one\nint main() {}\n", "a.hpp": b"// one\nint a = 1;\n", "old.hpp": b"\n"})


def edit(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def whole(path, text):
    return f"FILE: {path}\n```\n{text}\n```\n"


def proposed(reply, parent, shape):
    return parse_proposal(reply, parent, shape=shape).solver


@pytest.mark.parametrize("read", [proposed, edited])
def test_a_reply_edits_adds_and_removes_files(read):
    reply = "FILE: solver/a.hpp\n" + edit("int a = 1;", "int a = 2;")
    reply += whole("./lib/b.hpp", "int b;") + "DELETE: old.hpp"
    assert read(reply, CPP, shape="program").files == {
        "main.cpp": CPP.files["main.cpp"],
        "a.hpp": b"// one\nint a = 2;\n",
        "lib/b.hpp": b"int b;\n",
    }


@pytest.mark.parametrize("read", [proposed, edited])
def test_a_block_without_a_path_goes_to_the_only_file_that_it_fits(read):
    assert read(edit("BEST = 1", "BEST = 2"), PYTHON, shape="folder").files["moves.py"] == b"BEST = 2\n"
    reply = "```cpp\nint main() { go(); }\n```\nBuild it with:\n```sh\nmake\n```"
    assert read(reply, CPP, shape="program").files == {**CPP.files, "main.cpp": b"int main() { go(); }\n"}
    with pytest.raises(BadProposal, match="FILE: path"):
        read(edit("// one", "// two"), CPP, shape="program")


def test_a_python_folder_is_checked_as_a_whole():
    moved = whole("solver.py", "from moves import solve") + whole("moves.py", SOLVE) + whole("scratch/x", "1")
    assert proposed(moved, PYTHON, "folder").files.keys() == {"solver.py", "moves.py"}
    with pytest.raises(BadProposal, match=r"Syntax error in moves\.py, line 1"):
        proposed(whole("moves.py", "BEST = ("), PYTHON, "folder")
    with pytest.raises(BadProposal, match="must be whole"):
        proposed("DELETE: solver.py", PYTHON, "folder")


def test_a_prompt_shows_every_source_file_but_only_the_start_of_large_data():
    solver = Solver({**PYTHON.files, "table.csv": b"1,2\n" * 100_000})
    prompt = repair_prompt(replace(BRIEFING, is_folder=True), solver, "It crashed.")
    assert "FILE: moves.py\n```\nBEST = 1" in prompt
    assert "FILE: table.csv\n(400,000 bytes" in prompt
    assert len(prompt) < 10_000


def test_a_single_file_can_grow_a_neighbour():
    reply = whole("moves.py", "BEST = 1") + whole("solver.py", f"import moves\n{SOLVE}".rstrip())
    assert proposed(reply, Solver.from_source(SOLVE), "file") == PYTHON


@pytest.mark.parametrize(
    ("path", "line", "literal"),
    [
        ("a.cpp", "constexpr int STEPS = {};  // tune: 4..30", "10"),
        ("a.cpp", "static float STEPS = {}f; /* tune: 0.1..30 log */", "0.5"),
        ("a.h", "#define STEPS ({})  // tune: -5..5", "-3"),
        ("a.cpp", "long STEPS = {}L; // tune: 1..5000 (why)", "1'000"),
        ("a.rs", "const STEPS: f64 = {}_f64; // tune: 1e-5..1 log", "1e-3"),
        ("a.rs", "    let mut STEPS: usize = {}; // tune: 1..9", "3"),
        ("a.go", "const STEPS int64 = {} // tune: 1..9", "3"),
        ("a.jl", "const STEPS::Int = {} # tune: 1..9", "3"),
        ("a.lua", "local STEPS = {} -- tune: 1..9", "3"),
        ("a.f90", "integer, parameter :: STEPS = {} ! tune: 1..9", "3"),
        ("a.sh", "STEPS={}  # tune: 1..9", "3"),
        ("lib/a.py", "STEPS = {}  # tune: 1..9", "3"),
    ],
)
def test_a_marker_works_in_any_language_for_the_tuner_and_for_a_sweep(path, line, literal):
    def with_value(value):
        return Solver({path: f"\ufeff\r\n{line.format(value)}\r\n".encode(), "README.md": b"# tune: how"})

    solver = with_value(literal)
    (constant,) = tunables(solver)
    assert (constant.name, constant.value) == ("STEPS", float(literal.replace("'", "")))
    assert rewritten(solver, [constant], {"STEPS": "7"}) == with_value("7")
    assert named(constants_in(solver), "STEPS").span == constant.span
    tuned = propose(solver, [], [], seed=1).solver
    assert tuned != solver
    assert tuning_of(tuned).template == tuning_of(solver).template


def test_the_same_name_may_be_marked_in_two_files():
    solver = Solver(dict.fromkeys(["a.c", "b.c"], b"int N = 1; // tune: 1..9\n"))
    assert list(tuning_of(solver).values) == ["a.c:N", "b.c:N"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("int N = 2 * 3; // tune: 1..9", "must follow `NAME = number`"),
        ("int N = 2; // tune: 0.5..9", "declared as a whole number"),
        ("int N = 2; // tune: 1-9", "low..high"),
    ],
)
def test_a_malformed_marker_is_named_with_its_file(line, cause):
    with pytest.raises(BadProposal, match=rf"lib/a\.c, line 2: .*{cause}"):
        tunables(Solver({"lib/a.c": f"\n{line}".encode()}))
