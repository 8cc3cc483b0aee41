"""Feed mutated files to every parser. Each must give a result or one of our errors, quickly.

    python scripts/trials/fuzz.py [--seconds 60] [--seed 1] [FILE ...]

Instance files given as FILE are added to the samples of the problem that reads their ending.
"""

import argparse
import random
import resource
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nightloop.config.loop_toml import Config
from nightloop.config.tables import read_table
from nightloop.errors import NightloopError, ProblemError
from nightloop.problem.finding import find_problem
from nightloop.problem.folder import Instance, Problem
from nightloop.problem.solutions import read_solution
from nightloop.problem.solver import Solver
from nightloop.problem.targets import Targets
from nightloop.search.replies import parse_proposal, parse_review
from nightloop.store.ledger import Ledger

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "scripts/trials/fuzz_samples"
MAX_SECONDS, MAX_MEGABYTES = 5, 1000
TOKENS = [
    b"\n",
    b"\r",
    b"\0",
    b"-1",
    b"0",
    b"nan",
    b"1e999",
    b"9" * 400,
    b"```",
    b"=======\n",
    b"[" * 2000,
    b"\xff",
    b" ",
    b":",
]


@dataclass(frozen=True)
class Case:
    name: str
    sample: Path
    parse: Callable[[Path], object]


def mutated(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 1, 2, 4, 16])):
        start = chance.randrange(len(data) + 1)
        piece = data[chance.randrange(len(data) + 1) :][: chance.randrange(60)]
        insert = chance.choice([b"", chance.choice(TOKENS), piece, piece * 200, chance.randbytes(2)])
        data = data[:start] + insert + data[start + chance.choice([0, 1, 3, 30]) :]
    return data


def reply(path: Path) -> None:
    text = path.read_bytes().decode(errors="replace")
    parse_review(text)
    parse_proposal(text, Solver.from_source("def solve(instance, seconds, seed):\n    return 1\n"))


def solution(problem: Problem, instance: Instance, path: Path) -> None:
    answer, _ = read_solution(problem, path, instance)
    with suppress(ValueError):  # infeasible
        problem.evaluate(instance, answer)


def cases(extra: list[Path]) -> Iterator[Case]:
    yield from (Case("reply", path, reply) for path in SAMPLES.glob("reply-*.md"))
    yield Case("loop.toml", ROOT / "src/nightloop/cli/starter.toml", partial(read_table, Config))
    yield Case(
        "ledger",
        ROOT / "tests/fixtures/format-1/runs/finished/toy/ledger.jsonl",
        lambda path: list(Ledger(path).read()),
    )
    for folder in sorted(path for path in SAMPLES.iterdir() if path.is_dir()):
        problem = find_problem(folder.name, folder)
        targets = Targets(problem, folder)
        read = partial(targets.read, options={})
        files = [
            *folder.glob("instance.*"),
            *(path for path in extra if path.name.endswith(problem.manifest.instance_suffixes)),
        ]
        yield from (Case(f"{problem.name} instance", path, read) for path in files)
        for path in folder.glob("solution-*"):
            instance = read(files[0]) if files else targets.load(path.stem.removeprefix("solution-"))
            yield Case(f"{problem.name} solution", path, partial(solution, problem, instance))


def attempt(case: Case, path: Path) -> str:
    """How it ended. A ProblemError is a reader that crashed, so it is no answer."""
    started = time.process_time()
    try:
        case.parse(path)
    except ProblemError:
        raise
    except NightloopError:
        outcome = "refused"
    else:
        outcome = "read"
    assert time.process_time() - started < MAX_SECONDS, "it took too long"
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < MAX_MEGABYTES * 1024, (
        "it took too much memory"
    )
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, every, counts = (
        random.Random(arguments.seed),
        list(cases(arguments.files)),
        Counter[tuple[str, str]](),
    )
    for case in every:
        assert attempt(case, case.sample) == "read", f"{case.sample} is no valid sample"
    folder, deadline = Path(tempfile.mkdtemp(prefix="nightloop-fuzz-")), time.monotonic() + arguments.seconds
    while time.monotonic() < deadline:
        case = chance.choice(every)
        path = folder / case.sample.name
        path.write_bytes(mutated(case.sample.read_bytes(), chance))
        try:
            counts[case.name, attempt(case, path)] += 1
        except Exception:  # noqa: BLE001 - whatever it is, it is the finding
            sys.exit(f"{traceback.format_exc()}\nThe {case.name} parser failed on {path}")
        path.unlink()
    folder.rmdir()
    for name in sorted({name for name, _ in counts}):
        print(f"{name}: {counts[name, 'read']} read, {counts[name, 'refused']} refused")
    print(f"{counts.total()} inputs, no failure")


if __name__ == "__main__":
    main()
