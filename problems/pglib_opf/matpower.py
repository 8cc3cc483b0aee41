"""MATPOWER case files, version 2. A solution file is the same case with its operating point filled in."""

import re
from dataclasses import astuple

import numpy as np

from . import matlab
from .matlab import Table
from .network import REFERENCE, Array, Branch, Bus, Case, Cost, Gen, Instance, Mask
from .verifier import Point

MAX_COST_TERMS = 10
TOO_LARGE = 1e20
PGLIB_CASE = re.compile(r"\bfunction\s+mpc\s*=\s*pglib_opf_")
# The fewest columns a table may have, and how many hold input; any further ones are results.
WIDTHS = {"bus": (13, 13), "gen": (10, 21), "branch": (11, 13), "gencost": (4, Cost.FIRST + MAX_COST_TERMS)}
LIMIT_COLUMNS = {
    "gen": [Gen.QMAX, Gen.QMIN, Gen.PMAX, Gen.PMIN, *range(16, 20)],  # the last four are ramp rates
    "branch": [Branch.RATE_A, Branch.RATE_B, Branch.RATE_C, Branch.ANGMIN, Branch.ANGMAX],
}
UNSUPPORTED = {
    **dict.fromkeys(["dcline", "busdc", "convdc", "branchdc"], "DC lines"),
    **dict.fromkeys(["A", "l", "u"], "user constraints"),
    **dict.fromkeys(["N", "H", "Cw", "fparm"], "user costs"),
    "if": "interface limits",
    "reserves": "reserves",
    "softlims": "soft limits",
    "storage": "storage units",
    "switch": "switches",
}


def parse_case(text: str) -> Case:
    tables = matlab.parse(text)
    for name, table in tables.items():
        if (feature := UNSUPPORTED.get(name.partition(".")[0])) and table.rows:
            raise ValueError(f"line {table.line}: {feature} (mpc.{name}) are not supported")
    case = _case(tables)
    _check_buses(case, tables["bus"])
    _check_generators(case, tables["gen"])
    if not PGLIB_CASE.search(text):  # in PGLib's model, every generator is an ordinary one
        _refuse_dispatchable_loads(case, tables["gen"])
    _check_branches(case, tables["branch"])
    _check_costs(case, tables["gencost"])
    return case


def parse_solution(text: str, instance: Instance) -> tuple[dict[str, list[float]], float | None]:
    """The operating point in a solved case, and `mpc.f`. Loads and limits come from the instance alone."""
    tables, case = matlab.parse(text), Case.of(instance)
    bus, gen = _array(tables, "bus"), _array(tables, "gen")
    for name, given, wanted in (("bus", bus, case.bus), ("gen", gen, case.gen)):
        if len(given) != len(wanted):
            raise ValueError(f"line {tables[name].line}: mpc.{name} has {len(given)} rows, not {len(wanted)}")
        _refuse(tables[name], given[:, 0] != wanted[:, 0], "the case has another bus here, not", given[:, 0])
    bus, gen = bus[case.live_buses], gen[case.live_gens] / case.base_mva
    columns = {
        "vm": bus[:, Bus.VM],
        "va": np.radians(bus[:, Bus.VA]),
        "pg": gen[:, Gen.PG],
        "qg": gen[:, Gen.QG],
    }
    stated = _scalar(tables, "f") if "f" in tables else None
    return {key: column.tolist() for key, column in columns.items()}, stated


def render_solution(instance: Instance, point: Point, value: float) -> str:
    case = Case.of(instance)
    vm, va, pg, qg = astuple(point)
    case.bus[case.live_buses, Bus.VM], case.bus[case.live_buses, Bus.VA] = vm, np.degrees(va)
    case.gen[case.live_gens, Gen.PG], case.gen[case.live_gens, Gen.QG] = (
        pg * case.base_mva,
        qg * case.base_mva,
    )
    case.gen[case.live_gens, Gen.VG] = vm[instance["gen_bus"]]
    lines = ["function mpc = solved_case", "mpc.version = '2';"]
    lines += [f"mpc.baseMVA = {_digits(case.base_mva)};", f"mpc.f = {_digits(value)};"]
    for name, rows in zip(WIDTHS, (case.bus, case.gen, case.branch, case.gencost), strict=True):
        lines += ["", f"mpc.{name} = [", *("\t" + "\t".join(map(_digits, row)) + ";" for row in rows), "];"]
    return "\n".join(lines) + "\n"


def _digits(value: float) -> str:
    return repr(float(value)).removesuffix(".0").replace("inf", "Inf")


def _case(tables: dict[str, Table]) -> Case:
    base_mva = _scalar(tables, "baseMVA")
    if base_mva < 1e-6:
        raise ValueError(f"line {tables['baseMVA'].line}: mpc.baseMVA is {base_mva:g}, not a positive power")
    return Case(base_mva, *(_array(tables, name) for name in WIDTHS))


def _table(tables: dict[str, Table], name: str) -> Table:
    if name not in tables:
        raise ValueError(f"the file sets no mpc.{name}")
    return tables[name]


def _scalar(tables: dict[str, Table], name: str) -> float:
    table = _table(tables, name)
    if [len(row) for row in table.rows] != [1] or abs(table.rows[0][0]) >= TOO_LARGE:
        raise ValueError(f"line {table.line}: mpc.{name} must be one finite number")
    return table.rows[0][0]


def _array(tables: dict[str, Table], name: str) -> Array:
    table, (fewest, width) = _table(tables, name), WIDTHS[name]
    if not table.rows:
        raise ValueError(f"line {table.line}: mpc.{name} is empty")
    lengths = np.array([len(row) for row in table.rows])
    usual = np.bincount(lengths).argmax()
    _refuse(table, lengths < fewest, f"a row of mpc.{name} needs at least {fewest} values, got", lengths)
    _refuse(table, lengths != usual, f"most rows of mpc.{name} have {usual} values, but this has", lengths)
    array = np.array(table.rows)[:, :width]
    if name != "gencost":
        array = np.pad(array, ((0, 0), (0, width - array.shape[1])))
    largest = np.abs(np.delete(array, LIMIT_COLUMNS.get(name, []), axis=1)).max(axis=1)
    _refuse(table, largest >= TOO_LARGE, "only a limit may be as large as", largest)
    return array


def _refuse(table: Table, bad: Mask, cause: str, values: Array | None = None) -> None:
    for row in np.flatnonzero(bad):
        shown = "" if values is None else f" {values[row]:.10g}"
        raise ValueError(f"line {table.row_lines[row]}: {cause}{shown}")


def _check_buses(case: Case, table: Table) -> None:
    bus = case.bus.T
    repeated = np.ones(len(case.bus), dtype=bool)
    repeated[np.unique(bus[Bus.NUMBER], return_index=True)[1]] = False
    _refuse(table, repeated, "an earlier row already has bus number", bus[Bus.NUMBER])
    _refuse(table, ~np.isin(bus[Bus.TYPE], (1, 2, 3, 4)), "a bus type is 1, 2, 3 or 4, not", bus[Bus.TYPE])
    _refuse(table, case.live_buses & (bus[Bus.VMIN] > bus[Bus.VMAX]), "Vmax is below Vmin", bus[Bus.VMIN])
    _refuse(table, case.live_buses & (bus[Bus.VMIN] < 0), "Vmin is negative:", bus[Bus.VMIN])
    if REFERENCE not in bus[Bus.TYPE]:
        raise ValueError(f"line {table.line}: no bus is a reference bus (type 3)")


def _check_generators(case: Case, table: Table) -> None:
    gen, live = case.gen.T, case.live_gens
    _refuse(table, ~np.isin(gen[Gen.BUS], case.bus[:, Bus.NUMBER]), "there is no bus", gen[Gen.BUS])
    _refuse(table, live & (gen[Gen.PMIN] > gen[Gen.PMAX]), "Pmax is below Pmin", gen[Gen.PMIN])
    _refuse(table, live & (gen[Gen.QMIN] > gen[Gen.QMAX]), "Qmax is below Qmin", gen[Gen.QMIN])
    _refuse(table, live & (gen[Gen.PC1] != gen[Gen.PC2]), "capability curves (Pc1, Pc2) are not supported")
    if not live.any():
        raise ValueError(f"line {table.line}: no generator is in service")


def _refuse_dispatchable_loads(case: Case, table: Table) -> None:
    """A load draws both kinds of power. A pump that supplies reactive power is not taken for one."""
    gen = case.gen.T
    load = (gen[Gen.PMIN] < 0) & (gen[Gen.PMAX] == 0) & (gen[Gen.QMIN] < 0) & (gen[Gen.QMAX] == 0)
    _refuse(table, case.live_gens & load, "dispatchable loads with a fixed power factor are not supported")


def _check_branches(case: Case, table: Table) -> None:
    branch, live = case.branch.T, case.live_branches
    for end in (Branch.FROM, Branch.TO):
        _refuse(table, ~np.isin(branch[end], case.bus[:, Bus.NUMBER]), "there is no bus", branch[end])
    _refuse(table, live & (branch[Branch.R] == 0) & (branch[Branch.X] == 0), "the branch has no impedance")
    _refuse(table, live & (branch[Branch.RATE_A] < 0), "rateA is negative:", branch[Branch.RATE_A])
    crossed = branch[Branch.ANGMIN] > branch[Branch.ANGMAX]
    _refuse(table, live & crossed, "angmax is below angmin", branch[Branch.ANGMIN])


def _check_costs(case: Case, table: Table) -> None:
    cost, live = case.gencost.T, case.live_gens
    if len(case.gencost) == 2 * len(case.gen):
        raise ValueError(f"line {table.row_lines[len(case.gen)]}: reactive power costs are not supported")
    if len(case.gencost) != len(case.gen):
        raise ValueError(
            f"line {table.line}: mpc.gencost has {len(case.gencost)} rows for {len(live)} generators"
        )
    _refuse(table, live & (cost[Cost.MODEL] == 1), "piecewise-linear costs (model 1) are not supported")
    _refuse(
        table, live & (cost[Cost.MODEL] != 2), "the cost model must be 2 (polynomial), not", cost[Cost.MODEL]
    )
    most = len(cost) - Cost.FIRST
    miscounted = ~np.isin(cost[Cost.COUNT], range(most + 1))
    _refuse(table, live & miscounted, f"up to {most} cost terms can be read here, not", cost[Cost.COUNT])
