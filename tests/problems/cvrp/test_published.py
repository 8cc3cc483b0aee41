"""The readers and the verifier against CVRPLIB's own files, and against the vrplib package."""

import csv
import hashlib

import numpy as np
import pytest
import vrplib

from tests.support import ROOT, benchmark_data


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def score(cvrp, path):
    instance = cvrp.read_instance(path)
    routes, stated = cvrp.read_solution(path.with_suffix(".sol"), instance)
    return cvrp.evaluate(instance, routes), stated


def test_all_x_solutions_score_at_their_stated_cost(cvrp):
    folder = benchmark_data("cvrp/X")
    expected = {row["name"]: (float(row["sol_file_cost"]),) * 2 for row in rows(folder / "records.csv")}
    assert len(expected) == 100
    assert {name: score(cvrp, folder / f"{name}.vrp") for name in expected} == expected


def test_all_dialects_score_at_their_stated_cost_without_options(cvrp):
    folder = benchmark_data("cvrp/formats")
    published = rows(folder / "records.csv")
    assert len(published) == 10
    for row in published:
        value, stated = score(cvrp, folder / f"{row['name']}.vrp")
        decimals = len(row["stated_cost"].partition(".")[2])
        assert round(value, decimals) == stated == float(row["stated_cost"]), row["name"]


def test_pinned_hashes_and_records_match_the_data():
    folder, problem = benchmark_data("cvrp/X"), ROOT / "problems" / "cvrp"
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob("*.vrp")}
    assert {row["file"]: row["sha256"] for row in rows(problem / "instances.csv")} == hashes
    records = {
        row["name"]: (row["best_known"], row["proven_optimal"]) for row in rows(folder / "records.csv")
    }
    assert {row["target"]: (row["value"], row["proven"]) for row in rows(problem / "records.csv")} == records


@pytest.mark.parametrize(
    "name",
    ["X/X-n280-k17", "formats/CMT6", "formats/Golden_17", "formats/E-n13-k4", "formats/ORTEC-n242-k12"],
)
def test_vrplib_reads_the_same(cvrp, name):
    path = benchmark_data(f"cvrp/{name}.vrp")
    ours, theirs = cvrp.read_instance(path), vrplib.read_instance(path)
    np.testing.assert_equal(ours["demands"], theirs["demand"])
    np.testing.assert_equal(ours["coordinates"], theirs.get("node_coord"))
    assert (ours["capacity"], ours["max_length"]) == (theirs["capacity"], theirs.get("distance"))
    if theirs["edge_weight_type"] == "EXPLICIT":
        np.testing.assert_equal(ours["matrix"], theirs["edge_weight"])


def test_vrplib_reads_what_we_write(cvrp, tmp_path):
    routes = [[customer] for customer in range(120, 0, -1)]
    path = tmp_path / "ours.sol"
    path.write_text(cvrp.write_solution(cvrp.load("random-120"), routes, 12.5), encoding="utf-8")
    assert vrplib.read_solution(path) == {"routes": routes, "cost": 12.5}
