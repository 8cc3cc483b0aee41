import dataclasses
import socket
import uuid

import pytest

from nightloop.authors.lab.tools.kept_files import MAX_ADDED_FILES, with_changes
from nightloop.config.cache import cache_folder
from nightloop.problem.solver import Solver
from tests.authors.lab.sandboxed import call, example_repository, opened_lab, toy_problem, with_files
from tests.toy import Toy, solver

RUN_THE_DRAFT = 'python -c "import lab; print(lab.run(lab.TARGETS[0], seconds=1))"'


def shell(lab, command):
    return call(lab, "shell", command=command)


@pytest.fixture(
    scope="module", params=["bubblewrap", "process", pytest.param("docker", marks=pytest.mark.slow)]
)
def lab(request, tmp_path_factory):
    with opened_lab(toy_problem(tmp_path_factory.mktemp("toy")), request.param) as opened:
        yield opened


def test_the_example_in_the_description_runs_the_draft(lab):
    result = shell(lab, RUN_THE_DRAFT)
    assert (result.text, result.draft, result.failed) == ("10", None, False)


def test_edits_and_scripts_are_kept_and_deletions_too(lab):
    result = shell(lab, "sed -i s/10/7/ solver.py; mkdir mine; echo 'echo hello' > mine/hello.sh")
    assert result.draft.files == {"solver.py": solver(7).encode(), "mine/hello.sh": b"echo hello\n"}
    result = shell(
        dataclasses.replace(lab, draft=result.draft), f"sh mine/hello.sh; {RUN_THE_DRAFT}; rm -r mine"
    )
    assert result.text == "hello\n7\n[Deleted: mine/hello.sh.]"
    assert list(result.draft.files) == ["solver.py"]


def test_what_is_not_kept_is_named(lab):
    litter = "printf 'a\\0' > a.o; yes | head -c 300000 > big; ln -s /etc/passwd link; touch .hidden $'\\xff'"
    result = shell(
        lab, f"{litter}; python -m py_compile solver.py; python -c 'import os; os.mkfifo(\"pipe\")'"
    )
    assert result.draft is None
    for name in (
        "a.o (not text)",
        "big (over 256 KB)",
        "link (not a plain",
        "pipe (not a plain",
        ".hidden (",
    ):
        assert name in result.text
    assert "pycache" not in result.text


@pytest.mark.parametrize("files", [{"solver.py": "def warm_up(:"}, {"solver.py": "while True: pass"}, {}])
def test_a_broken_draft_can_be_mended(lab, files):
    result = shell(with_files(lab, files), "python -c 'print(1)' > solver.py")
    assert (result.draft.files, result.failed) == ({"solver.py": b"1\n"}, False)
    assert ("SyntaxError" in result.text) == ("warm_up" in files.get("solver.py", ""))


def test_a_failing_command_and_one_that_floods(lab):
    result = shell(lab, "sleep 1000 & seq 3000000; echo oh >&2; exit 3")
    assert result.failed
    assert result.text.startswith("1\n2\n")
    assert result.text.endswith("3000000\noh\n[Exit status 3.]")
    assert len(result.text) < 201_000


@pytest.mark.slow
def test_a_command_stops_within_the_time_that_is_left(lab):
    lab = dataclasses.replace(lab, bench=dataclasses.replace(lab.bench, allowance=6, seconds_spent=0))
    result = shell(lab, "echo so far | tee kept; sleep 1000")
    assert result.text == "so far\n[Kept: kept.]\n[Stopped at the time limit of 2 s.]"
    assert "no time left" in shell(lab, "true").text


def test_output_survives_a_command_that_ends_the_sandbox(lab):
    result = shell(lab, "echo so far; touch lost; sleep 1; kill -9 $PPID")
    assert result.failed and result.draft is None
    assert result.text.startswith("so far\n") and "No change to a file was kept" in result.text


def test_a_draft_is_compiled_once_and_only_when_it_may_be_run(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path))
    build = "import os, uuid\ndef warm_up(): open(f'{os.environ[\"LOOP_CACHE\"]}/{uuid.uuid4()}', 'x')\n"
    draft = {"solver.py": build + solver(1)}
    shell(with_files(lab, draft), "cat solver.py")
    assert not list(cache_folder("compiled").iterdir())
    first = shell(with_files(lab, draft), "ls $LOOP_CACHE; touch $LOOP_CACHE/litter")
    second = shell(with_files(lab, draft | {"notes.txt": "new"}), "ls $LOOP_CACHE")
    assert uuid.UUID(first.text) == uuid.UUID(second.text)
    assert len(list(cache_folder("compiled").iterdir())) == 1


def test_instances_with_arrays_arrive_whole(tmp_path):
    problem = toy_problem(tmp_path)
    loader = (
        "import numpy\ndef load(t): return {'a': [numpy.eye(2)], 'b': numpy.array([t]), 'c': numpy.ones(0)}"
    )
    Toy(tmp_path).write("problems/toy/problem.py", f"{(problem.folder / 'problem.py').read_text()}\n{loader}")
    with opened_lab(problem, "process") as lab:
        code = "import lab; i = lab.instance('b'); print(i['a'][0].tolist(), i['b'], i['c'])"
        assert shell(lab, f'python -c "{code}"').text == "[[1.0, 0.0], [0.0, 1.0]] ['b'] []"


def test_a_repository_is_whole_and_built_and_only_its_editable_files_change(tmp_path):
    with opened_lab(example_repository(tmp_path), "bubblewrap") as lab:
        result = shell(lab, "SEED=1 ./measure words; echo // >> bench/bench.c; echo oops >> src/hash.c")
        assert "probes" in result.text and "bench/bench.c (not editable" in result.text
        assert result.draft.files.keys() == lab.draft.files.keys()
        result = shell(dataclasses.replace(lab, draft=result.draft), "ls bench; sed -i /oops/d src/hash.c")
        assert result.text.startswith("bench.c\n") and "did not build" in result.text
        assert result.draft == lab.draft


OUTSIDE = ["../up", "/etc/x", "a//b", "a/./b", "", "a\\b"]
ODD = ["a\nb", "a\n", ".git/config", "__pycache__/x", "x" * 300, "SOLVER.py", "solver.py/inside"]


@pytest.mark.parametrize("path", OUTSIDE + ODD)
def test_a_forged_path_never_reaches_the_draft(path):
    draft = Solver.from_source("")
    after, refused = with_changes(draft, draft, {path: b"text"}, [])
    assert (after, list(refused)) == (draft, [path])


def test_a_draft_cannot_grow_without_limit():
    draft = Solver.from_source("")
    many, _ = with_changes(draft, draft, {f"f{number}": b"" for number in range(200)}, [])
    large, _ = with_changes(draft, draft, {f"f{number}": b"x" * 200_000 for number in range(9)}, [])
    assert (len(many.files), len(large.files)) == (1 + MAX_ADDED_FILES, 1 + 5)


LOOK_AROUND = """
roots=$(ls -d /* | grep -vE '^/(proc|sys|dev)$')
grep -rahoE '{word}-[a-z-]+' $roots /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | sort -u
cat {planted} 2>/dev/null
python -c 'import lab; print(lab.instance("hidden-one"))' 2>/dev/null
python -c 'import socket; socket.create_connection(("127.0.0.1", {port}), 5); print("connected")' 2>/dev/null
true
"""


@pytest.mark.parametrize("sandbox", ["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)])
def test_a_command_finds_the_development_instances_and_nothing_else(sandbox, tmp_path, monkeypatch):
    word = uuid.uuid4().hex
    problem, toy = toy_problem(tmp_path), Toy(tmp_path)
    loader = f"def load(target): return {{'base': 1, 'mark': '{word}-instance-' + target}}"
    toy.write("problems/toy/problem.py", f"{(problem.folder / 'problem.py').read_text()}\n{loader}")
    toy.write("problems/toy/records.csv", f"target,value,source\na,1,{word}-record\n")
    planted = toy.write("planted.txt", f"{word}-planted")
    monkeypatch.setenv("ANTHROPIC_API_KEY", f"{word}-dummy-key")
    with socket.create_server(("127.0.0.1", 0)) as server, opened_lab(problem, sandbox) as lab:
        address = server.getsockname()
        socket.create_connection(address).close()  # from the host, it can be reached
        result = shell(lab, LOOK_AROUND.format(word=word, planted=planted, port=address[1]))
    assert result.text.split() == [f"{word}-instance-a", f"{word}-instance-b"]
