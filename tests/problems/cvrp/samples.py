"""Small instances whose costs can be worked out on paper."""

SMALL = """NAME : small
TYPE : CVRP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 0
2 3 4
3 6 8
4 -1 1
DEMAND_SECTION
1 0
2 4
3 6
4 5
DEPOT_SECTION
1
-1
EOF
"""
ROUTES = [[1, 2], [3]]  # 5 + 5 + 10, and twice the square root of 2
COST = 22


def with_keys(keys, text=SMALL):
    """The instance with more keys, from line 2 on."""
    return text.replace("TYPE : CVRP", f"{keys}\nTYPE : CVRP")


def explicit(layout, weights):
    """The small instance with a matrix, whose rows start on line 8, in place of its coordinates."""
    head, tail = SMALL[: SMALL.index("NODE_COORD")], SMALL[SMALL.index("DEMAND") :]
    head = head.replace("EUC_2D", "EXPLICIT")
    return f"{head}EDGE_WEIGHT_FORMAT : {layout}\nEDGE_WEIGHT_SECTION\n{weights}\n{tail}"


def depot_at_node_3():
    return SMALL.replace("1 0\n2 4\n3 6\n", "1 6\n2 4\n3 0\n").replace("1\n-1\nEOF", "3\n-1\nEOF")
