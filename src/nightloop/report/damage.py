"""The part of `loop verify` that is cheap enough for every report: hashes and formats, but no verifier."""

from collections.abc import Iterator
from contextlib import contextmanager

from nightloop.commands.integrity.damage import faults_of_memory, known_problems
from nightloop.engine.state.spending import lost_journal
from nightloop.errors import NightloopError
from nightloop.store.best.champions import Champions, read_checked
from nightloop.store.best.solutions import BestSolution, BestSolutions
from nightloop.store.outside import Submissions
from nightloop.store.workspace import Workspace


def damage(workspace: Workspace, only: str | None) -> list[str]:
    lines: list[str] = []
    for problem in known_problems(workspace):
        if only in (None, problem):
            lines += filter(None, [*faults_of_memory(workspace, problem), lost_journal(workspace, problem)])
            remedy = f"Restore it from a copy, or try: loop repair --problem {problem}"
            for fault in dict.fromkeys(_faults_of_results(workspace, problem)):
                lines.append(f"{workspace.portable(fault)} {remedy}")
    return lines


def _faults_of_results(workspace: Workspace, problem: str) -> list[str]:
    faults: list[str] = []
    champions = Champions(workspace, problem)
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
