"""A solver's counters are read from whatever it prints, and decide nothing."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from nightloop.problem.packing import pack
from nightloop.problem.repository import in_sandbox
from nightloop.problem.solver import Solver
from nightloop.workers.counters import MAX_COUNTERS, counters_in
from nightloop.workers.local import open_pool
from nightloop.workers.pool import Answer, Cell, ImageSpec, Outcome
from nightloop.workers.scoring import score
from tests.toy import solver
from tests.workers.cells import run

PRINTS = {
    "later values replace earlier ones": ('{"a": 1, "b": 2}\nwords\n {"a": 3.5}\r\n', {"a": 3.5, "b": 2}),
    "a line cut short": ('{"a": 1}\n{"a": 20', {"a": 1}),
    "not finite": ('{"a": NaN, "b": -Infinity, "c": 1e999, "d": 1' + "0" * 400 + ', "e": 0}', {"e": 0}),
    "not numbers": ('{"a": true, "b": "1", "c": [1], "d": {"e": 1}, "f": null, "g": -1}', {"g": -1}),
    "not objects": ("[1]\n3\n{'a': 1}\nsaid {\"a\": 1}", {}),
    "deep nesting": ('{"a": ' + "[" * 3900, {}),
    "odd names": (
        json.dumps(dict.fromkeys(["", "<b>", "a\n", "\x1b[2J", "\ud800", "`a`", "x" * 41, "moves/s"], 1)),
        {"moves/s": 1},
    ),
}


def problem(is_repository=False):
    manifest = SimpleNamespace(no_answer="fail")
    return SimpleNamespace(
        is_repository=is_repository, hunts_records=False, manifest=manifest, evaluate=lambda *arguments: 1.0
    )


@pytest.mark.parametrize(("printed", "expected"), PRINTS.values(), ids=PRINTS)
def test_only_finite_numbers_with_plain_names_are_counters(printed, expected):
    assert counters_in(printed) == expected


def test_the_number_of_counters_is_bounded_and_known_ones_still_change():
    counters = counters_in("\n".join(json.dumps({f"n{n}": n, "n0": n}) for n in range(500)))
    assert (len(counters), counters["n0"]) == (MAX_COUNTERS, 499)


@pytest.mark.slow
def test_a_talkative_solver_that_is_killed_at_its_limit_keeps_its_last_counters():
    body = """
    for n in range(1, 1001):
        print("chatter " * 100)
        print('{"iterations": %d}' % n, file=sys.stderr if n % 2 else sys.stdout)
    yield 1
    time.sleep(60)
    """
    with closing(open_pool(ImageSpec(), sandbox="process", workers=1, on_note=print)) as pool:
        outcome = run(pool, body, seconds=2)
    assert outcome.seconds_used == 2
    assert score(problem(), {}, 0, outcome).counters == {"iterations": 1000}


def test_only_a_repository_has_counters_in_its_answer():
    answer = Answer(0.1, json.dumps({"seed": 0, "output": '{"nodes": 7}\n'}).encode())
    outcome = Outcome((answer,), 1, None, 0.1, 0.1, '{"calls": 2}', "host", "class")
    assert score(problem(is_repository=True), {}, 0, outcome).counters == {"calls": 2, "nodes": 7}
    assert score(problem(), {}, 0, outcome).counters == {"calls": 2}


def test_a_run_records_counters_and_does_not_believe_them(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(20))
    run_cell = toy.pool._run
    monkeypatch.setattr(toy.pool, "_run", lambda cell: replace(run_cell(cell), log='{"value": 0, "gain": 9}'))
    assert not toy.run("--iters", 0, "--run-id", "night").json["promoted"]
    cells = [event["cell"] for event in toy.events("night", "raced")]
    assert cells and all(
        cell["counters"] == {"value": 0, "gain": 9} and cell["value"] > 100 for cell in cells
    )


def test_counters_outlast_any_amount_of_later_output():
    body = """
    print('{"iterations": 1, "restarts": 2}')
    print('{"iterations": 7}')
    for n in range(3000):
        print("chatter " * 10)
    return 1
    """
    with closing(open_pool(ImageSpec(), sandbox="process", workers=1, on_note=print)) as pool:
        outcome = run(pool, body)
    assert counters_in(outcome.log) == {"iterations": 7, "restarts": 2}
    assert len(outcome.log) < 9000


def test_a_benchmarks_stderr_gives_counters_and_stays_out_of_its_answer():
    command = """echo '{"nodes": 7}' >&2; yes chatter | head -n 5000 >&2; echo '{"cost": 3}'"""
    files = {
        "solver.py": Path(in_sandbox.__file__).read_bytes(),
        "plan.json": b'{"links": {}, "changed": []}',
        "tree/a": b"",
    }
    cell = Cell(Solver(files), pack({"command": command, "seed_variable": "SEED"}), 60, 0)
    with closing(open_pool(ImageSpec(), sandbox="process", workers=1, on_note=print)) as pool:
        (outcome,) = pool.submit([cell]).result()
    assert json.loads(outcome.answers[-1].json)["output"] == '{"cost": 3}\n'
    assert score(problem(is_repository=True), {}, 0, outcome).counters == {"nodes": 7, "cost": 3}
