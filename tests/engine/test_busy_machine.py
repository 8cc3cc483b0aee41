"""Runs on a busy machine. The workers are stand-ins, and their shares of a core are scripted."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from nightloop.engine.cells import starvation
from nightloop.engine.state.run_state import read_state
from nightloop.store.measurements import ProcessorTime
from nightloop.store.workspace import RunFolder
from tests.toy import solver

SECONDS = 5
FULL = ProcessorTime(ran=5, withheld=0)
STARVED = ProcessorTime(ran=2.25, withheld=2.75)


def busy(toy, monkeypatch, processor):
    """`processor` is told whether the cell is the champion's, whether it is in a pair, and its try."""
    run_cell, tries = type(toy.pool)._run, Counter()

    def run(cell):
        tries[key := (cell.solver.hash, cell.instance.hash, cell.seed)] += 1
        is_concealed = json.loads(cell.instance.data.partition(b"\n")[0])["values"]["base"] >= 110
        spent = processor(cell.solver.source == solver(10), is_concealed, tries[key])
        return replace(run_cell(toy.pool, cell), processor=spent, seconds_used=SECONDS)

    monkeypatch.setattr(toy.pool, "_run", run)


def state_of(toy, run_id):
    return read_state(RunFolder(toy.root / "runs" / run_id / "toy"))


def night(toy, run_id, *arguments):
    return toy.run("--iters", 0, "--run-id", run_id, *arguments)


@pytest.mark.parametrize("champion_starves", [True, False])
def test_both_cells_of_an_unequal_pair_run_again(inline_toy, monkeypatch, champion_starves):
    toy = inline_toy(challenger=solver(5))
    hits = iter([STARVED])
    busy(
        toy,
        monkeypatch,
        lambda own, paired, _: next(hits, FULL) if paired and own == champion_starves else FULL,
    )
    result = night(toy, "one")
    (starved,) = toy.events("one", "starved")
    assert result.json["promoted"] and starved["shares"] == [0.45, 1] and len(starved["cells"]) == 2
    pairs = [event["pair"] for event in toy.events("one", "paired")]
    assert starved["cells"][0]["draw"] in [pair["champion"]["draw"] for pair in pairs]
    assert all(
        pair[side]["processor"]["withheld"] == 0 for pair in pairs for side in ("champion", "candidate")
    )
    assert "one side got 45% of a core" in result.stdout + result.stderr
    assert "the machine was busy" not in result.stdout + result.stderr
    assert toy.loop("verify").code == 0


def test_a_machine_that_is_always_busy_costs_no_rerun_and_is_named_everywhere(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    busy(toy, monkeypatch, lambda *_: STARVED)
    result = night(toy, "one")
    said = " ".join((result.stdout + result.stderr).split())
    assert result.json["promoted"] and not toy.events("one", "starved")
    assert said.count("The run goes on.") == 1
    assert "5 s a cell, of which about 45% on a core" in said
    evidence = json.loads((toy.root / result.json["evidence_path"]).read_text())
    assert evidence["confirmations"][0]["core_share"] == pytest.approx(0.45)
    morning = " ".join(toy.loop("report").stdout.split())
    assert "about 45% of their time on a core" in morning and "fewer --workers" in morning


def test_reruns_run_out_on_a_machine_that_never_settles(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    busy(toy, monkeypatch, lambda own, *_: FULL if own else STARVED)
    result, starved = night(toy, "one").json, toy.events("one", "starved")
    assert result["promoted"]
    assert max(Counter(event["job"] for event in starved).values()) == starvation.RERUNS_PER_JOB
    wasted = sum(len(event["cells"]) for event in starved)
    assert wasted <= starvation.FREE_CELLS + 2 + starvation.WASTE * result["cells"]


@pytest.mark.parametrize(
    ("champions", "candidates"),
    [
        pytest.param(STARVED, ProcessorTime(ran=0.01, withheld=0), id="sleeping"),
        pytest.param(STARVED, ProcessorTime(ran=1, withheld=0), id="pausing often"),
        pytest.param(FULL, ProcessorTime(ran=0.3, withheld=0.4), id="finishing early"),
        pytest.param(FULL, ProcessorTime(ran=5, withheld=0, crowded=35), id="threads on a quiet core"),
        pytest.param(STARVED, ProcessorTime(ran=4.5, withheld=0.5, crowded=35), id="threads on a busy core"),
    ],
)
def test_a_solvers_own_behaviour_buys_no_rerun(inline_toy, monkeypatch, champions, candidates):
    toy = inline_toy(challenger=solver(5))
    busy(toy, monkeypatch, lambda own, *_: champions if own else candidates)
    assert night(toy, "one").json["promoted"]
    assert not toy.events("one", "starved")


@pytest.mark.parametrize("champion_starves", [True, False])
def test_a_starved_race_cell_runs_again_before_it_is_compared(inline_toy, monkeypatch, champion_starves):
    toy = inline_toy(challenger=solver(20))
    hits = iter([STARVED])
    busy(toy, monkeypatch, lambda own, *_: next(hits, FULL) if own == champion_starves else FULL)
    assert night(toy, "one").statuses == ["lost"]
    (starved,) = toy.events("one", "starved")
    assert starved["job"].startswith("race/champion/" if champion_starves else "race/c1/")
    candidate = state_of(toy, "one").candidates["c1"]
    assert {cell.processor for cell in (*candidate.cells.values(), *candidate.champion_cells)} == {FULL}


def test_a_champions_cell_from_a_busy_hour_is_measured_again_for_a_later_candidate(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(20))
    toy.write("problems/toy/challengers/other.py", solver(30))
    toy.pool.workers, hits = 1, iter([STARVED, STARVED])
    busy(toy, monkeypatch, lambda *_: next(hits, FULL))
    night(toy, "one")
    assert [event["withdraws"] for event in toy.events("one", "starved")] == [["champion", 0]]
    for candidate in state_of(toy, "one").candidates.values():
        assert candidate.cells[0].processor == candidate.champion_cells[0].processor


def test_a_candidate_that_lost_while_starved_is_raced_again(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(20))
    busy(toy, monkeypatch, lambda own, *_: FULL if own else STARVED)
    assert night(toy, "one").statuses == ["lost"]
    busy(toy, monkeypatch, lambda *_: FULL)
    assert [night(toy, name).statuses for name in ("two", "three")] == [["lost"], ["duplicate"]]


@pytest.mark.parametrize(
    ("then", "now", "status"),
    [
        (FULL, ProcessorTime(ran=4.3, withheld=0.7), "completed"),
        (FULL, FULL, "check_failed"),
        (STARVED, STARVED, "check_failed"),
    ],
)
def test_a_loss_is_no_regression_if_the_champion_got_less_of_a_core(
    inline_toy, monkeypatch, then, now, status
):
    toy = inline_toy(challenger="import os\n" + solver("int(os.environ.get('TOY_EXCESS', 5))"))
    busy(toy, monkeypatch, lambda *_: then)
    night(toy, "one")
    monkeypatch.setenv("TOY_EXCESS", "9")
    busy(toy, monkeypatch, lambda *_: now)
    result = toy.run("--eval-only")
    assert result.json["status"] == status
    assert ("on a busier machine" in " ".join(result.stdout.split())) == (status == "completed")


@pytest.mark.parametrize(("spent", "beaten"), [(FULL, True), (STARVED, None)])
def test_a_baseline_that_got_less_of_a_core_is_not_beaten(inline_toy, monkeypatch, spent, beaten):
    toy = inline_toy(challenger=solver(5))
    toy.write("problems/toy/baseline.py", solver(20))
    run_cell = toy.pool._run
    monkeypatch.setattr(
        toy.pool,
        "_run",
        lambda cell: replace(run_cell(cell), processor=spent if cell.solver.source == solver(20) else FULL),
    )
    assert night(toy, "one").json["claims"]["beats_baseline"] is beaten
