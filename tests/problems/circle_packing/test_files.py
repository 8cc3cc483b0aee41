import csv
import re
import tomllib
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

PAIR = [["0.25", "0.3", "0.2"], ["0.75", "0.7", "0.25"]]
PLAIN = "0.25 0.3 0.2\n0.75 0.7 0.25\n"
DOWNLOAD = "#\n# x-coord y-coord radius\n 1 -0.25 -0.2 0.2\n 2 0.25 0.2 0.25\n# ----\n#  sumradii =  0.45\n"
seeded = settings(derandomize=True, database=None, deadline=None)


def exact(solution):
    return [[Decimal(str(value)) for value in circle] for circle in solution]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        DOWNLOAD,
        f"```text\n{PLAIN}```\n",
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode("utf-16"),
        PLAIN.replace(" ", "\t").replace(".", ","),
        "0.25\nJosé Núñez, 2nd try\n-0.25 -0.2 0.2\n\n0.25 0.2 0.25".encode("latin-1"),
        "2\n2.5e-1 .3 +0.2  # the small one\n7.5E-01 0.70 0.25\n",
        "My packing\nX,Y,Radius\n0.25,0.3,0.2\n,,\n0.75, 0.7, 0.25,\n",
        ",x,y,r\n0,0.25,0.3,0.2\n1,0.75,0.7,0.25\n",
        '"r";"x";"y"\n"0,2";"0,25";"0,3"\n"0,25";"0,75";"0,7"\n',
        'x,y,r\n"0,25","0,3","0,2"\n"0,75","0,7","0,25"\n',
        "# r x y\n0.2 0.25 0.3\n0.25 0.75 0.7\n",
        "[[0.25, 0.3, 0.2], [0.75, 0.7, 0.25]]",
    ],
)
def test_a_packing_reads_the_same_however_it_was_saved(read, content):
    assert exact(read(content, "2")[0]) == exact(PAIR)


def test_a_stated_sum_is_reported(read):
    assert read(DOWNLOAD, "2")[1] == 0.45
    assert read(PLAIN, "2")[1] is None


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "no circles"),
        ("[]", "no circles"),
        (PLAIN + "#N/A 0.1 0.1\n", "line 3: #N/A is not a number"),
        (PLAIN + "0.1 0.1\n", "line 3: found 2 values"),
        ("0.1 0.1\n", "line 1: expected `x y r`"),
        ("0.1 0.2 0.3 0.4\n", "line 1: expected `x y r`"),
        (PLAIN + "0.1 nan 0.1\n", "line 3: 'nan' is not a finite"),
        ("nan nan 0.1\n" + PLAIN, "line 1: 'nan' is not a finite"),
        ("[[0.5, 0.5, 0.1],\n[0.1,]]", "line 2: not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("0.5 0.5 0." + "1" * 10_000, "line 1: longer than"),
        ("0 0 1\n" * 10_001, "line 10001: more than the limit"),
        (" " * 4_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:25],
)
def test_a_broken_file_is_refused_with_the_place_and_cause(read, content, reason):
    with pytest.raises(ValueError, match=reason):
        read(content, "2")


@pytest.mark.parametrize("suffix", [".pck", ".PCK", ".txt", ".csv", ".json", ""])
def test_a_written_file_keeps_every_digit(problem, read, suffix):
    packing = [[1e-30, 0.1 + 0.2, 1e-30], [0.5, "0.5" + "0" * 60 + "1", 1 / 3]]
    text = problem.write_solution({"n": 2}, packing, 1 / 3, suffix=suffix)
    assert exact(read(text, "2")[0]) == exact(packing)


@pytest.mark.parametrize("suffix", [".pck", ".txt"])
@pytest.mark.parametrize(
    "circle", [[0.5, 0.5, 0.5], [0.1, 0.1, 0.1], [0.9, 0.9, 0.1], [0.5, 0.5, 5e-324], [1e-300] * 3]
)
def test_a_lone_circle_reads_back_in_the_same_place(problem, read, circle, suffix):
    solution, _ = read(problem.write_solution({"n": 1}, [circle], circle[2], suffix=suffix), "1")
    assert exact(solution) == exact([circle])
    assert problem.evaluate({"n": 1}, solution) == circle[2]


def test_a_pck_file_is_centred_and_sorted_by_radius(problem):
    text = problem.write_solution({"n": 2}, PAIR[::-1], 0.45)
    assert text == "0.25\nnightloop\n-0.25 -0.2 0.2\n0.25 0.2 0.25\n"


@seeded
@given(
    st.binary() | st.lists(st.sampled_from([*'0 1.,;e-#[]"\n\tx', "0.5 ", "x y r\n", "sum "])).map("".join)
)
def test_any_bytes_give_a_value_or_a_value_error(problem, read, content):
    with suppress(ValueError):
        assert 0 <= problem.evaluate({"n": 1}, read(content, "1")[0]) <= 0.5


@seeded
@given(st.text() | st.text("0123456789 .e-\n"))
def test_any_text_gives_records_or_a_value_error(problem, text):
    with suppress(ValueError):
        assert min(problem.parse_records(text).values()) > 0


def test_the_record_table_is_read(problem):
    assert problem.parse_records("# N sum\r\n  1\t0.5\r\n\r\n 26  2.6359\r\n") == {"1": 0.5, "26": 2.6359}
    with pytest.raises(ValueError, match="no line"):
        problem.parse_records("<html>Moved</html>")
    with pytest.raises(ValueError, match=r"line 2: 26\.3 cannot be"):
        problem.parse_records("1 0.5\n26 26.3\n")


def test_every_target_has_a_record_and_the_brief_names_no_concealed_one(problem, folder):
    targets = tomllib.loads((folder / "problem.toml").read_text(encoding="utf-8"))["targets"]
    records = csv.DictReader((folder / "records.csv").read_text(encoding="utf-8").splitlines())
    assert {str(problem.load(row["target"])["n"]) for row in records} >= {
        *targets["development"],
        *targets["confirmation"],
    }
    brief = (folder / "brief.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\d+", brief)).isdisjoint(targets["confirmation"])
