"""Making sure that the evidence behind the champion is whole, before a run builds on it."""

from collections.abc import Iterator
from pathlib import Path

from nightloop.errors import DamagedError
from nightloop.store.best.champions import EVIDENCE, Champion, read_checked
from nightloop.store.pull_request import PULL_REQUEST


def require_sound_evidence(champion: Champion) -> None:
    """This only compares hashes, so it is quick. `loop verify` also recomputes every value."""
    try:
        for path, digest in evidence_files(champion):
            read_checked(path, digest)
    except DamagedError as error:
        problem = champion.provenance.problem
        raise DamagedError(
            f"{error} No run builds on a champion whose evidence is damaged. To restore it from its run: "
            f"loop repair --problem {problem}. Otherwise restore best/ from git or a backup, "
            f"or run: loop rollback --problem {problem}"
        ) from error


def evidence_files(champion: Champion) -> Iterator[tuple[Path, str]]:
    """Yield each file with its hash. The evidence comes first, and is read only after it was yielded."""
    folder, provenance = champion.folder, champion.provenance
    if provenance.evidence_hash:
        yield folder / EVIDENCE, provenance.evidence_hash
    if provenance.pull_request_hash:
        yield folder / PULL_REQUEST, provenance.pull_request_hash
    if evidence := champion.evidence():
        for path in evidence.frozen.kept_files:
            yield folder / "problem" / path, evidence.frozen.problem_files[path]
        for solution in sorted({cell.solution for cell in evidence.deciding_cells() if cell.solution}):
            yield folder / "solutions" / f"{solution}.json", solution
