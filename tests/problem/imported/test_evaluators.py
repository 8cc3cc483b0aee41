"""How each kind of evaluator is run, and what its result counts as."""

import shutil

import numpy as np
import pytest

from nightloop.problem.imported.inside.evaluation_result import EvaluationResult
from nightloop.problem.imported.inside.scores import read_result, score_of
from nightloop.workers.counters import counters_in
from tests.problem.imported.tasks import PROGRAM, SCRIPT, SHINKA, imported, run_cell
from tests.support import unavailable


def guessing(value):
    return PROGRAM.replace("return 1", f"return {value}")


@pytest.mark.parametrize(
    ("returned", "score"),
    [
        ({"combined_score": np.float32(0.5), "other": 9}, 0.5),
        ({"a": 1, "b": 2, "flag": True, "note": "fine"}, 1.5),
        ({"combined_score": 0.0, "error": None}, 0),
        ({"combined_score": 0.0, "error": False}, 0),
        ({"combined_score": -2, "error": 0.25}, -2),
        ({"metrics": {"combined_score": 3}, "artifacts": {"error": "One case was slow."}}, 3),
        (EvaluationResult({"a": 4}, {"log": b"\xff"}), 4),
    ],
)
def test_the_score_is_combined_score_or_else_the_mean(returned, score):
    result = read_result(returned)
    assert (result.error, score_of(result.metrics)) == ("", score)


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ({"combined_score": 0.9, "error": "It overflows."}, "It overflows."),
        (EvaluationResult({"combined_score": 0}, {"traceback": "KeyError"}), "KeyError"),
        ({"error": 0.0}, "reports an error"),
        ({"accuracy": 0.0, "error": 1.0}, "reports an error"),
        (EvaluationResult({"combined_score": 0.0, "error": 0.0}, {"error_type": "KeyError"}), "KeyError"),
        ({"combined_score": 1, "timeout": True}, "timeout"),
        ({"combined_score": 1, "correct": False}, "correct: false"),
        ({"combined_score": None, "a": 1}, "not a number"),
        (0.5, "not a dict"),
    ],
)
def test_an_error_is_no_score(returned, cause):
    assert cause in read_result(returned).error


@pytest.mark.parametrize("metrics", [{}, {"combined_score": float("nan")}, {"a": 1, "b": None}])
def test_a_score_has_to_be_a_finite_number(metrics):
    with pytest.raises(ValueError, match="number"):
        score_of(metrics)


@pytest.mark.slow
def test_a_later_stage_runs_only_above_the_threshold(tmp_path):
    evaluator = """
import runpy
from openevolve.evaluation_result import EvaluationResult
def evaluate_stage1(path):
    return {"combined_score": runpy.run_path(path)["guess"](), "quick": 1}
async def evaluate_stage2(path):
    return EvaluationResult(metrics={"combined_score": 50}, artifacts={"advice": "Go on."})
def evaluate_stage3(path):
    return {"combined_score": 99}
"""
    settings = "evaluator:\n  cascade_thresholds: [2, 60]"
    _, problem = imported(tmp_path, {"evaluator.py": evaluator, "config.yaml": settings})
    answer, log = run_cell(problem, tmp_path / "cell")
    assert problem.evaluate({}, answer, 1) == 1 and "1 is below 2" in log
    answer, log = run_cell(problem, tmp_path / "cell", guessing(2))
    assert counters_in(log) == {"combined_score": 50, "quick": 1} and "advice: Go on." in log
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        problem.evaluate({}, run_cell(problem, tmp_path / "cell", guessing("1 / 0"))[0], 1)


@pytest.mark.slow
def test_randomness_follows_the_seed_but_differs_between_processes(tmp_path):
    evaluator = """
import random, subprocess, sys, numpy
def child():
    return float(subprocess.check_output([sys.executable, "-c", "import random; print(random.random())"]))
def evaluate(path):
    draws = [random.random(), random.Random().random()]
    draws += [numpy.random.rand(), numpy.random.default_rng().random()]
    return dict(zip("abcdef", [*draws, child(), child()])) | {"fixed": random.Random(5).random()}
"""
    _, problem = imported(tmp_path, {"evaluator.py": evaluator})
    first, again, other = (
        run_cell(problem, tmp_path / "cell", seed=seed)[0]["metrics"] for seed in (1, 1, 2)
    )
    assert first == again and len(set(first.values())) == 7
    assert [name for name in first if first[name] == other[name]] == ["fixed"]


@pytest.mark.slow
def test_a_shinka_evaluator_keeps_its_private_metrics(tmp_path):
    _, problem = imported(tmp_path, {"evaluate.py": SHINKA})
    answer, log = run_cell(problem, tmp_path / "cell", guessing("seed"), seed=10)
    assert problem.evaluate({}, answer, 10) == 11
    assert counters_in(log)["runs"] == 3 and "aim higher" in log and "Keep going." in log
    assert "987654" not in f"{answer} {log}" and "held_back" not in f"{answer} {log}"
    for value, cause in (("-1", "A guess is negative"), ("1 / 0", "ZeroDivisionError")):
        with pytest.raises(ValueError, match=cause):
            problem.evaluate({}, run_cell(problem, tmp_path / "cell", guessing(value))[0], 1)


def test_a_shinka_evaluator_that_crashes_says_why(tmp_path):
    _, problem = imported(tmp_path, {"evaluate.py": "# --results_dir\nprint(987654)\n{}['size']\n"})
    answer, log = run_cell(problem, tmp_path / "cell")
    assert "no usable correct.json" in answer["error"] and "KeyError: 'size'" in answer["error"]
    assert "987654" not in log


@pytest.mark.slow
def test_a_script_gets_its_mode_and_finds_its_containers_folder(tmp_path):
    if not shutil.which("bash"):
        unavailable("bash is not installed")
    script = {"evaluator/evaluate.sh": SCRIPT["evaluator/evaluate.sh"].replace("\n", "\r\n")}
    _, problem = imported(tmp_path, SCRIPT | script)
    for target, score in (("train", 1), ("test", 100)):
        assert problem.evaluate({}, run_cell(problem, tmp_path / "cell", target=target)[0], 1) == score
    for value, cause in (("-1", "its status is error"), ("1 / 0", "ended with status 1")):
        assert cause in run_cell(problem, tmp_path / "cell", guessing(value))[0]["error"]


@pytest.mark.parametrize("nothing", [None, False, [], {}, ""])
@pytest.mark.parametrize("name", ["error", "traceback"])
def test_an_empty_sign_of_failure_is_no_failure(name, nothing):
    assert read_result({"combined_score": -2, name: nothing}).error == ""
    assert read_result(EvaluationResult({"a": 1}, {name: nothing})).error == ""
    assert read_result({"combined_score": 0, name: nothing, "failure_stage": "build"}).error == "build"


def test_a_metrics_file_that_was_cut_short_shows_nothing_private(tmp_path):
    evaluator = """
import json, sys
results_dir = sys.argv[sys.argv.index("--results_dir") + 1]
with open(f"{results_dir}/correct.json", "w") as file:
    json.dump({"correct": True}, file)
with open(f"{results_dir}/metrics.json", "w") as file:
    json.dump({"private": {"cases": [{"combined_score": 987654}], "seen": {1}}}, file, indent=1)
"""
    _, problem = imported(tmp_path, {"evaluate.py": evaluator})
    answer, log = run_cell(problem, tmp_path / "cell")
    assert "987654" not in f"{answer} {log}"
    assert "no usable metrics.json" in answer["error"]


@pytest.mark.parametrize(
    ("printed", "error"),
    [
        ('{"status": "success", "combined_score": 3, "artifacts": {"status": "optimal"}}', ""),
        (
            '{"status": "error", "combined_score": 3, "artifacts": {"status": "success"}}',
            "its status is error.",
        ),
        ('{"status": "success", "combined_score": 3}\n{"elapsed": 40}', ""),
        ('{"status": "timeout", "combined_score": 3}\n{"elapsed": 40}', "its status is timeout."),
    ],
)
def test_only_a_scripts_result_gives_its_score_and_status(tmp_path, printed, error):
    _, problem = imported(tmp_path, {"evaluate.sh": f"echo '{printed}'\n"})
    answer, _ = run_cell(problem, tmp_path / "cell")
    assert (answer["metrics"], answer["error"]) == ({"combined_score": 3}, error)


def test_every_shell_script_of_a_task_may_be_saved_on_windows(tmp_path):
    files = {
        "evaluator/evaluate.sh": '. ./settings.sh\necho "{\\"combined_score\\": $((SCORE + 1))}"\n',
        "evaluator/settings.sh": "set -eu\nSCORE=2\n",
    }
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    _, problem = imported(tmp_path, saved)
    answer, _ = run_cell(problem, tmp_path / "cell")
    assert (answer["metrics"], answer["error"]) == ({"combined_score": 3}, "")
