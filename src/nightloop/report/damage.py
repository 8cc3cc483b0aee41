"""The part of `loop verify` that is cheap enough for every report: hashes and formats, but no verifier."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from nightloop.engine.results.verify import stored_problems
from nightloop.errors import NightloopError
from nightloop.store.best_solutions import BestSolution, BestSolutions
from nightloop.store.chain import Chain
from nightloop.store.champions import Champions, read_checked
from nightloop.store.journal import JOURNAL
from nightloop.store.outside import Submissions
from nightloop.store.workspace import Workspace


def damage(workspace: Workspace, only: str | None) -> list[str]:
    remembered = (path.name for path in workspace.memory("any").parent.glob("[!.]*") if path.is_dir())
    problems = sorted({*stored_problems(workspace), *remembered})
    return [
        f"{workspace.portable(fault)} {_remedy(fault)}: loop verify --problem {problem}"
        for problem in problems
        if only in (None, problem)
        for fault in dict.fromkeys(_faults(workspace, problem))
    ]


def _remedy(fault: str) -> str:
    if JOURNAL in fault:
        return "Deleting it, or restoring an older copy, would forget spent alpha. Start with"
    return "Restore it from a copy, then check"


def _faults(workspace: Workspace, problem: str) -> list[str]:
    faults: list[str] = []
    champions = Champions(workspace, problem)
    with _noting(faults):
        deque(Chain(workspace.memory(problem) / JOURNAL).read(), maxlen=0)
    with _noting(faults):
        if champion := champions.current():
            champion.evidence()
    with _noting(faults):
        for succession in champions.history():
            with _noting(faults):
                champion = champions.archived(succession)
                if evidence := champion.evidence():
                    for digest in {cell.solution for cell in evidence.deciding_cells() if cell.solution}:
                        read_checked(champion.folder / "solutions" / f"{digest}.json", digest)
                    for name in evidence.frozen.kept_files:
                        read_checked(champion.folder / "problem" / name, evidence.frozen.problem_files[name])
    for path in BestSolutions(champions).paths():
        with _noting(faults):
            BestSolution.from_bytes(path.read_bytes(), path)
    with _noting(faults):
        Submissions(workspace, problem).all()
    return faults


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except (NightloopError, OSError) as error:
        faults.append(str(error))
