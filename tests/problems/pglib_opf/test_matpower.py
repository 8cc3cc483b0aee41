import re
from contextlib import suppress
from math import inf, radians

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


def network(instance):
    return {key: np.asarray(value).tolist() for key, value in instance.items() if not key.startswith("case_")}


def test_the_sample_is_read_in_per_unit_with_matpowers_defaults(instance):
    expected = {
        "pd": [0, 0.5, 1.2],
        "bs": [0, 0, 0.05],
        "gen_bus": [0, 1],
        "pmin": [0, 0.1],
        "cost": [[5, 1000, 100], [7, 3000, 0]],
        "from_bus": [0, 0, 1],
        "to_bus": [1, 2, 2],
        "tap": [1, 0.98, 1],
        "shift": [0, radians(2), 0],
        "rate": [0.6, inf, 1],
        "angle_min": [radians(-30), -inf, -inf],
    }
    assert {key: network(instance)[key] for key in expected} == expected


SAVED_AS = {
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1 comment": lambda text: ("% Zürich's grid [1]\n" + text).encode("latin-1"),
    "commas": lambda text: re.sub(r"(\d)\t", r"\1, ", text),
    "no semicolons": lambda text: text.replace(";", ""),
    "tables on one line": lambda text: text.replace("\n\t", " ").replace(";\n]", "]"),
    "continuation": lambda text: text.replace("\t230", "... base kV\n 230"),
    "comments in tables": lambda text: text.replace("0.9;", "0.9; % it's 100% ];\n%\t9\t1;"),
    "block comment": lambda text: text + "%{\nmpc.baseMVA = 1;\n%}\nend\n",
    "names": lambda text: text + "mpc.bus_name = {\n'A % }';\n'B''s';\n};\nmpc.areas = [1 1];\n",
    "another variable": lambda text: text.replace("mpc", "grid"),
    "no dc lines": lambda text: text + "mpc.dcline = [];",
    "result columns": lambda text: text.replace("0.9;", "0.9\t31.2\t0\t0\t0;"),
    "infinite rate": lambda text: text.replace("0.12\t0\t0", "0.12\t0\tInf"),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_the_way_a_file_is_saved_changes_nothing(read, sample, instance, style):
    assert network(read(SAVED_AS[style](sample))) == network(instance)


def test_parts_out_of_service_are_left_out_and_written_back(problem, read, save, sample, instance, solve):
    for table, rows in {
        "bus": "9 4 70 0 0 0 1 1 0 230 1 1.1 0.9;",
        "gen": "7 0 0 9 -9 1 100 0 900 0; 9 0 0 9 -9 1 100 1 900 0;",
        "gencost": "1 0 0 1 0 0 0; 2 0 0 1 0 0 0;",
        "branch": "1 7 0 0 0 0 0 0 0 0 0 0 0; 1 9 0 0.1 0 0 0 0 0 0 1 0 0;",
    }.items():
        sample = sample.replace(f"mpc.{table} = [", f"mpc.{table} = [{rows}")
    larger = read(sample)
    assert network(larger) == network(instance)
    assert "5 more parts out of service" in problem.describe(larger)

    solution = solve(larger)
    value = problem.evaluate(larger, solution)
    path = save(problem.write_solution(larger, solution, value))
    again, stated = problem.read_solution(path, larger)
    assert stated == value == pytest.approx(problem.evaluate(larger, again), rel=1e-14)
    assert problem.describe(problem.read_instance(path)) == problem.describe(larger)
    with pytest.raises(ValueError, match=r"line 6: mpc\.bus has 4 rows, not 3"):
        problem.read_solution(path, instance)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2\t0\t0\t2", "1\t0\t0\t2", "line 21: piecewise-linear costs"),
        ("7\t0;\n", "7\t0;\n2 0 0 1 0 0 0\n2 0 0 1 0 0 0", "line 22: reactive power costs"),
        ("2\t0\t0\t2", "2\t0\t0\t4", "line 21: up to 3 cost terms"),
        ("mpc.gencost", "mpc.dcline = [1 7 1];\nmpc.gencost", "line 19: DC lines"),
        ("mpc.gencost", "mpc.reserves.req = 50;\nmpc.gencost", "line 19: reserves"),
        ("mpc.gencost", "mpc = scale_load(2, mpc);\nmpc.gencost", "line 19: .* runs MATLAB code"),
        ("mpc.gencost", "mpc.costs", r"sets no mpc\.gencost"),
        ("80\t-80\t1\t100\t1\t150\t10", "0\t-80\t1\t100\t1\t0\t-10", "line 12: dispatchable loads"),
        ("= 100;", "= 100 & 2;", "line 4: '100 & 2' is not a number"),
        ("= 100;", "= 0;", r"line 4: mpc\.baseMVA is 0"),
        ("120", "NaN", "line 8: 'NaN' is not a number"),
        ("120", "Inf", "line 8: only a limit may be as large as inf"),
        ("120", "120,5", "line 8: .* 13 values, but this has 14"),
        ("\t7\t1\t", "\t20\t1\t", "line 8: an earlier row already has bus number 20"),
        ("\t1\t3\t", "\t1\t2\t", "line 5: no bus is a reference"),
        ("20\t7\t", "20\t8\t", "line 17: there is no bus 8"),
        ("0.015\t0.09", "0\t0", "line 17: the branch has no impedance"),
        ("150\t10", "5\t10", "line 12: Pmax is below Pmin 10"),
        ("7\t0;\n];", "7\t0;", "line 19: .* cut short"),
    ],
)
def test_a_broken_or_unsupported_case_is_refused_by_line(read, sample, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(sample.replace(old, new))


def test_the_size_is_limited(problem, read, sample, monkeypatch):
    monkeypatch.setattr(problem.matlab, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="more than 100 bytes"):
        read(sample)


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    noise=st.binary(max_size=12) | st.text("[]{};=.%'-049e \n", max_size=4).map(str.encode), data=st.data()
)
def test_any_bytes_give_a_result_or_a_value_error(problem, read, save, sample, noise, data):
    start, length = data.draw(st.integers(0, len(sample))), data.draw(st.integers(0, 8))
    instance = read(sample)
    for content in (noise, sample[:start].encode() + noise + sample[start + length :].encode()):
        with suppress(ValueError):
            assert np.isfinite(read(content)["cost"]).all()
        with suppress(ValueError):
            assert len(problem.read_solution(save(content), instance)[0]["vm"]) == 3
