"""Reading solvers that are folders or programs."""

import codecs

import pytest

from nightloop.errors import UsageError
from nightloop.files import write_tree
from nightloop.problem.folder import Problem
from nightloop.problem.solver import Solver
from nightloop.problem.start import takes_start

MANIFEST = 'direction = "min"\nseconds = 1\n[targets]\ndevelopment = ["a"]\n'
ENTRY = b"from moves import best\ndef solve(instance, seconds, seed):\n    return best\n"
PYTHON = {"solver/solver.py": ENTRY, "solver/moves.py": b"best = 1\n"}
CPP = {"solver/main.cpp": b"int main() {}\n", "solver/a.hpp": b"\n", "solver/b.hpp": b"\n"}


def made(folder, files, build=None, command="./solve"):
    table = "" if build is None else f"[solver]\nbuild = '''{build}'''\ncommand = '''{command}'''\n"
    write_tree(folder / "p", {"problem.toml": (MANIFEST + table).encode(), "problem.py": b"", **files})
    return Problem(folder / "p")


def test_a_folder_is_the_same_solver_however_it_was_saved_or_built_by_hand(tmp_path):
    clean = made(tmp_path / "clean", CPP, "make").starting_solver
    saved = {
        "solver/main.cpp": codecs.BOM_UTF8 + b"int main() {}\r\n",
        "solver/a.hpp": "\r\n".encode("utf-16"),
    }
    litter = ["solve", "main.o", "main.cpp~", ".git/HEAD", "target/CACHEDIR.TAG", "target/a", "scratch/a"]
    used = made(tmp_path / "used", CPP | saved | {f"solver/{name}": b"\0" for name in litter}, "make")
    assert used.starting_solver == clean
    assert sorted(clean.files) == ["a.hpp", "b.hpp", "main.cpp"]


def test_a_data_file_keeps_its_bytes(tmp_path):
    data = b"\x93NUMPY\0\r\n"
    assert made(tmp_path, PYTHON | {"solver/table.npy": data}).starting_solver.files["table.npy"] == data


def test_editing_the_solver_changes_no_rule_unless_the_folder_is_only_data(tmp_path):
    def rules(name, files):
        return made(tmp_path / name, files).rules_hash

    assert rules("a", PYTHON) == rules("b", PYTHON | {"solver/moves.py": b"best = 2\n"})
    assert rules("c", {"solver.py": b"", "solver/x": b"1"}) != rules(
        "d", {"solver.py": b"", "solver/x": b"2"}
    )


@pytest.mark.parametrize(
    ("files", "build", "message"),
    [
        (PYTHON | {"solver.py": ENTRY}, None, "has both solver.py and solver/solver.py"),
        (CPP, None, r"holds no solver.py. For another language, problem.toml needs a \[solver\]"),
        ({"solver.py": ENTRY}, "make", "solver is missing"),
        ({"solver/.keep": b""}, "make", "holds no source files"),
        (CPP, "g++ 'main.cpp", "solver.build cannot be .* no closing quotation"),
    ],
)
def test_a_mistake_in_the_layout_is_named(tmp_path, files, build, message):
    with pytest.raises(UsageError, match=message):
        _ = made(tmp_path, files, build).starting_solver


@pytest.mark.parametrize(
    ("build", "command", "tools"),
    [
        ("g++ -O2 -o solve main.cpp 2>&1", "./solve", {"g++"}),
        ("RUSTFLAGS='-C opt-level=3' cargo build", "target/release/s", {"cargo", "rustc", "cc"}),
        ("cd src&&/usr/bin/gcc a.c \\\n  b.c\nstrip a.out", "exec src/a.out", {"gcc", "strip"}),
        ("make", "./solve", {"make", "g++", "c++"}),
        ("", "python3 a.py | perl b.pl", {"perl"}),
        ("unset CFLAGS; umask 022; gcc a.c", "trap '' PIPE; ./a & ./b & wait", {"gcc"}),
        ("# the first try\ngcc a.c # fast; small\n", "./a.out", {"gcc"}),
        ("case $(uname -m) in x86_64) F=-mavx2;; esac; type gcc && gcc $F a.c", "./a.out", {"gcc"}),
    ],
)
def test_the_tools_come_from_the_commands(tmp_path, build, command, tools):
    assert set(made(tmp_path, CPP, build, command).tools) == tools


def test_a_single_file_replaces_the_one_that_it_can_only_be_meant_for(tmp_path):
    program, python = made(tmp_path / "cpp", CPP, "make"), made(tmp_path / "python", PYTHON)
    given = {
        "mine.cpp": b"1",
        "b.hpp": b"2",
        "c.hpp": b"3",
        "moves.py": b"4",
        "x.py": ENTRY + b"#",
        "y.py": b"5",
    }
    write_tree(tmp_path, given)
    start = program.starting_solver.files
    assert program.read_candidate(tmp_path / "mine.cpp").files == {**start, "main.cpp": b"1"}
    assert program.read_candidate(tmp_path / "b.hpp").files == {**start, "b.hpp": b"2"}
    with pytest.raises(UsageError, match=r"should replace: a\.hpp, b\.hpp"):
        program.read_candidate(tmp_path / "c.hpp")
    assert python.read_candidate(tmp_path / "moves.py").files == {"solver.py": ENTRY, "moves.py": b"4"}
    assert python.read_candidate(tmp_path / "x.py").files.keys() == {"solver.py", "moves.py"}
    assert python.read_candidate(tmp_path / "y.py").files == {"solver.py": b"5"}


def test_a_file_with_a_main_replaces_the_one_that_has_a_main(tmp_path):
    problem = made(tmp_path, {"solver/main.rs": b"fn main() {}", "solver/json.rs": b""}, "make")
    write_tree(tmp_path, {"mine.rs": b"fn main() { go() }"})
    assert problem.read_candidate(tmp_path / "mine.rs").files["main.rs"] == b"fn main() { go() }"


def test_challengers_and_the_baseline_may_be_folders(tmp_path):
    others = [
        "challengers/whole/main.cpp",
        "challengers/one.cpp",
        "challengers/README.md",
        "baseline/old.cpp",
    ]
    problem = made(tmp_path, CPP | dict.fromkeys(others, b"x"), "make")
    assert {name: len(each.files) for name, each in problem.challengers.items()} == {"one.cpp": 3, "whole": 1}
    assert problem.baseline.files == {"old.cpp": b"x"}


@pytest.mark.parametrize(
    "path", ["../up.cpp", "/top.cpp", "a//b", ".git/x", "main.cpp/x", "MAIN.cpp", "a\nb"]
)
def test_a_path_that_cannot_be_written_safely_is_refused(tmp_path, path):
    problem = made(tmp_path, CPP, "make")
    assert problem.objection(problem.starting_solver) is None
    assert repr(path) in problem.objection(Solver({**problem.starting_solver.files, path: b""}))


def test_a_single_file_solver_takes_its_neighbours_only_if_it_uses_them(tmp_path):
    problem = made(tmp_path, {"solver.py": b""})
    others = {"moves.py": b"", "scratch/plot.py": b""}
    assert problem.solver_in(Solver({"solver.py": b"import math", **others})).files.keys() == {"solver.py"}
    assert problem.solver_in(Solver({"solver.py": ENTRY, **others})).files.keys() == {"solver.py", "moves.py"}


def test_start_is_found_in_a_neighbour_and_in_a_program():
    imported = {"solver.py": b"from a import solve", "a.py": b"def solve(instance, seconds, seed, start): 0"}
    assert takes_start(Solver(imported))
    assert takes_start(Solver({"main.c": b'getenv("LOOP_START")'}))
    assert not takes_start(Solver({"main.c": b'getenv("LOOP_SEED")'}))


@pytest.mark.parametrize(
    "data",
    [
        bytes([1, 13, 5, 13, 10, 7]),  # small numbers, which are also valid UTF-8
        bytes([255, 254, 3, 0, 13, 0, 7, 0]),  # 16-bit numbers, the first of which reads as a byte-order mark
        bytes([255, 254, 65, 80, 90, 101]),
    ],
)
def test_a_table_of_numbers_is_not_taken_for_text(tmp_path, data):
    assert made(tmp_path, PYTHON | {"solver/table.bin": data}).starting_solver.files["table.bin"] == data


@pytest.mark.parametrize(
    ("wrapper", "tools"),
    [
        ("timeout 9", {"timeout"}),
        ("timeout -s KILL -k1 --foreground $LOOP_SECONDS", {"timeout"}),
        ("exec env -i -u HOME A=1 nice -n 5", {"nice"}),
        ("/usr/bin/env stdbuf -o L taskset -c 0 nohup --", {"env", "stdbuf", "taskset", "nohup"}),
    ],
)
def test_a_program_behind_a_wrapper_is_found(tmp_path, wrapper, tools):
    files = CPP | {"solver/solve": b"\x7fELF\0"}
    problem = made(tmp_path, files, f"{wrapper} g++ main.cpp; strip solve", f"{wrapper} ./solve")
    assert set(problem.tools) == {"g++", "strip", *tools}
    assert "solve" not in problem.starting_solver.files
