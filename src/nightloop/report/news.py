"""The morning's sentences about runs: what they changed, which solver leads, and what failed."""

from collections.abc import Iterator
from typing import Protocol

from nightloop.errors import NightloopError
from nightloop.report.health import remedy_of_run
from nightloop.report.outline import Outline, read_outlines
from nightloop.report.text import counted, one_line, short
from nightloop.store.best.champions import Champions
from nightloop.store.workspace import RunFolder, Workspace

MAX_IDEA = 140


class Slot(Protocol):
    @property
    def run_id(self) -> str: ...
    @property
    def problem(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def detail(self) -> str: ...
    @property
    def spent_usd(self) -> float: ...


def changes(
    runs: list[Outline], promotions: list[Outline], outside_the_night: list[Outline]
) -> Iterator[str]:
    for run in runs:
        who = f"{run.problem} ({run.run_id}, outside the night)" if run in outside_the_night else run.problem
        if run.promotion:
            change = "new champion" if run in promotions else "promoted, but no longer the champion:"
            why = run.words.decision(run.decision) if run.decision else "for holding the most targets"
            yield f"{who}: {change} {run.promotion}, {why}.{_idea('Its idea', run.idea)}"
        if run.improved:
            yield f"{who}: a new best solution of {', '.join(run.improved)}."
        if run.records:
            yield f"{who}: beats the record of {', '.join(run.records)}."
    latest = {run.problem: run for run in reversed(runs) if run.decision}
    for run in latest.values():
        if run.found == "Undecided" and run.decision and not run.resumable:
            pairs = counted(run.decision.pairs, "pair")
            yield f"{run.problem}: no new champion yet; the next run carries on a confirmation of {pairs}."


def leaders(workspace: Workspace, folders: list[RunFolder]) -> dict[str, Outline]:
    """For each problem, the latest run to decide who leads, if it left a leader for the present champion."""
    found = {}
    for problem in dict.fromkeys(folder.problem for folder in reversed(folders)):
        try:
            champion = Champions(workspace, problem).current()
        except (NightloopError, OSError):
            continue  # It is listed among the failures.
        own = (folder for folder in reversed(folders) if folder.problem == problem)
        for run in (run for folder in own for run in read_outlines(workspace, [folder]).runs):
            # A repository's promotion need not be what its runs start from, as it may not be merged.
            is_known = champion and not champion.provenance.pull_request_hash
            against = champion.solver.hash if champion and is_known else run.leader_against
            if against and run.decided_who_leads(against):
                if run.leader and run.leader_against == against:
                    found[problem] = run
                break
    return found


def leader_line(run: Outline) -> str:
    assert run.leader
    last, lead = run.leader.line[-1], run.leader_words.lead(run.leader.gain)
    return (
        f"{run.problem}: {short(last.solver)} from {last.provider}, about {lead} on development targets, "
        f"unconfirmed.{_idea('Its last step', last.idea)}"
    )


def failures(runs: list[Outline], unrecorded: list[Slot]) -> Iterator[str]:
    for run in runs:
        if _has_failed(run.status):
            yield _ending(run, remedy_of_run(run.status, run.run_id, run.problem))
    for slot in unrecorded:
        if _has_failed(slot.status):
            yield _ending(slot, "Check the night's plan: loop night --dry-run")
    for run in runs:
        yield from _troubles(run)


def spoken(status: str) -> str:
    return status.replace("_", " ")


def _has_failed(status: str) -> bool:
    return status not in ("completed", "running", "waiting", "paused")


def _ending(ended: Slot, remedy: str) -> str:
    detail = f"{ended.detail.rstrip('.')}." if ended.detail else ""
    opening = f"{ended.problem} ({ended.run_id}): {spoken(ended.status)}."
    return " ".join(filter(None, [opening, detail, remedy]))


def _troubles(run: Outline) -> Iterator[str]:
    """What went wrong without ending the run. A run at work may still repair its candidates."""
    who, where = f"{run.problem} ({run.run_id})", f"--problem {run.problem}"
    for provider, health in run.providers.items():
        if health.candidates and not health.usable and run.status != "running":
            first = next(name for name, author in run.unusable.items() if author == provider)
            yield (
                f"{who}: no candidate from {provider} was usable, out of {health.candidates}. "
                f"See why, then mend the brief or change the model: loop show {run.run_id} {first} {where}"
            )
    if run.status != "completed":
        return
    if run.detail:
        yield f"{who} completed, but {run.detail.rstrip('.')}. See more: loop show {run.run_id} {where}"
    if run.champion_failures:
        cells = counted(run.champion_failures, "cell")
        yield f"{who} completed, but the champion failed {cells}. See why: loop show {run.run_id} {where}"
    if run.worker_faults:
        faults = counted(run.worker_faults, "worker fault")
        yield f"{who} completed, but had {faults}. Check the sandbox: loop doctor"


def _idea(lead_in: str, idea: str) -> str:
    return f" {lead_in}: {one_line(idea, MAX_IDEA)}" if idea else ""
