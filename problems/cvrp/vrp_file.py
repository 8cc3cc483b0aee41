"""Reading an instance from a .vrp file (TSPLIB's format, as CVRPLIB uses it)."""

import re
from decimal import Decimal
from pathlib import Path

import numpy as np

from .instance import Floats, Instance, distances, show_load
from .text import Line, quote, read_lines
from .verifier import exceeds_limit
from .vrp_matrix import read_matrix
from .vrp_syntax import Document, parse, refuse_unsupported

MAX_MEGABYTES = 200
MAX_NODES = 50_000
MAX_COORDINATE = 10**8
MAX_LOAD = 10**13  # in units of the last decimal; the demands of MAX_NODES still add up within 64 bits
MAX_LOAD_DECIMALS = 6

TYPES = {"CVRP", "VRP", "DCVRP", "DVRP", "CDVRP", "ACVRP", "ADCVRP"}
EXACT_WEIGHT_TYPES = {"EXACT_2D", "FLOAT_2D"}
# The published costs of these sets are unrounded, although their files say EUC_2D.
EXACT_SETS = re.compile(r"\W*(CMT|vrpnc|Golden|kelly|Li|tai)[-_ ]?\d", re.IGNORECASE)


def read_instance(path: Path, distances: str | None = None, **unknown: str) -> Instance:
    """`distances` is "rounded" or "exact"; without it, the convention of the file's kind applies."""
    if unknown:
        raise ValueError(f"cvrp has no option {min(unknown)!r}; its only option is 'distances'")
    if distances not in (None, "rounded", "exact"):
        raise ValueError(f"distances must be 'rounded' or 'exact', not {distances!r}")
    document = parse(read_lines(Path(path), MAX_MEGABYTES))
    _check_kind(document)
    dimension = document.key("DIMENSION")
    size = dimension.whole(dimension.text, "DIMENSION", 2, MAX_NODES)
    demand_rows = _node_rows(document, "DEMAND_SECTION", size, ["demand"])
    depot = _depot(document, size)
    order = [depot, *range(depot), *range(depot + 1, size)]
    demand_rows = [demand_rows[node] for node in order]
    capacity, demands, decimals = _loads(document.key("CAPACITY"), demand_rows)
    matrix = read_matrix(document, size)[np.ix_(order, order)] if _is_explicit(document) else None
    points = _points(document, size)
    rounded = distances == "rounded" if distances else matrix is None and _rounds_by_custom(document, points)
    instance = Instance(
        coordinates=None if points is None else points[order],
        matrix=np.floor(matrix + 0.5) if matrix is not None and rounded else matrix,
        rounded=rounded,
        demands=np.array(demands, dtype=np.int64),
        capacity=capacity,
        max_routes=_fleet(document, capacity, demands),
        max_length=_optional_amount(document, "DISTANCE") or None,
        service_time=_optional_amount(document, "SERVICE_TIME"),
        load_decimals=decimals,
        depot_position=depot,
    )
    _check_demands(instance, demand_rows)
    _check_reach(instance, document, order)
    return instance


def _check_kind(document: Document) -> None:
    kind = document.choice("TYPE", "CVRP")
    if kind not in TYPES:
        refuse_unsupported(document.keys["TYPE"], kind)
        raise document.keys["TYPE"].error(f"TYPE is {quote(kind)}, but only CVRP is supported")
    if document.choice("NODE_COORD_TYPE", "NO_COORDS") not in ("TWOD_COORDS", "NO_COORDS"):
        line = document.keys["NODE_COORD_TYPE"]
        raise line.error(f"NODE_COORD_TYPE is {quote(line.text)}, but only TWOD_COORDS is supported")


def _is_explicit(document: Document) -> bool:
    has_weights = "EDGE_WEIGHT_SECTION" in document.rows
    kind = document.choice("EDGE_WEIGHT_TYPE", "EXPLICIT" if has_weights else "EUC_2D")
    if kind not in {"EXPLICIT", "EUC_2D", *EXACT_WEIGHT_TYPES}:
        raise document.keys["EDGE_WEIGHT_TYPE"].error(
            f"EDGE_WEIGHT_TYPE {quote(kind)} is not supported; use EUC_2D, EXACT_2D or an EXPLICIT matrix"
        )
    if has_weights and kind != "EXPLICIT":
        raise document.keys["EDGE_WEIGHT_TYPE"].error(
            f"EDGE_WEIGHT_TYPE is {kind}, which would ignore the EDGE_WEIGHT_SECTION; write EXPLICIT"
        )
    return kind == "EXPLICIT"


def _rounds_by_custom(document: Document, points: Floats | None) -> bool:
    return not (
        document.choice("EDGE_WEIGHT_TYPE", "EUC_2D") in EXACT_WEIGHT_TYPES
        or EXACT_SETS.match(document.name)
        or _optional_amount(document, "DISTANCE")
        or (points is not None and (points % 1).any())
    )


def _first_node(document: Document) -> int:
    """TSPLIB counts nodes from 1, but some programs write them from 0."""
    rows = document.section("DEMAND_SECTION")
    return 0 if any(row.real(row.words()[0], "the node number") == 0 for row in rows) else 1


def _node_rows(document: Document, section: str, size: int, columns: list[str]) -> list[Line]:
    """A section's rows in the order of their nodes, each node once."""
    first = _first_node(document)
    rows: dict[int, Line] = {}
    for row in document.section(section):
        words = row.words()
        if len(words) != 1 + len(columns):
            raise row.error(f"a row of {section} is 'node {' '.join(columns)}', not {quote(row.text)}")
        node = row.whole(words[0], f"the node number (DIMENSION is {size})", first, first + size - 1)
        if rows.setdefault(node, row) is not row:
            raise row.error(f"node {node} appears again in {section}, after line {rows[node].number}")
    nodes = range(first, first + size)
    if len(rows) < size:
        missing = next(node for node in nodes if node not in rows)
        raise document.headings[section].error(
            f"{section} has {len(rows)} nodes, but DIMENSION is {size}; node {missing} is missing"
        )
    return [rows[node] for node in nodes]


def _points(document: Document, size: int) -> Floats | None:
    section = "NODE_COORD_SECTION"
    if _is_explicit(document) and section not in document.rows:
        section = "DISPLAY_DATA_SECTION"
        if section not in document.rows:
            return None
    rows = _node_rows(document, section, size, ["x", "y"])
    return np.array(
        [
            [row.real(w, "a coordinate", -MAX_COORDINATE, MAX_COORDINATE) for w in row.words()[1:]]
            for row in rows
        ]
    )


def _depot(document: Document, size: int) -> int:
    """The depot's place among the nodes, counted from 0. Without a DEPOT_SECTION it is the first."""
    first = _first_node(document)
    depots: list[int] = []
    for row in document.rows.get("DEPOT_SECTION", []):
        for word in row.words():
            if row.whole(word, "the depot") != -1:
                depots.append(row.whole(word, "the depot", first, first + size - 1))
            if len(depots) > 1:
                raise row.error(f"several depots are not supported (nodes {depots[0]} and {depots[1]})")
    return depots[0] - first if depots else 0


def _loads(capacity: Line, demand_rows: list[Line]) -> tuple[int, list[int], int]:
    """Capacity and demands as integers, so that they add up exactly, and the decimals that this took."""
    amounts = [_amount(capacity, capacity.text, "CAPACITY")]
    amounts += [_amount(row, row.words()[1], "the demand") for row in demand_rows]
    decimals = next(d for d in range(MAX_LOAD_DECIMALS + 1) if all(a.scaleb(d) % 1 == 0 for a in amounts))
    units = [int(amount.scaleb(decimals)) for amount in amounts]
    if not 0 < units[0] <= MAX_LOAD:
        raise capacity.error(
            f"CAPACITY is {quote(capacity.text)}, but must be above 0, up to {MAX_LOAD // 10**decimals:,}"
        )
    # A demand beyond 64 bits is above any capacity, and is refused as that.
    return units[0], [min(unit, MAX_LOAD + 1) for unit in units[1:]], decimals


def _amount(line: Line, word: str, meaning: str) -> Decimal:
    # Through a float and 15 digits, which drops the noise in a program's 0.30000000000000004.
    amount = Decimal(f"{line.real(word, meaning, 0, MAX_LOAD):.15g}")
    if amount.scaleb(MAX_LOAD_DECIMALS) % 1:
        raise line.error(f"{meaning} is {quote(word)}, but may have at most {MAX_LOAD_DECIMALS} decimals")
    return amount


def _fleet(document: Document, capacity: int, demands: list[int]) -> int | None:
    line = document.keys.get("VEHICLES")
    if line is None:
        return None
    vehicles = line.whole(line.text, "VEHICLES", 1, 10**9)
    needed = -(-sum(min(demand, capacity) for demand in demands) // capacity)
    if vehicles < needed:
        raise line.error(f"VEHICLES is {vehicles}, but the demands fill at least {needed}")
    return vehicles


def _optional_amount(document: Document, key: str) -> float:
    line = document.keys.get(key)
    return line.real(line.text, key, 0, 10**15) if line else 0.0


def _check_demands(instance: Instance, rows: list[Line]) -> None:
    if instance["demands"][0]:
        node, demand = rows[0].words()
        raise rows[0].error(f"node {node} is the depot, so its demand must be 0, not {demand}")
    for customer in np.flatnonzero(instance["demands"] > instance["capacity"]):
        node, demand = rows[customer].words()
        capacity = show_load(instance, instance["capacity"])
        raise rows[customer].error(f"node {node} demands {demand}, above the CAPACITY of {capacity}")


def _check_reach(instance: Instance, document: Document, order: list[int]) -> None:
    customers = np.arange(1, len(order))
    depot = np.zeros_like(customers)
    trips = distances(instance, depot, customers) + distances(instance, customers, depot)
    longest = float(trips.max()) + instance["service_time"]
    if exceeds_limit(instance, longest):
        node = order[1 + int(trips.argmax())] + _first_node(document)
        line = document.keys["DISTANCE"]
        raise line.error(f"DISTANCE is {line.text}, but serving node {node} alone takes {longest:.12g}")
