import csv
import subprocess
import sys
import tomllib
from contextlib import suppress

import highspy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightloop.problem.code import import_from_folder
from tests.support import ROOT, benchmark_data

BEST = [3, 1, 7]
SOLVERS = ["solver", "baseline", "challengers.adaptive_lns"]


def test_a_maximum_is_negated_inside_and_shown_as_the_file_means_it(problem, instance):
    assert problem.evaluate(instance, BEST) == -29
    assert problem.display_value(instance, -29) == 29
    assert problem.write_solution(instance, BEST, -29) == "=obj= 29\ntrucks 3\nopen 1\nload 7\n"
    assert problem.describe(instance).startswith("maximise over 3 columns (2 integer)")


@pytest.mark.parametrize(
    ("solution", "message"),
    [
        ({"trucks": 3}, "a list of 3 numbers, not dict"),
        ([0] * 1_000_000, "1000000 values for 3 columns"),
        ([3, True, 7], "open is True"),
        ([3, "1", 7], "open is '1'"),
        ([3, [1], 7], r"open is \[1\]"),
        ([3, 1, float("nan")], "load is nan"),
        ([3, 1, 10**400], "load is 1000"),
        ([2.5, 1, 7], "trucks is 2.5, not an integer"),
        ([2, 1, 7.000002], "load is 7.000002, outside"),
        ([4, 1, 3.00001], "constraint 1 "),
        ([1, 0, 0], "constraint 3 "),
        ([3, 9e-7, 0.9], "constraint 2 "),  # a big M times the integrality tolerance
    ],
)
def test_bad_solutions_are_refused(problem, instance, solution, message):
    with pytest.raises(ValueError, match=message):
        problem.evaluate(instance, solution)


def test_noise_within_the_tolerance_is_accepted(problem, instance):
    assert problem.evaluate(instance, [3 + 9e-7, 1, 7 + 9e-7]) == pytest.approx(-29, abs=2e-6)


def test_huge_values_cannot_hide_a_violation_or_a_cost(problem, read):
    model = "ROWS\n N c\n L r\nCOLUMNS\n a c 1 r 1\n b c 1 r 1\n d c -1 r -1\nRHS\n R r 2\nENDATA"
    assert problem.evaluate(read(model), [1e18, 2, 1e18]) == 2
    with pytest.raises(ValueError, match="constraint 1 comes to 3"):
        problem.evaluate(read(model), [1e18, 3, 1e18])


def test_a_semicontinuous_column_is_zero_or_within_its_bounds(problem, read, sample):
    instance = read(sample.replace("UP BND       load", "LO BND load 4\n SC BND load"))
    assert problem.evaluate(instance, [3, 0, 0]) == -19
    with pytest.raises(ValueError, match="load is 2"):
        problem.evaluate(instance, [3, 1, 2])


def test_release_needs_the_claimed_value(problem, instance):
    problem.release_check(instance, BEST, -29)
    with pytest.raises(ValueError, match=r"reaches 29\.0, not the claimed 30"):
        problem.release_check(instance, BEST, -30)


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("\ufeff=obj=\t19\r\n\r\ntrucks\t3\r\n", 19),
        ("# Solution for model SAMPLE\n# Objective value = 1.9e+01\ntrucks 3\nload 0\n", 19),
        ("solution status: optimal solution found\nobjective value:   19\ntrucks  3 \t(obj:3)\n", 19),
        ("trucks 3.0", None),
    ],
)
def test_solution_files(problem, instance, save, text, stated):
    assert problem.read_solution(save(text), instance) == ([3, 0, 0], stated)


def test_a_solution_file_that_highs_wrote(problem, instance, tmp_path):
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("threads", 1)  # the first run fixes this for the whole process
    highs.readModel(str(ROOT / "tests/problems/miplib_heur/sample.mps"))
    highs.run()
    highs.writeSolution(str(tmp_path / "highs.sol"), 0)
    assert problem.read_solution(tmp_path / "highs.sol", instance) == (BEST, 29)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trucks 3\nvans 2", "line 2: expected a column.*vans"),
        ("trucks 3\ntrucks 2", "line 2: column trucks appears twice"),
        ("trucks inf", "line 1: 'inf' is not a finite"),
        ("=infeas=", "line 1: .* infeasible"),
        ("\n", "holds no solution"),
    ],
)
def test_broken_solution_files(problem, instance, save, text, message):
    with pytest.raises(ValueError, match=message):
        problem.read_solution(save(text), instance)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([b"trucks ", b"=obj= ", b"\n", b"1", b"e999"]) | st.binary(max_size=4)))
def test_any_bytes_give_a_solution_or_a_value_error(problem, read, sample, save, parts):
    instance = read(sample)
    with suppress(ValueError):
        solution, _ = problem.read_solution(save(b"".join(parts)), instance)
        assert np.isfinite(solution).sum() == 3


def test_records_are_parsed(problem):
    assert problem.parse_records("=opt= a 1.5\n=best=  b -2e3\n=inf= c\n") == {"a": 1.5, "b": -2000}
    with pytest.raises(ValueError, match=r"not a \.solu file"):
        problem.parse_records("<html>Moved</html>")


def test_the_bundled_records_are_miplibs(problem, folder):
    published = problem.parse_records(
        benchmark_data("miplib/miplib2017-v36.solu").read_text(encoding="utf-8")
    )
    with (folder / "records.csv").open(encoding="utf-8") as table:
        ours = {row["target"]: float(row["value"]) for row in csv.DictReader(table)}
    assert len(ours) == 27
    assert ours.items() <= published.items()


def test_targets_are_reproducible_and_the_brief_names_no_concealed_one(problem, folder):
    config = tomllib.loads((folder / "problem.toml").read_text(encoding="utf-8"))
    for target in config["targets"]["confirmation"]:
        np.testing.assert_equal(problem.load(target), problem.load(target))
    assert not np.array_equal(problem.generate(2**63 - 1)["cost"], problem.generate(1)["cost"])
    brief = (folder / "brief.md").read_text(encoding="utf-8")
    assert not [
        name for part in ("targets", "public") for name in config[part]["confirmation"] if name in brief
    ]
    with pytest.raises(ValueError, match="'knapsack-1' is not a generated target"):
        problem.load("knapsack-1")


def test_the_problem_needs_only_numpy():
    code = "import sys; sys.modules.update(highspy=None, scipy=None, nightloop=None)\n"
    code += "from problems.miplib_heur import problem as p; print(p.evaluate(p.generate(1), None))"
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "ValueError: a solution is a list" in result.stderr


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("integers", [True, False])
def test_solvers_find_the_optimum_of_the_sample(problem, folder, instance, name, integers):
    instance["integer"] &= integers
    *_, last = import_from_folder(folder, name).solve(instance, 60, 1)
    assert problem.evaluate(instance, last.tolist()) == pytest.approx(-29 if integers else -32.999972)


@pytest.mark.parametrize("name", SOLVERS)
def test_solvers_give_no_answer_for_an_infeasible_model(folder, instance, name):
    instance["row_upper"][0] = -1
    assert list(import_from_folder(folder, name).solve(instance, 60, 1)) == []


def test_the_challengers_moves_improve_a_poor_point_and_stay_feasible(problem, folder):
    lns = import_from_folder(folder, "challengers.adaptive_lns")
    lns.STEP_SECONDS = 60  # so that nodes, not the machine's speed, limit a move
    instance = problem.FAMILIES["auction"](np.random.default_rng(1), items=20, bids=60)
    for choose in ("scattered", "connected", "consecutive", "unlike_relaxation", "reassigned"):
        for dives in (True, False):
            found = []
            search = lns.Search(instance, 1000, 1, found.append)
            move = lns.Move(getattr(search, choose), dives)
            assert any(search.step(move) for _ in range(10))
            search.kick(move)
            assert problem.evaluate(instance, search.current.tolist()) >= search.best_value
            assert problem.evaluate(instance, found[-1].tolist()) == search.best_value < 0
