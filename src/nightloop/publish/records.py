"""Checking record claims against the latest published records, just before they are sent."""

from dataclasses import replace

from nightloop.errors import MachineError, NightloopError, UsageError
from nightloop.problem.folder import Problem
from nightloop.problem.records import read_records, refresh_records
from nightloop.report.publication.solutions import RecordClaim, beats_record, hardest_record
from nightloop.store.workspace import Workspace

_WITHOUT_RECORDS = "Nothing was published. To publish without the record claim, add --without-records."


def against_latest(workspace: Workspace, problem: Problem, claims: list[RecordClaim]) -> list[RecordClaim]:
    """Return the claims with today's records. Raise an error unless every one of them still holds."""
    if not claims:
        return []
    try:
        latest = refresh_records(problem, workspace.data(problem.name))
    except (MachineError, UsageError) as error:
        raise NightloopError(
            f"A record claim needs the latest records. {error} {_WITHOUT_RECORDS}"
        ) from error
    for claim in claims:
        best = claim.best
        if best.target not in latest:
            raise NightloopError(f"The latest records do not list {best.target}. {_WITHOUT_RECORDS}")
        if not beats_record(problem, best, latest[best.target]):
            raise NightloopError(
                f"The record for {best.target} is now {claim.shown(latest[best.target].value)}, which "
                f"{claim.shown(best.value)} does not beat. Nothing was published. "
                f"To see what still holds, run: loop approve --problem {problem.name}"
            )
    shipped = read_records(problem, problem.folder)
    return [
        replace(claim, record=hardest_record(problem, claim.best.target, latest, shipped) or claim.record)
        for claim in claims
    ]
