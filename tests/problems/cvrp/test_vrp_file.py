import gzip

import numpy as np
import pytest

from tests.problems.cvrp.samples import COST, ROUTES, SMALL, depot_at_node_3, explicit, with_keys

SAME_INSTANCE = {
    "CRLF": SMALL.replace("\n", "\r\n"),
    "CR": SMALL.replace("\n", "\r"),
    "BOM": SMALL.encode("utf-8-sig"),
    "UTF-16": SMALL.encode("utf-16"),
    "Windows code page": with_keys("COMMENT : Tournée: côté sud").encode("cp1252"),
    "tabs": SMALL.replace(" ", "\t").replace("\n", "\t\n"),
    "no-break spaces and a typeset minus": SMALL.replace(" ", "\u00a0").replace("-", "\u2212"),
    "lower case": SMALL.lower(),
    "blank lines": "\n" + SMALL.replace("\n", "\n \n"),
    "no EOF": SMALL.replace("\nEOF\n", ""),
    "no end of depots": SMALL.replace("-1\nEOF", "EOF"),
    "no depot section": SMALL[: SMALL.index("DEPOT")],
    "colons after sections": SMALL.replace("SECTION", "SECTION :"),
    "no colons": SMALL.replace(" :", ""),
    "tight colons": SMALL.replace(" : ", ":"),
    "keys last": SMALL[SMALL.index("NODE_") :].replace("EOF", SMALL[: SMALL.index("NODE_")]),
    "fewest keys": "DIMENSION: 4\n" + SMALL[SMALL.index("CAPACITY") :],
    "optional keys": with_keys("NODE_COORD_TYPE : TWOD_COORDS\nCOMMENT : EOF\nCOMMENT :\nDISTANCE : 0"),
    "comments": "# Monday\n" + SMALL.replace("2 3 4", "2 3 4 # the bakery"),
    "rows out of order": SMALL.replace("2 3 4\n3 6 8", "3 6 8\n2 3 4"),
    "spelled as floats": SMALL.replace("2 3 4", "2.0 3.00 +4e0").replace(": 10", ": 10.0"),
    "nodes from 0": SMALL.replace("\n1", "\n0")
    .replace("\n2", "\n1")
    .replace("\n3", "\n2")
    .replace("\n4", "\n3"),
}


@pytest.mark.parametrize("form", SAME_INSTANCE)
def test_other_ways_to_save_a_file_give_the_same_instance(read, form):
    np.testing.assert_equal(read(SAME_INSTANCE[form]), read(SMALL))


@pytest.mark.parametrize(
    ("layout", "weights"),
    [
        ("FULL_MATRIX", "99999999999 1 2 3\n1 0 4 5\n2 4 -1 6\n3 5 6 0"),
        ("UPPER_ROW", "1 2 3\n4 5\n6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2\n4 3 5 6"),
        ("upper_col", "1\n2 4\n3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_every_matrix_layout(read, layout, weights):
    expected = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]
    assert read(explicit(layout, weights))["matrix"].tolist() == expected


def test_a_depot_elsewhere_moves_to_the_front(cvrp, read):
    instance = read(depot_at_node_3())
    assert instance["coordinates"].tolist() == [[6, 8], [0, 0], [3, 4], [-1, 1]]
    assert instance["demands"].tolist() == [0, 6, 4, 5]
    assert "depot at node 3" in cvrp.describe(instance)


def test_a_matrix_follows_its_depot(read):
    text = explicit("UPPER_ROW", "1 2 3 4 5 6").replace("1 0\n2 4", "1 4\n2 0").replace("1\n-1", "2\n-1")
    assert read(text)["matrix"][0].tolist() == [0, 1, 4, 5]


@pytest.mark.parametrize(
    ("text", "convention"),
    [
        (SMALL, "rounded distances"),
        (SMALL.replace("small", "Lisbon 3"), "rounded distances"),
        (SMALL.replace("small", "CMT1"), "exact"),
        (SMALL.replace("small", "Golden_9"), "exact"),
        (SMALL.replace("2 3 4", "2 3.5 4"), "exact"),
        (SMALL.replace("EUC_2D", "EXACT_2D"), "exact"),
        (with_keys("DISTANCE : 99"), "exact"),
        (explicit("UPPER_ROW", "1 2 3 4 5 6"), "explicit symmetric"),
    ],
)
def test_the_convention_is_chosen_and_stated(cvrp, read, text, convention):
    assert convention in cvrp.describe(read(text))


def test_the_option_overrides_the_convention(cvrp, read):
    assert cvrp.evaluate(read(SMALL.replace("small", "CMT1"), distances="rounded"), ROUTES) == COST
    fractions = explicit("UPPER_ROW", "1.5 2 3 4 5 6")
    assert read(fractions)["matrix"][0, 1] == 1.5
    assert read(fractions, distances="rounded")["matrix"][0, 1] == 2
    with pytest.raises(ValueError, match="not 'floor'"):
        read(SMALL, distances="floor")
    with pytest.raises(ValueError, match="no option 'ring'"):
        read(SMALL, ring="Z")


BROKEN = {
    "line 19: time windows are not supported": SMALL.replace("EOF", "TIME_WINDOW_SECTION\n1 0 9"),
    "line 2: time windows are not supported": SMALL.replace("CVRP", "VRPTW"),
    "line 18: several depots are not supported": SMALL.replace("1\n-1", "1\n2\n-1"),
    "line 19: backhauls are not supported": SMALL.replace("EOF", "BACKHAUL_SECTION"),
    "line 2: TYPE is 'TSP'": SMALL.replace("CVRP", "TSP"),
    "line 4: EDGE_WEIGHT_TYPE 'GEO' is not supported": SMALL.replace("EUC_2D", "GEO"),
    "line 2: unknown keyword 'MAX_STOPS'": with_keys("MAX_STOPS : 2"),
    "line 5: unknown keyword 'CAPACTY'; did you mean CAPACITY": SMALL.replace("CAPACITY", "CAPACTY"),
    "line 6: CAPACITY is '10', but '12' on line 2": with_keys("CAPACITY : 12"),
    "no CAPACITY line": SMALL.replace("CAPACITY : 10\n", ""),
    "no DEMAND_SECTION": SMALL[: SMALL.index("DEMAND")],
    "line 5: CAPACITY is '0', but must be above 0": SMALL.replace(": 10", ": 0"),
    "line 11: DEMAND_SECTION has 4 nodes, but DIMENSION is 5; node 5": SMALL.replace(": 4", ": 5"),
    "line 15: the node number .* is '4', but must be from 1 to 3": SMALL.replace(": 4", ": 3"),
    "line 3: DIMENSION .* to 50,000": SMALL.replace(": 4", ": 999999999999"),
    "line 9: node 2 appears again": SMALL.replace("3 6 8", "2 6 8"),
    "line 9: a row of NODE_COORD_SECTION is 'node x y'": SMALL.replace("3 6 8", "3 6 8 1"),
    "line 9: a coordinate is 'nan'": SMALL.replace("3 6 8", "3 nan 8"),
    "line 9: a coordinate is '1e999'": SMALL.replace("3 6 8", "3 1e999 8"),
    "line 9: a coordinate is '6,5'.* with a point": SMALL.replace("3 6 8", "3 6,5 8"),
    "line 15: the demand is '-5'": SMALL.replace("4 5", "4 -5"),
    "line 15: node 4 demands 11, above the CAPACITY of 10": SMALL.replace("4 5", "4 11"),
    "line 12: node 1 is the depot": SMALL.replace("1 0\n2 4", "1 3\n2 4"),
    "line 17: the depot is '9'": SMALL.replace("1\n-1", "9\n-1"),
    "line 2: DISTANCE is 19, but serving node 3 alone takes 20": with_keys("DISTANCE : 19"),
    "line 2: VEHICLES is 1, but the demands fill at least 2": with_keys("VEHICLES : 1"),
    "line 20: 'NAME : small' comes after EOF": SMALL + SMALL,
    "line 7: the matrix has 5 numbers, but UPPER_ROW .* needs 6": explicit("UPPER_ROW", "1 2 3 4 5"),
    "line 9: an edge weight is -4": explicit("UPPER_ROW", "1 2 3\n-4 5 6"),
    "line 9: an edge weight is '4.4.4'": explicit("UPPER_ROW", "1 2 3\n4.4.4 5 6"),
    "line 6: EDGE_WEIGHT_FORMAT is 'SPIRAL'": explicit("SPIRAL", "1 2 3 4 5 6"),
    "line 4: .* ignore the EDGE_WEIGHT_SECTION": explicit("UPPER_ROW", "1").replace("EXPLICIT", "EUC_2D"),
    "empty": " \n",
    "compressed": gzip.compress(SMALL.encode()),
    "limit of 1,000,000 lines": "\n" * 1_000_001,
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_refused_with_line_and_cause(read, message):
    with pytest.raises(ValueError, match=message):
        read(BROKEN[message])
