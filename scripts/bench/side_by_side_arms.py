"""What the arms of side_by_side.py share, and the two arms that are nightloop's."""

import itertools
import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import bench_tools
from pydantic import BaseModel

import nightloop
from nightloop.engine.cells.instances import Loaded
from nightloop.engine.cells.isolation import open_workers
from nightloop.engine.setup.resolve import promoted_champion
from nightloop.problem.folder import Instance
from nightloop.problem.solver import Solver
from nightloop.store.events import Asked, CallEnded, CallStarted
from nightloop.store.events.lab import ToolUsed
from nightloop.store.ledger import Ledger
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import RunFolder, Workspace
from nightloop.workers.pool import Cell
from nightloop.workers.scoring import Score, score

ARMS = ["lab", "one-turn", "openevolve"]
PROBLEMS = {"cvrp": "challengers/sisr.py", "autocorrelation": "solver.py"}
"""The solver that every arm starts from."""
BYTES_PER_TOKEN = 4  # for a provider that reports no tokens
FEWEST_LAB_REPLIES = 4

CVRP_USE = """
## How the solver is used

It is tested here on short cells, but people give it 10 to 120 seconds on 100 to 1,000 customers, so it
must keep improving for that long. It must run on any x86-64 or ARM processor.
"""
# A record hunt would carry solutions from cell to cell, which OpenEvolve does not do.
AUTOCORRELATION_FROM_NOTHING = """\
direction = "min"
seconds = 3
requirements = ["numba", "scipy"]

[targets]
development = ["first"]
"""
# There is only one instance, so a fresh one differs in its seed and in little else.
GENERATOR = """

def generate(seed: int) -> Instance:
    return {"max_steps": MAX_STEPS - 1 - seed % 1000}
"""


@dataclass(frozen=True)
class Arm:
    name: str
    problem: str
    folder: Path

    @property
    def result_file(self) -> Path:
        return self.folder / "result.json"


class Result(BaseModel):
    solver: str = ""
    claimed_gain: float = 0
    """What the tool itself says that its final solver gains over the start."""
    replies: int = 0
    tokens_read: int = 0
    tokens_written: int = 0
    cell_seconds: float = 0


def set_up(arm: Arm, config: Path | None) -> None:
    """Make a workspace with a copy of the problem that has the agreed start and no other solver."""
    source, copy = bench_tools.PROBLEMS / arm.problem, arm.folder / "problems" / arm.problem
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("challengers", "__*"), dirs_exist_ok=True)
    shutil.copy(source / PROBLEMS[arm.problem], copy / "solver.py")
    if config:
        shutil.copy(config, arm.folder / "loop.toml")
    if arm.problem == "cvrp":
        _append(copy / "brief.md", CVRP_USE)
    else:
        (copy / "problem.toml").write_text(AUTOCORRELATION_FROM_NOTHING, encoding="utf-8")
        _append(copy / "problem.py", GENERATOR)


def _append(path: Path, text: str) -> None:
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


class Cells:
    """Runs solvers in nightloop's sandbox, and verifies their answers."""

    def __init__(self, arm: Arm) -> None:
        self.workspace = Workspace(arm.folder)
        self.problem = self.workspace.problem(arm.problem)
        self.seconds_held = 0.0
        self._pool = open_workers(self.workspace, self.problem, self.workspace.config, _note)

    def run(self, solvers: Sequence[Solver], tasks: Sequence[tuple[Instance, int]]) -> list[list[Score]]:
        """A row for each instance and seed, with a score for each solver."""
        seconds = self.problem.manifest.seconds
        jobs = [
            self._pool.submit([Cell(solver, Loaded.of(instance).packed, seconds, seed) for solver in solvers])
            for instance, seed in tasks
        ]
        rows = []
        for (instance, seed), job in zip(tasks, jobs, strict=True):
            self.seconds_held += sum(outcome.seconds_held for outcome in job.result())
            rows.append([score(self.problem, instance, seed, outcome) for outcome in job.result()])
        return rows

    def close(self) -> None:
        self._pool.close()


def _note(text: str) -> None:
    print(text, file=sys.stderr)


def run_nightloop(arm: Arm, provider: str, replies: int, turns: int, cell_minutes: float) -> Result:
    """Start runs until the replies or the cell time are used up. Repairs count as replies; reviews do not."""
    workspace, result, kept = Workspace(arm.folder), Result(), 1.0
    for number in itertools.count(1):
        left = replies - result.replies
        if left < min(turns, FEWEST_LAB_REPLIES) or result.cell_seconds >= 60 * cell_minutes:
            break
        run = nightloop.run(
            arm.problem,
            workspace=arm.folder,
            run_id=f"run-{number}",
            provider=provider,
            turns=min(turns, left),
            iters=math.ceil(left / turns - 0.5) or 1,
            generation_mode="diff",
            postmortem_limit=0,
        )
        assert isinstance(run, nightloop.RunResult)
        _add_costs(workspace.run_folder(run.run_id, arm.problem), result)
        # A run whose author gave up did no work, and the next one may do better.
        if run.status not in ("completed", "no_work") or replies - result.replies == left:
            sys.exit(f"{arm.name}: {run.run_id} ended as {run.status}, {run.stop_reason}. {run.detail}")
        if run.promoted and run.confirmation:
            kept *= 1 - run.confirmation.mean
    problem = workspace.problem(arm.problem)
    champion = promoted_champion(workspace, problem)
    result.solver = (champion.solver if champion else problem.starting_solver).source
    result.claimed_gain = 1 - kept
    return result


def _add_costs(folder: RunFolder, result: Result) -> None:
    said: dict[int, int] = {}  # the bytes so far in each of the author's conversations
    questions: dict[int, int] = {}
    for entry in Ledger(folder.ledger).read():
        match event := entry.event:
            case Asked():
                for question in event.questions:
                    if question.purpose in ("generation", "repair", "revision"):
                        said[question.id] = len(folder.blobs.get(question.prompt))
            case CallStarted():
                questions[event.call] = event.question
            case CallEnded(reply=str(reply)) if questions[event.call] in said:
                written = len(folder.blobs.get(reply))
                result.replies += 1
                result.tokens_read += event.input_tokens or said[questions[event.call]] // BYTES_PER_TOKEN
                result.tokens_written += event.output_tokens or written // BYTES_PER_TOKEN
                said[questions[event.call]] += written
            case ToolUsed() if event.question in said:
                said[event.question] += len(folder.blobs.get(event.output))
                result.cell_seconds += event.cell_seconds
            case _:
                result.cell_seconds += sum(cell.seconds_held for cell in _cells_in(event))


def _cells_in(value: object) -> Iterator[CellRecord]:
    if isinstance(value, CellRecord):
        yield value
    elif isinstance(value, BaseModel):
        for _, field in value:
            yield from _cells_in(field)
