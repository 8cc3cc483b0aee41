import csv
import gzip
import hashlib
import re
import sys
from contextlib import suppress
from math import inf

import highspy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ROOT, benchmark_data

with (ROOT / "problems/miplib_heur/instances.csv").open(encoding="utf-8") as table:
    PUBLIC = list(csv.DictReader(table))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def plain(instance):
    return {key: np.asarray(value).tolist() for key, value in instance.items()}


def test_the_sample_is_read_with_its_sense_constant_and_range(instance):
    assert plain(instance) == {
        "cost": [-3, 4, -2],
        "offset": -10,
        "maximise": True,
        "lower": [0, 0, 0],
        "upper": [5, 1, 7],
        "integer": [True, True, False],
        "semicontinuous": [False] * 3,
        "row_lower": [-inf, 0, 2],
        "row_upper": [9.5, inf, 10],
        "start": [0, 2, 3, 6],
        "index": [0, 2, 1, 0, 1, 2],
        "value": [2, 1, 1e6, 0.5, -1, 1],
        "column_names": ["trucks", "open", "load"],
    }


SAVED_AS = {
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1 comment": lambda text: ("* Größe\n" + text).encode("latin-1"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "tabs": lambda text: re.sub(" +", "\t", text),
    "no indent": lambda text: re.sub("(?m)^ +", "", text),
    "lower case": str.lower,
    "sense on its header": lambda text: text.replace("OBJSENSE\n    MAX", "OBJSENSE MAXIMIZE"),
    "pulp": lambda text: "*SENSE:Maximize\n" + text.replace("OBJSENSE\n    MAX\n", ""),
    "no set names": lambda text: re.sub(" (RHS|RNG|BND) ", "     ", text),
    "fortran exponent": lambda text: text.replace("1000000", "1.D+6"),
    "dollar comment": lambda text: text.replace("trucks               5", "trucks 5 $ the fleet"),
    "lazy row": lambda text: text.replace(" E  band", "LAZYCONS\n E  band"),
    "named objective": lambda text: text.replace("ROWS\n", "OBJNAME\n profit\nROWS\n N other\n"),
    "notes at the end": lambda text: text + "IMPORTANCES\ntrucks 2\n",
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_the_way_a_file_is_saved_changes_nothing(read, sample, instance, style):
    assert plain(read(SAVED_AS[style](sample))) == plain(instance)


def test_fixed_format_names_may_hold_spaces(read, sample, instance):
    spaced = read(sample.replace("trucks ", "my van ").replace("space", "row 1"))
    assert plain(spaced) == plain(instance) | {"column_names": ["my van", "open", "load"]}


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ("LO B load -2", (-2, inf, False, False)),
        ("UP B load -2", (-inf, -2, False, False)),
        ("LO B load -5\n UP B load -2", (-5, -2, False, False)),
        ("UP B load 1e30", (0, inf, False, False)),
        ("FX B load 3", (3, 3, False, False)),
        ("FR B load", (-inf, inf, False, False)),
        ("UP B load 4\n MI B load", (-inf, 4, False, False)),
        ("UP B load 4\n PL load", (0, inf, False, False)),
        ("BV B load", (0, 1, True, False)),
        ("BV load 1", (0, 1, True, False)),
        ("LI B load 2", (2, inf, True, False)),
        ("UI B load 9", (0, 9, True, False)),
        ("LO B load 2\n SC B load 9", (2, 9, False, True)),
        ("SI B load 9", (0, 9, True, True)),
    ],
)
def test_bound_types(read, sample, bounds, expected):
    instance = read(sample.partition("BOUNDS")[0] + f"BOUNDS\n {bounds}\nENDATA")
    assert tuple(instance[key][2] for key in ("lower", "upper", "integer", "semicontinuous")) == expected


@pytest.mark.parametrize(
    ("kind", "width", "limits"),
    [("E", 8, (2, 10)), ("E", -8, (-6, 2)), ("L", 8, (-6, 2)), ("G", -8, (2, 10))],
)
def test_ranges(read, sample, kind, width, limits):
    instance = read(sample.replace("E  band", f"{kind}  band").replace("  8\n", f" {width}\n"))
    assert (instance["row_lower"][2], instance["row_upper"][2]) == limits


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ENDATA", "SOS\n S1 s\nENDATA", "line 26: special ordered sets"),
        ("ENDATA", "QUADOBJ\nENDATA", "line 26: quadratic objectives"),
        ("ENDATA", "ENDATA\nNAME q\nQMATRIX", "line 28: quadratic objectives"),
        ("ENDATA", "QCMATRIX space\nENDATA", "line 26: quadratic constraints"),
        ("ENDATA", "INDICATORS\nENDATA", "line 26: indicator constraints"),
        ("ENDATA", "BRANCH\nENDATA", "line 26: 'BRANCH' is not an MPS section"),
        ("ENDATA", "", "line 25: the file ends without ENDATA"),
        ("'INTEND'", "'SOSORG'", "line 15: special ordered sets"),
        ("0.5", "0,5", "line 16: '0,5' is not a number"),
        ("0.5", "nan", "line 16: 'nan' is not a number"),
        ("0.5", "inf", "line 16: inf is too large"),
        (" G  link", " G  space", "line 8: row space is declared twice"),
        ("trucks    band", "trucks    bend", "line 13: row 'bend' is not declared"),
        ("trucks    band ", "trucks    space", "line 13: column trucks has two coefficients"),
        ("RHS       band", "RHS2      band", "line 20: RHS holds two sets"),
        ("UP BND       load", "XX BND       load", "line 25: 'XX' is not a bound type"),
        ("BND       load", "BND       lead", "line 25: expected a column.*lead"),
        ("    MAX", "    MOST", "line 4: OBJSENSE is 'MOST'"),
    ],
)
def test_a_broken_or_unsupported_file_is_refused_by_line(read, sample, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(sample.replace(old, new))


def test_packed_files_are_bounded_and_checked(problem, read, sample, monkeypatch):
    with pytest.raises(ValueError, match="cannot be read"):
        read(gzip.compress(sample.encode())[:-20])
    monkeypatch.setattr(sys.modules[problem.read_lines.__module__], "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="more than 10,000 bytes, unpacked"):
        read(gzip.compress(b" " * 1_000_000))


@seeded
@given(noise=st.binary(max_size=12) | st.text("NLE $*'-1e9\n", max_size=6).map(str.encode), data=st.data())
def test_any_bytes_give_a_model_or_a_value_error(read, sample, noise, data):
    start, length = data.draw(st.integers(0, len(sample))), data.draw(st.integers(0, 30))
    for content in (noise, sample[:start].encode() + noise + sample[start + length :].encode()):
        with suppress(ValueError):
            instance = read(content)
            assert np.isfinite(instance["value"]).all()
            assert len(instance["start"]) == len(instance["cost"]) + 1


@pytest.mark.parametrize("row", PUBLIC, ids=lambda row: row["target"])
@pytest.mark.slow
def test_public_instances_have_their_hash_and_read_as_highs_reads_them(problem, row):
    path = benchmark_data(f"miplib/{row['file']}")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == row["sha256"]
    ours, highs = problem.read_instance(path), highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    lp = highs.getLp()
    theirs = {
        "cost": lp.col_cost_,
        "offset": lp.offset_,
        "lower": lp.col_lower_,
        "upper": lp.col_upper_,
        "integer": [kind == highspy.HighsVarType.kInteger for kind in lp.integrality_],
        "row_lower": lp.row_lower_,
        "row_upper": lp.row_upper_,
        "start": lp.a_matrix_.start_,
        "index": lp.a_matrix_.index_,
        "value": lp.a_matrix_.value_,
        "column_names": lp.col_names_,
    }
    for key, value in theirs.items():
        assert np.array_equal(ours[key], value), key
