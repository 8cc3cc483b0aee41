"""Counting and capping GPU time. The stand-in workers say that each cell used its five seconds."""

from concurrent.futures import Future
from dataclasses import replace

import pytest

from nightloop.engine.cells.gpu_time import GpuMeter, MeteredPool
from nightloop.errors import MachineError
from nightloop.workers.pool import Cell
from tests.pools import InlinePool
from tests.toy import MANIFEST, proposal, solver

HELD = 5.5
SIZE = "cores = 3\ngpus = 2"
RUN = ("run", "--problem", "toy", "--run-id", "r")


@pytest.fixture
def make(inline_toy, monkeypatch):
    run = InlinePool._run
    monkeypatch.setattr(
        InlinePool, "_run", lambda *given: replace(run(*given), seconds_used=5, seconds_held=HELD)
    )
    return lambda **options: inline_toy(manifest=SIZE, **options)


def test_a_run_says_its_cells_size_and_counts_the_labs_gpu_time_too(make):
    toy = make()
    toy.add_provider("one", generation=[proposal(solver(1)) + 'TOOL: try {"pairs": 2}\n', "Submit it."])
    printed = toy.loop(*RUN, "--provider", "one", "--turns", 3, "--iters", 1)
    result = toy.loop(*RUN, "--json").json
    assert result["promoted"] and result["cell_size"] == {"cores": 3, "gpus": 2}
    assert len(toy.pool.cells) >= result["cells"] + 4
    assert result["gpu_seconds"] == pytest.approx(2 * HELD * len(toy.pool.cells), abs=HELD)
    assert "of GPU time" in printed.stdout and "5 s a cell on 3 cores and 2 GPUs" in " ".join(
        printed.stdout.split()
    )
    assert "seconds on 3 cores and 2 GPUs" in toy.prompts("one", "generation")[0]
    assert "GPU time" in (toy.root / "runs/r/toy/report.html").read_text(encoding="utf-8")
    assert toy.loop("verify").code == 0


@pytest.mark.parametrize("minutes", [0.4, 1, 3, 8])
@pytest.mark.parametrize("more", [(), ("--wall-minutes", 600), ("--eval-only", "--seed-count", 99)])
def test_a_run_ends_by_itself_within_the_cap(make, minutes, more):
    toy = make(start="X = 10  # tune: 1..20\n" + solver("X + seed % 7"))
    result = toy.loop(*RUN, "--iters", 500, "--gpu-minutes", minutes, *more, "--json").json
    assert (result["stop_reason"], result["resumable"]) == ("gpu_minutes", False)
    assert 2 * HELD * len(toy.pool.cells) <= 60 * minutes
    assert all(
        each["seconds"] + each["reserved"] <= 60 * minutes for each in toy.events("r", "gpu_time_counted")
    )


def test_gpu_time_is_kept_for_the_confirmation(make):
    toy = make(start="X = 10  # tune: 9..20\n" + solver("X"), challenger=solver(1))
    result = toy.loop(*RUN, "--iters", 500, "--gpu-minutes", 40, "--json").json
    assert result["promoted"] and result["gpu_seconds"] <= 2400


def test_the_lab_cannot_pass_the_cap(make):
    toy = make()
    toy.add_provider("one", generation=[proposal(solver("seed % 20")) + 'TOOL: try {"pairs": 50}\n'])
    toy.loop(*RUN, "--provider", "one", "--turns", 5, "--iters", 2, "--gpu-minutes", 10)
    assert any(each["cell_seconds"] for each in toy.events("r", "tool_used"))
    assert 2 * HELD * len(toy.pool.cells) <= 600


def test_a_cap_that_holds_no_pair_is_refused_and_one_without_gpus_is_ignored(make, inline_toy):
    toy = make()
    refused = toy.loop(*RUN, "--gpu-minutes", 0.3)
    assert refused.code == 2 and "24 s of GPU time" in refused.stderr and not toy.pool.cells
    plain = inline_toy("plain", challenger=solver(1))
    assert plain.loop(*RUN, "--gpu-minutes", 0.001, "--json").json["promoted"]
    assert plain.events("r", "gpu_time_counted") == []


def test_a_resumed_run_keeps_its_gpu_time_and_its_cap(make, monkeypatch):
    toy, run = make(challenger=solver(1)), InlinePool._run

    def pausing(pool, cell):
        if len(pool.cells) == 5:
            toy.loop("pause")
        return run(pool, cell)

    monkeypatch.setattr(InlinePool, "_run", pausing)
    assert toy.loop(*RUN, "--gpu-minutes", 50, "--json").json["status"] == "paused"
    toy.loop("resume")
    assert "--gpu-minutes can be raised" in toy.loop(*RUN, "--gpu-minutes", 40).stderr
    result = toy.loop(*RUN, "--json").json
    assert result["gpu_seconds"] == pytest.approx(2 * HELD * len(toy.pool.cells), abs=HELD)


def test_running_jobs_count_at_their_worst_case_and_cancelled_ones_for_their_time(monkeypatch):
    now, workers = [0.0], InlinePool()
    monkeypatch.setattr("nightloop.engine.cells.gpu_time.time.monotonic", lambda: now[0])
    workers.submit = lambda cells, host_class: Future()
    meter = GpuMeter(gpus=2, used=0, cap_minutes=1)
    pool, cells = MeteredPool(workers, meter), [Cell(None, None, 19, 0)]
    first = pool.submit(cells)
    assert meter.reading().reserved == 40
    assert isinstance(pool.submit(cells).exception(0), MachineError)
    now[0] = 3
    first.cancel()
    assert (meter.reading().seconds, meter.reading().reserved, meter.fits([19])) == (6, 0, True)


@pytest.mark.slow
def test_the_dry_run_and_the_doctor_say_that_a_cell_does_not_fit(inline_toy):
    toy = inline_toy(manifest="cores = 9999")
    assert "needs 9999 cores" in toy.loop(*RUN, "--dry-run", "--json").json["obstacles"][0]
    assert "needs 9999 cores" in " ".join(toy.loop("doctor").stdout.split())


def test_cells_of_another_size_are_not_taken_for_drift(inline_toy):
    toy = inline_toy(challenger=solver(1), manifest="cores = 4")
    assert toy.loop(*RUN, "--json").json["promoted"]
    rerun = ("run", "--problem", "toy", "--eval-only", "--json")
    assert toy.loop(*rerun).json["drift"]
    toy.write("problems/toy/problem.toml", MANIFEST.format(extra="cores = 2"))
    assert toy.loop(*rerun).json["drift"] is None
