import csv
import json
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

# For 1x2x2, with rows that the readers must keep although they are no scheme.
ROWS = {"u": [[1, -2], [0, -1]], "v": [[0, 1, 0, 0], [1, 0, 0, 3]], "w": [[1, 0], [-1, 1]]}
PRODUCTS = "(a11-2*a12)*(b12)*(c11)\n(-a12)*(b11+3*b22)*(-c11+c21)\n"
seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    "content",
    [
        PRODUCTS,
        PRODUCTS.upper().replace("\n", "\r\n").encode("utf-8-sig"),
        PRODUCTS.replace(")*(", ")(").encode("utf-16"),
        "# two products\n\n(a11 - 2 a12) * b12 * c11\r-a12*(b11 + 3*b22)*(-(c11 - c21))",
        "b12*(a11-2*a12)*c11\n-1*a12*(b11+3*b22)*(c21-c11)",
        json.dumps(ROWS),
        f"```json\n{json.dumps(ROWS)}\n```\n",
        json.dumps({name.upper(): rows for name, rows in ROWS.items()}).encode("utf-16"),
    ],
)
def test_a_scheme_reads_the_same_however_it_was_saved(read, content):
    assert read(content, "1x2x2") == (ROWS, None)


@pytest.mark.parametrize("head", [{"n": 1, "m": 2, "p": 2, "rank": 5}, {"n": [1, 2, 2], "m": 5, "z2": False}])
def test_both_json_layouts_state_a_rank_and_a_size(read, head):
    assert read(json.dumps(head | ROWS), "1x2x2") == (ROWS, 5)
    with pytest.raises(ValueError, match=r"size \[1, 2, 2\], not 2x2x1"):
        read(json.dumps(head | ROWS), "2x2x1")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("\n", "no products"),
        ("// mine\n" + json.dumps(ROWS), "line 1: not valid JSON"),
        (PRODUCTS + "a11*b11", "line 3: a product needs three factors"),
        ("a11*b11*c12", "line 1: c12 is outside c11 to c21"),
        ("(a11+b11)*b11*c11", "line 1: .* not a sum of entries of one matrix"),
        ("(a11a12)*b11*c11", "line 1: .* not a sum"),
        ("a11+a12*b11*c11", "line 1: expected a product"),
        ("(a11)-(b11)*c11", "line 1: expected a product"),
        ("(a11+a12*b11*c11", "line 1: expected a product"),
        ("a11*b11*c11/3", "line 1: fractions are not supported"),
        ('{"u": [],\n"v": [}', "line 2: not valid JSON"),
        ('{"u": []}', "no v or w"),
        (json.dumps(ROWS | {"rank": "two"}), "stated rank 'two'"),
        ('{"u": ' + "1" * 10_000 + "}", "10,000 digits"),
        ("[" * 100_000, "nested too deeply"),
        ("a11*b11*c11\n" * 1025, "line 1025: more than the limit"),
        ("(" * 10_001, "line 1: longer than"),
        (" " * 8_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:25],
)
def test_a_broken_file_is_refused_with_the_place_and_cause(read, content, reason):
    with pytest.raises(ValueError, match=reason):
        read(content, "1x2x2")


def rows(width):
    return st.lists(st.lists(st.integers(-3, 3), min_size=width, max_size=width), min_size=2, max_size=2)


@seeded
@given(st.fixed_dictionaries({"u": rows(2), "v": rows(6), "w": rows(3)}), st.sampled_from([".json", ".exp"]))
def test_a_written_file_reads_back(problem, read, scheme, suffix):
    assert read(problem.write_solution(problem.load("1x2x3"), scheme, 2, suffix=suffix), "1x2x3")[0] == scheme


def test_the_ending_chooses_the_format(problem):
    instance = problem.load("1x2x2-mod2")
    assert problem.write_solution(instance, ROWS, 2, suffix=".exp") == PRODUCTS
    assert json.loads(problem.write_solution(instance, ROWS, 2))["ring"] == "Z2"


keys = st.sampled_from([*"uvwnmp", "rank", "ranks", "Z", "Z2", "1x1x1"])
documents = st.recursive(
    st.none() | st.integers() | st.floats() | keys,
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
    max_leaves=12,
).map(json.dumps)


@seeded
@given(st.binary() | documents | st.lists(st.sampled_from([*"()*+-2\n", "a11", "b11", "c11"])).map("".join))
def test_any_bytes_give_a_value_or_a_value_error(problem, read, content):
    with suppress(ValueError):
        assert problem.evaluate(problem.load("1x1x1"), read(content, "1x1x1")[0]) >= 1


@seeded
@given(st.text() | documents)
def test_any_text_gives_records_or_a_value_error(problem, text):
    with suppress(ValueError):
        assert min(problem.parse_records(text).values()) >= 1


def test_the_record_table_is_read_by_ring(problem):
    table = {
        "2x2x3": {"ranks": {"ZT": 12, "Z": 11, "Q": 10}, "schemes": {}},
        "4x4x4": {"ranks": {"ZT": 49, "Q": 48, "Z2": 47}},
        "2x2x16": {"ranks": {"Z": 56}},
    }
    expected = {"2x2x3": 11, "2x3x2": 11, "3x2x2": 11, "4x4x4": 49, "4x4x4-mod2": 47}
    assert problem.parse_records(json.dumps(table)) == expected
    with pytest.raises(ValueError, match="2x2x2: expected positive integer ranks"):
        problem.parse_records('{"2x2x2": {"ranks": {"Z": "7"}}}')


def test_every_target_has_a_record_and_the_brief_names_no_concealed_one(problem, folder):
    targets = tomllib.loads((folder / "problem.toml").read_text(encoding="utf-8"))["targets"]
    records = csv.DictReader((folder / "records.csv").read_text(encoding="utf-8").splitlines())
    known = {row["target"] for row in records if problem.load(row["target"])}
    assert known >= {*targets["development"], *targets["confirmation"]}
    brief = (folder / "brief.md").read_text(encoding="utf-8")
    assert not [target for target in targets["confirmation"] if target in brief]
