"""Solution files. Those in solutions/ are as each solver wrote them for shop.mps."""

import re
from pathlib import Path

import highspy
import pytest

FOLDER = Path(__file__).parent / "solutions"
BEST, RELAXED = [2, 0, 2, 1], [1.55, 0, 1.8, 2.5]


@pytest.fixture
def read_shop(problem, save):
    shop = problem.read_instance(FOLDER / "shop.mps")
    return lambda text: problem.read_solution(save(text), shop)


def text_of(name):
    return (FOLDER / name).read_text(encoding="utf-8")


def written_by_highs(folder, style, relaxed=False):
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("threads", 1)  # the first count that a process uses is the only one it can use
    highs.readModel(str(FOLDER / "shop.mps"))
    highs.setOptionValue("solve_relaxation", relaxed)
    highs.run()
    highs.writeSolution(str(folder / "highs.sol"), style)
    return (folder / "highs.sol").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "point", "stated"),
    [
        *((f"{name}.sol", BEST, -21) for name in ("cbc", "cbc-all", "cplex", "gurobi", "scip")),
        ("cbc-csv.sol", BEST, None),
        ("gurobi.json", BEST, -21),
        *((f"glpk-{name}.sol", BEST, -21) for name in ("print", "raw")),
        *((f"glpk-{name}.sol", RELAXED, -22.45) for name in ("lp-print", "lp-raw", "ipt-raw")),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", " \r\n\r\n"])
def test_each_solvers_layout_is_read(read_shop, name, point, stated, line_end):
    found = read_shop(text_of(name).replace("\n", line_end))
    assert found == (pytest.approx(point, abs=1e-6), pytest.approx(stated))


@pytest.mark.parametrize("name", ["cbc.sol", "scip.sol"])
def test_spaces_that_were_pasted_from_a_web_page_are_spaces(read_shop, name):
    assert read_shop(text_of(name).replace(" ", "\xa0")) == (pytest.approx(BEST), -21)


@pytest.mark.parametrize("style", range(5), ids=["raw", "pretty", "glpk-raw", "glpk-print", "sparse"])
@pytest.mark.parametrize(("relaxed", "point", "stated"), [(False, BEST, -21), (True, RELAXED, -22.45)])
def test_each_of_highs_styles_is_read(read_shop, tmp_path, style, relaxed, point, stated):
    found = read_shop(written_by_highs(tmp_path, style, relaxed))
    assert found == (pytest.approx(point, abs=1e-6), pytest.approx(stated))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (text_of("highs-old.sol"), "line 1: expected a column"),
        (text_of("gurobi.mst"), "no value for column c"),
        (text_of("cplex.mst"), "holds 3 solutions"),
        (re.sub(r'.*name="c".*\n', "", text_of("cplex.sol")), "no value for column c"),
        (text_of("cplex.sol")[:-30], "XML"),
        (text_of("cplex.sol").replace('"idle"', '"other"'), "no column 'other'"),
        (text_of("gurobi.json").replace("VarName", "VTag"), "VarName"),
        (text_of("glpk-raw.sol").replace("mip 2 4", "mip 2 5"), "5 columns, but the model has 4"),
        (text_of("glpk-raw.sol").replace("4 o", "4 n"), "holds no solution"),
        (text_of("glpk-print.sol").replace("INTEGER OPTIMAL", "INTEGER EMPTY"), "holds no solution"),
        (text_of("cbc.sol").replace("Optimal", "Integer infeasible"), "holds no solution"),
        ("Model status\nInfeasible\n\n# Primal solution values\nNone\n", "holds no solution"),
        ("Model status\nOptimal\nObjective -21\n# Variables 2\na 2\nc 1\n", "holds no solution"),
        ("Objective -21\n# Rows 2\nwood 11\n", "line 3: expected a column"),
        ("<solution/>", "holds 0 solutions"),
    ],
    ids=lambda text: text[:30],
)
def test_an_unknown_or_partial_layout_is_never_read_as_zeros(read_shop, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_shop(text)


@pytest.mark.parametrize("style", range(5))
def test_a_file_from_highs_that_is_cut_short_is_right_or_refused(read_shop, tmp_path, style):
    lines, refused = written_by_highs(tmp_path, style).splitlines(keepends=True), 0
    for count in range(len(lines)):
        try:
            point, _ = read_shop("".join(lines[:count]))
        except ValueError:
            refused += 1
        else:
            assert point == pytest.approx(BEST)
    assert refused >= 6
