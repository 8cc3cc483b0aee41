"""Whole commands on solvers that are folders or programs. Every model's reply here is scripted."""

import os
import shutil

import pytest

from nightloop.files import read_tree
from nightloop.problem.finding import find_problem
from tests.authors.lab.sandboxed import call, opened_lab
from tests.support import unavailable
from tests.toy import Toy, solver
from tests.workers.cells import require

COMMANDS = '[solver]\nbuild = "sh -n main.sh && cat excess.sh main.sh > solve"\ncommand = "sh solve"'
WITH_TOOLS = {"PATH": os.environ["PATH"]}


def shell_toy(folder):
    toy = Toy(folder, manifest=COMMANDS)
    (toy.folder / "solver.py").unlink()
    toy.write("problems/toy/solver/excess.sh", "EXCESS=10  # tune: 0..10\n")
    toy.write("problems/toy/solver/main.sh", "echo $EXCESS\n")
    return toy


def compiled_example(folder, language, compiler):
    if not shutil.which(compiler):
        unavailable(f"{compiler} is not installed")
    toy = Toy(folder)
    assert toy.loop("new", "tour", "--language", language).code == 0
    return toy


def test_a_champion_changes_from_a_file_to_a_folder_and_back(inline_toy):
    toy = inline_toy(challenger=solver(8))
    best = toy.root / "best/toy"
    assert toy.run().json["promoted"]
    toy.write("mine/solver.py", solver(5))
    toy.write("mine/notes.txt", "first")
    assert toy.run("--candidate", toy.root / "mine").json["promoted"]
    assert read_tree(best / "solver") == read_tree(toy.root / "mine")
    assert not (best / "solver.py").exists()
    assert toy.loop("verify").code == 0

    (best / "solver/notes.txt").unlink()
    toy.write("best/toy/solver/notes.txt", "edited by hand")
    assert toy.loop("rollback", "--problem", "toy").code == 0
    assert (best / "solver.py").read_text(encoding="utf-8") == solver(8)
    assert [path.read_bytes() for path in best.glob("edited-*/notes.txt")] == [b"edited by hand"]


def test_an_unknown_language_is_named_and_nothing_is_written(inline_toy):
    toy = inline_toy()
    finished = toy.loop("new", "tour", "--language", "rst")
    assert "Did you mean 'rust'?" in finished.stderr
    assert [path.name for path in (toy.root / "problems").iterdir()] == ["toy"]


@pytest.mark.slow
def test_a_build_error_goes_back_to_its_author_and_the_repair_is_promoted(tmp_path):
    toy = shell_toy(tmp_path)
    broken = "FILE: main.sh\n```sh\nif echo $((EXCESS / 2))\n```\nFILE: NOTES.md\n```\nHalve it.\n```\n"
    mended = "FILE: main.sh\n```sh\necho $((EXCESS / 2))\n```\nDELETE: NOTES.md\n"
    toy.add_provider("author", generation=[broken], repair=[mended])
    toy.add_provider("reviewer")
    finished = toy.run("--model-chain", "author,reviewer", "--iters", 1)
    assert finished.json.get("promoted"), finished.stderr
    (asked,), (repair,) = toy.prompts("author", "generation"), toy.prompts("author", "repair")
    assert "FILE: excess.sh" in asked
    assert "LOOP_SECONDS" in asked
    assert "solve(instance" not in asked
    assert "The build exited with status 2: main.sh: " in repair
    assert read_tree(toy.root / "best/toy/solver").keys() == {"excess.sh", "main.sh"}


@pytest.mark.slow
def test_the_labs_tools_work_on_a_program(tmp_path):
    problem = find_problem("toy", shell_toy(tmp_path).root / "problems")
    with opened_lab(problem, "process", seconds=30) as lab:
        command = """sed -i s/=10/=4/ excess.sh; mkdir target; touch target/CACHEDIR.TAG
        python -c 'import lab; print(lab.as_json("b"), lab.run())'"""
        result = call(lab, "shell", command=command)
        assert (
            result.text == '{"base": 101} 4\n[Kept: excess.sh.]\n[Not kept: solve (not editable, or built).]'
        )
        swept = call(lab, "sweep", constants={"EXCESS": [0]}, rounds=2)
        assert "+8.78%" in swept.text


@pytest.mark.slow
def test_the_cpp_example_passes_its_check(tmp_path):
    finished = compiled_example(tmp_path, "cpp", "g++").loop("check", "tour", "--time", 1, **WITH_TOOLS)
    assert finished.code == 0, finished.stdout + finished.stderr
    assert "The tuner can change 2 constants" in finished.stdout


@pytest.mark.slow
def test_a_better_rust_solver_is_promoted_in_docker(tmp_path):
    require("docker")
    toy = compiled_example(tmp_path, "rust", "rustc")
    source = (toy.root / "problems/tour/solver/main.rs").read_text(encoding="utf-8")
    mine = toy.write("mine.rs", source.replace("f64 = 50.0", "f64 = 3.0"))
    options = ["--candidate", mine, "--iters", 0, "--sandbox", "docker"]
    finished = toy.loop("run", "--problem", "tour", *options, **WITH_TOOLS)
    assert finished.json.get("promoted"), finished.stderr
    assert (toy.root / "best/tour/solver/main.rs").read_bytes() == mine.read_bytes()
    assert toy.loop("verify").code == 0


@pytest.mark.slow
def test_solve_shows_the_last_words_of_a_program_that_crashed(tmp_path):
    toy = shell_toy(tmp_path)
    toy.write("problems/toy/solver/main.sh", "echo 'The instance has no stops.' >&2\nexit 3\n")
    target = find_problem("toy", toy.root / "problems").manifest.targets.development[0]
    finished = toy.loop("solve", "--problem", "toy", target, **WITH_TOOLS)
    assert "exited with status 3" in finished.json["error"]
    assert "The instance has no stops." in finished.json["error"]


STALE = {
    "build": "test excess -nt product && cp excess product; true",
    "command": "tr -d '\\\\000' < product",
}


@pytest.mark.slow
def test_a_binary_that_was_built_by_hand_is_older_than_its_source(tmp_path):
    toy = Toy(tmp_path, manifest='[solver]\nbuild = "{build}"\ncommand = "{command}"'.format(**STALE))
    (toy.folder / "solver.py").unlink()
    toy.write("problems/toy/solver/excess", "3\n")
    toy.write("problems/toy/solver/product", "10\0\n")
    assert toy.loop("solve", "a", "--problem", "toy", "--json", **WITH_TOOLS).json["solution"] == 3


@pytest.mark.slow
def test_a_module_may_have_the_name_of_one_of_pythons_own(tmp_path):
    toy = Toy(tmp_path)
    (toy.folder / "solver.py").unlink()
    toy.write("problems/toy/solver/select.py", "BEST = 3\n")
    toy.write("problems/toy/solver/solver.py", "from select import BEST\n" + solver("BEST"))
    assert toy.loop("solve", "a", "--problem", "toy", "--json").json["solution"] == 3
