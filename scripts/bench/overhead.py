"""What nightloop itself costs, each figure beside its baseline. Run it on an otherwise idle machine.

    python scripts/bench/overhead.py [help] [cell] [history] [busy]

docs/benchmarks.md has the method.
"""

import argparse
import importlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median
from unittest.mock import patch

from nightloop.engine.state.history import History, Lessons
from nightloop.engine.state.run_state import read_state
from nightloop.problem.finding import BUILT_IN
from nightloop.problem.solver import Solver
from nightloop.search.memory import Attempt
from nightloop.store.workspace import Workspace
from nightloop.workers.pool import ImageSpec
from nightloop.workers.room import Place

sys.path.append(str(Path(__file__).resolve().parents[1] / "trials"))
from trial_workspace import Trial, instant_solver, trial

CANDIDATES = 20
ROUNDS, CELLS_PER_ROUND = 12, 16


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def bench_help() -> None:
    def seconds(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return median(
            timed(lambda: subprocess.run(command, capture_output=True, check=True)) for _ in range(15)
        )

    print(
        f"loop --help: {seconds('-m', 'nightloop', '--help'):.3f} s; "
        f"bare Python {seconds('-c', 'pass'):.3f} s"
    )


def bare_starts(name: str, count: int) -> list[float]:
    """The same sandbox and limits, running only the solver's imports in place of the harness."""
    module = importlib.import_module(f"nightloop.workers.sandboxes.{name}")

    def start() -> None:
        box = sandbox.start(Place(sandbox.room.cores[:1]))
        while not box.receive(30).messages:
            pass
        box.discard()

    with patch.object(module, "LOADER", "import numpy; print('ready')"):
        sandbox = module.prepare(ImageSpec(), lambda note: None)
        seconds = [timed(start) for _ in range(count)]
    sandbox.close()
    return seconds


def our_cells(workspace: Trial, sandbox: str, run_id: str) -> list[float]:
    """From one cell's start to the next's, on one worker: the sandbox, the verifier and the ledger."""
    flags = ("--sandbox", sandbox, "--workers", 1, "--seed-count", CELLS_PER_ROUND // 2, "--run-id", run_id)
    workspace.loop("run", "--problem", "instant", "--eval-only", *flags)
    starts = [event["elapsed"] for event in workspace.events(run_id, "job_started")]
    return [later - earlier for earlier, later in pairwise(starts)]


def bench_sandbox(name: str) -> None:
    bare_seconds, our_seconds = [], []
    with trial() as workspace:
        workspace.add_instant_problem()
        for number in range(ROUNDS):
            bare_seconds += bare_starts(name, CELLS_PER_ROUND)
            our_seconds += our_cells(workspace, name, f"round-{number}")
        workspace.add_scripted_provider([instant_solver(f"{11 + n} + seed % 7") for n in range(CANDIDATES)])
        flags = ("--problem", "instant", "--sandbox", name, "--workers", 1, "--iters", CANDIDATES)
        whole = timed(lambda: workspace.loop("run", *flags, "--run-id", "x"))
        cells = len(workspace.events("x", "raced"))
    bare = median(bare_seconds)
    print(
        f"{name}: a bare start takes {bare * 1000:.0f} ms; "
        f"a cell {(median(our_seconds) - bare) * 1000:+.0f} ms"
    )
    print(
        f"{name}: {CANDIDATES} candidates, {cells} cells, {whole:.1f} s: "
        f"{whole / cells / bare:.2f} bare starts a cell"
    )


def bench_cell() -> None:
    bench_sandbox("docker")
    bench_sandbox("bubblewrap")


def add_nights(workspace: Trial, nights: int) -> None:
    """Synthetic lessons, 20 attempts a night, through the product's own journal."""
    home = Workspace(workspace.root)
    state = read_state(home.run_folder("first", "instant"))
    assert state
    history, champion = History(home, "instant"), state.frozen.champion
    for night in range(nights):
        solvers = [Solver.from_source(instant_solver(f"{20 + n}.{night:04d}")) for n in range(CANDIDATES)]
        attempts = [
            Attempt(
                solver=history.blobs.put_solver(solver) if n < 2 else solver.hash,
                label=f"night-{night:04d}/c{n}",
                provider="s",
                kind=f"family-{(night + n) % 40}",
                idea=f"Idea {n} of night {night:04d}, in a sentence of about the usual length for one.",
                parents=(champion,),
                champion=champion,
                outcome="not ahead of the champion",
                failed=False,
                gain=-0.01 * (n + 1),
                gains={"a": -0.01, "b": -0.02},
                cells=6,
                island=n % 3,
            )
            for n, solver in enumerate(solvers)
        ]
        lessons = Lessons(attempts=tuple(attempts), verdicts={solver.hash[:32]: "lost" for solver in solvers})
        history.add(state.frozen.model_copy(update={"uid": f"night-{night}"}), lessons)
        workspace.write(f"runs/night-{night}/instant/ledger.jsonl", "")


def bench_history() -> None:
    figures = []
    for nights in (100, 1000):
        with trial() as workspace:
            workspace.add_instant_problem()
            workspace.add_scripted_provider([instant_solver(50 + n) for n in range(8)])
            flags = ("run", "--problem", "instant", "--iters", 1)
            workspace.loop(*flags, "--run-id", "first")
            add_nights(workspace, nights)
            start_ups, peaks = [], []
            for repeat in range(5):
                began, process = time.time(), workspace.start(*flags, "--run-id", repeat)
                peaks.append(peak_megabytes(process))
                start_ups.append(workspace.events(str(repeat), "call_started")[0]["at"] - began)
            figures.append(
                (median(start_ups), (workspace.root / "last-generation").stat().st_size, median(peaks))
            )
        print(
            f"{nights} nights: {figures[-1][0]:.2f} s to the first call, "
            f"prompt {figures[-1][1]} bytes, {figures[-1][2]:.0f} MB"
        )
    print(
        "1,000 against 100: " + ", ".join(f"{late / early:.2f}" for early, late in zip(*figures, strict=True))
    )


def peak_megabytes(process: subprocess.Popen[str]) -> float:
    """The host process's own high-water mark, read until it ends."""
    peak = 0
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status", encoding="utf-8") as status:  # noqa: PTH123
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status.read()))])
        time.sleep(0.05)
    return peak / 1024


def bench_busy() -> None:
    challenger = (BUILT_IN / "cvrp/challengers/sisr.py").read_text(encoding="utf-8")
    variants = [
        re.sub(r"(?m)^MEAN_REMOVED = \d+", f"MEAN_REMOVED = {size}", challenger) for size in (6, 12, 14, 16)
    ]
    with trial() as workspace:
        workspace.add_scripted_provider(variants, seconds=30)
        flags = ("--problem", "cvrp", "--sandbox", "docker", "--time", 10, "--iters", len(variants))
        began, process = time.perf_counter(), workspace.start("run", *flags, "--run-id", "x")
        megabytes, wall = peak_megabytes(process), time.perf_counter() - began
        state = read_state(Workspace(workspace.root).run_folder("x", "cvrp"))
    assert state and state.ended
    share = state.seconds_held / (wall * state.frozen.workers)
    print(
        f"busy: {share:.1%} of {wall:.0f} s on {state.frozen.workers} workers; "
        f"{state.cells} cells, {state.ended.status}; host {megabytes:.0f} MB"
    )


def main() -> None:
    benchmarks = {"help": bench_help, "cell": bench_cell, "history": bench_history, "busy": bench_busy}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", choices=[[], *benchmarks], default=[])
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}")
    for name in parser.parse_args().names or benchmarks:
        benchmarks[name]()


if __name__ == "__main__":
    main()
