"""What the challengers' benchmarks share: records, instance files, and processes pinned to a core each."""

import argparse
import contextlib
import csv
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

PROBLEMS = Path(__file__).resolve().parents[2] / "problems"


def read_records(folder: Path) -> dict[str, float]:
    with (folder / "records.csv").open(encoding="utf-8", newline="") as file:
        return {row["target"]: float(row["value"]) for row in csv.DictReader(file)}


def find_files(data: Path, targets: str, suffix: str, records: dict[str, float]) -> dict[str, Path]:
    files = {}
    for target in targets.split(","):
        file = next(data.rglob(f"{target}{suffix}"), None)
        if file is None or target not in records:
            sys.exit(f"{target} needs a record, and {target}{suffix} under {data}")
        files[target] = file
    return files


def add_cores_option(parser: argparse.ArgumentParser) -> None:
    count = len(os.sched_getaffinity(0))
    parser.add_argument("--cores", type=int, default=count, choices=range(1, count + 1), metavar="N")


@contextlib.contextmanager
def pinned_pool(count: int) -> Iterator[ProcessPoolExecutor]:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for core in sorted(os.sched_getaffinity(0)):
        cores.put(core)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(count, context, _settle, (cores, scratch)) as pool,
    ):
        yield pool


def _settle(cores: "multiprocessing.Queue[int]", scratch: str) -> None:
    # A private compile cache: numba ties a cached function to its module's name, which changes every time.
    os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=scratch)
    os.sched_setaffinity(0, {cores.get()})
