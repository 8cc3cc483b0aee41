"""The public Python functions."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nightloop
from tests.cli.test_commands import SQUARE
from tests.support import ROOT
from tests.toy import Toy, solver


def test_a_run_promotes_and_each_result_is_the_commands_json(inline_toy):
    toy = inline_toy(challenger=solver(5))
    result = nightloop.run("toy", workspace=str(toy.root), iters=0, run_id="r", targets=["a", "b"])
    assert isinstance(result, nightloop.RunResult) and result.promoted
    assert result.model_dump(mode="json") == toy.run("--run-id", "r").json

    solved = nightloop.solve("toy", "a", workspace=toy.root, seconds=2, seed=7)
    assert (solved.value, solved.solution, solved.solver_hash) == (112, 5, result.champion_hash)
    assert (toy.pool.cells[-1].seconds, toy.pool.cells[-1].seed) == (2, 7)
    assert solved.model_dump() == toy.loop("solve", "--problem", "toy", "a", "--time", 2).json

    verified = nightloop.verify(workspace=toy.root)
    assert verified.ok and verified.problems[0].champion_hash == result.champion_hash
    assert verified.model_dump() == toy.loop("verify").json


def test_damage_is_a_result_of_verify(inline_toy):
    toy = inline_toy(challenger=solver(5))
    nightloop.run("toy", workspace=toy.root, iters=0)
    toy.write("best/toy/solver.py", solver(0))
    verified = nightloop.verify("toy", workspace=toy.root)
    assert not verified.ok and "solver.py" in verified.faults[0]


def test_a_dry_run_gives_a_preview_and_none_leaves_a_setting_to_loop_toml(inline_toy):
    toy = inline_toy()
    toy.configure("time = 7")
    plan = nightloop.run("toy", workspace=toy.root, dry_run=True, time=None, targets="b")
    assert isinstance(plan, nightloop.Preview) and (plan.seconds, plan.targets) == (7, ("b",))
    assert not (toy.root / "runs").exists()


@pytest.mark.parametrize("candidate", ["mine.py", Path("mine.py"), ["mine.py"], (Path("mine.py"),)])
def test_a_relative_path_starts_at_the_current_folder(inline_toy, monkeypatch, candidate):
    toy = inline_toy()
    monkeypatch.chdir(toy.write("elsewhere/mine.py", solver(2)).parent)
    assert nightloop.run("toy", workspace="..", candidate=candidate, dry_run=True).entrants == ["mine.py"]


def test_an_instance_may_be_a_dict(inline_toy):
    assert nightloop.solve("toy", {"base": 1000}, workspace=inline_toy().root).value == 1010


@pytest.mark.parametrize("kind", [str, Path])
def test_an_instance_may_be_a_file(tmp_path, kind):
    toy = Toy(tmp_path)
    for path in (ROOT / "problems/cvrp").glob("*.*"):
        toy.write(f"problems/cvrp/{path.name}", path.read_text(encoding="utf-8"))
    toy.write("problems/cvrp/solver.py", solver("[[2, 3], [1]]"))
    solved = nightloop.solve("cvrp", kind(toy.write("a.vrp", SQUARE)), workspace=tmp_path, seconds=20)
    assert (solved.value, solved.solution) == (180, [[2, 3], [1]])


@pytest.mark.parametrize(
    ("function", "arguments", "keywords", "words"),
    [
        ("run", ["toy"], {"min_efect": 1}, "no keyword 'min_efect'. Did you mean 'min_effect'"),
        ("run", ["toy"], {"workspce": None}, "Did you mean 'workspace'"),
        ("run", ["toy"], {"seed_count": 0}, "seed_count cannot be 0"),
        ("run", ["toy"], {"run_id": "../up"}, "run_id cannot be '../up'"),
        ("run", ["toy"], {"mission": "a\0b"}, "mission cannot be"),
        ("run", ["tyo"], {}, "Did you mean 'toy'"),
        ("run", [None], {}, "problem cannot be None"),
        ("solve", ["toy", "a"], {"second": 1}, "Did you mean 'seconds'"),
        ("solve", ["toy", "a"], {"seconds": 0}, "seconds cannot be 0"),
        ("solve", ["toy", "a"], {"seed": -1}, "seed cannot be -1"),
        ("solve", ["toy", 3], {}, "instance cannot be 3"),
        ("solve", ["toy", {"base": {1}}], {}, "instance['base'] is a set"),
        ("solve", ["toy", Path("a")], {}, "reads no instance files"),
        ("solve", [None, "a"], {}, "problem cannot be None"),
        ("verify", [], {"workspace": 3}, "workspace cannot be 3"),
        ("verify", [3], {}, "problem cannot be 3"),
    ],
)
def test_a_mistake_is_named_as_python_spells_it(inline_toy, function, arguments, keywords, words):
    with pytest.raises(nightloop.UsageError) as raised:
        getattr(nightloop, function)(*arguments, **{"workspace": inline_toy().root, **keywords})
    assert words in str(raised.value) and "--" not in str(raised.value)


def test_an_error_of_the_operating_system_becomes_one_of_ours(inline_toy):
    toy = inline_toy()
    toy.pool.faults.append(OSError(28, "No space left on device"))
    with pytest.raises(nightloop.MachineError, match="No space left"):
        nightloop.solve("toy", "a", workspace=toy.root)


@pytest.mark.slow
def test_real_workers_in_two_threads_print_nothing_and_leave_signals_alone(tmp_path, capfd):
    def night(name):
        root = Toy(tmp_path / name, challenger=solver(5)).root
        result = nightloop.run("toy", workspace=root, iters=0, workers=1)
        return result.promoted, nightloop.solve("toy", "a", workspace=root).value

    handlers = list(map(signal.getsignal, signal.valid_signals()))
    with ThreadPoolExecutor() as threads:
        other = threads.submit(night, "other")
        assert night("main") == other.result() == (True, 112)
    assert list(map(signal.getsignal, signal.valid_signals())) == handlers
    assert tuple(capfd.readouterr()) == ("", "")


def test_importing_the_package_loads_nothing_but_its_errors():
    code = "import sys, nightloop; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name for name in modules if name.startswith(("nightloop", "pydantic", "numpy"))}
    assert ours == {"nightloop", "nightloop.errors"}


def test_every_public_name_exists_and_is_in_the_manual():
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    for name in nightloop.__all__:
        assert hasattr(nightloop, name) and f"`{name}`" in manual, name
