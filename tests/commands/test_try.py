"""`loop try`, `loop solve --solver` and their Python functions."""

import pytest

import nightloop
from tests.toy import Toy, solver


def counting(excess, iterations):
    return solver(f"print('{{\"iterations\": {iterations}}}') or {excess}")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_real_workers_give_the_gain_and_the_counters_and_nothing_is_written(tmp_path):
    toy = Toy(tmp_path / "workspace", start=counting(10, 100))
    toy.write("mine/solver.py", "from helper import EXCESS\n" + counting("EXCESS", 170))
    toy.write("mine/helper.py", "EXCESS = 5\n")
    before = contents(toy.root)
    done = toy.loop("try", "--problem", "toy", "mine", "--pairs", 4, HOME=str(tmp_path))
    assert done.code == 0 and "Settled: mine is better" in done.stdout
    result = done.json
    assert result["targets"]["a"]["gain"] == pytest.approx(5 / 117)
    assert result["gain"] == pytest.approx((5 / 117 + 5 / 111) / 2)
    assert result["interval"][0] < result["gain"] < result["interval"][1] and result["pairs"] == 4
    assert result["counters"] == {"iterations": {"solver": 170, "against": 100, "ratio": 1.7}}
    assert contents(toy.root) == before


@pytest.mark.slow
def test_a_failure_shows_its_cause_and_the_end_of_the_log(tmp_path):
    toy = Toy(tmp_path)
    toy.write("mine.py", solver("print('last \\x1b[2J words') or 1 / 0"))
    done = toy.start("try", "--problem", "toy", "mine.py", "--workers", 1)
    shown = done.communicate()[0]
    assert done.returncode == 1 and "ZeroDivisionError" in shown and '"pairs": 1,' in shown
    assert "last [2J words" in shown and "\x1b" not in shown


def test_the_other_side_is_the_champion_unless_one_is_named(inline_toy):
    toy = inline_toy(challenger=solver(5))
    mine, worse = toy.write("mine.py", solver(5, "# mine")), toy.write("worse.py", solver(20))
    assert nightloop.compare("toy", mine, workspace=toy.root).finding == "better"
    assert toy.run("--iters", 0).json["promoted"]
    assert nightloop.compare("toy", mine, workspace=toy.root).finding == "tie"
    result = nightloop.compare("toy", worse, mine, pairs=3, seconds=2, targets=["b"], workspace=toy.root)
    flags = ("--against", mine, "--pairs", 3, "--time", 2, "--targets", "b")
    assert toy.loop("try", "--problem", "toy", worse, *flags).json == result.model_dump(mode="json")
    assert (result.finding, list(result.targets), toy.pool.cells[-1].seconds) == ("worse", ["b"], 2)


def test_a_few_pairs_forecast_nothing(inline_toy):
    toy = inline_toy()
    mine = toy.write("mine.py", solver("5 if instance['base'] == 107 else 12"))
    result = nightloop.compare("toy", mine, pairs=3, workspace=toy.root)
    assert (result.finding, result.pairs_to_settle) == ("open", None)


def test_one_pair_settles_nothing(inline_toy):
    toy = inline_toy()
    result = nightloop.compare("toy", toy.write("mine.py", solver(5)), pairs=1, workspace=toy.root)
    assert result.finding == "open" and result.interval[0] < 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mine.py", "--targets", "a,hidden-one"], "is concealed"),
        (["mine.py", "--targets", "c"], "no target 'c'"),
        (["mine.py", "--pairs", "0"], "--pairs"),
        (["mine.py", "--against", "lost.py"], "Cannot read lost.py"),
        (["problems"], "holds no solver.py"),
    ],
)
def test_bad_input_is_refused_before_any_cell(inline_toy, monkeypatch, arguments, cause):
    toy = inline_toy()
    monkeypatch.chdir(toy.write("mine.py", solver(5)).parent)
    done = toy.loop("try", "--problem", "toy", *arguments)
    assert (done.code, toy.pool.cells) == (2, []) and cause in done.stderr


@pytest.mark.parametrize("start", [solver(10), "N = 10  # tune: 1..20\n" + solver("N")])
@pytest.mark.parametrize("foreign", ["mine.py", "folder"])
@pytest.mark.parametrize("command", [["try"], ["try", "own.py", "--against"], ["solve", "a", "--solver"]])
def test_foreign_code_needs_isolation(inline_toy, monkeypatch, command, foreign, start):
    toy = inline_toy(start=start)
    files = {"mine.py": solver(5), "own.py": start, "folder/solver.py": start, "folder/numpy.py": "x = 1"}
    for name, text in {**files, "loop.toml": ""}.items():
        toy.write(name, text)
    monkeypatch.chdir(toy.root)
    done = toy.loop(*command, foreign, "--problem", "toy")
    assert (done.code, toy.pool.cells) == (2, []) and f"not {foreign}" in done.stderr
    assert toy.loop(*command, foreign, "--problem", "toy", "--allow-unisolated").code == 0


def test_solve_uses_the_solver_that_is_named(inline_toy):
    toy = inline_toy()
    mine = toy.write("mine.py", solver(3))
    assert toy.loop("solve", "--problem", "toy", "a", "--solver", mine).json["solution"] == 3
    assert nightloop.solve("toy", "a", solver=mine, workspace=toy.root).solution == 3
