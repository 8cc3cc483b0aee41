"""Damage outside best/, each with its remedy. `engine/results/verify.py` checks best/ itself."""

from collections.abc import Collection, Iterator
from pathlib import Path

import orjson

from nightloop.engine.results.verify import stored_problems
from nightloop.engine.state.spending import Spending
from nightloop.engine.state.withdrawal import withdrawal
from nightloop.errors import DamagedError
from nightloop.problem.solver import sha256
from nightloop.store.approval import read_approval
from nightloop.store.chain import Chain
from nightloop.store.formats import NewerFormatError
from nightloop.store.journal import JOURNAL, read_journal, remedy
from nightloop.store.pull_request import read_sent
from nightloop.store.workspace import Workspace


def known_problems(workspace: Workspace) -> list[str]:
    """The problems that have something in best/, in memory/ or in a run."""
    remembered = {path.name for path in workspace.memory("").glob("[!.]*") if path.is_dir()}
    run = {folder.problem for folder in workspace.run_folders()}
    return sorted({*stored_problems(workspace), *remembered, *run})


def faults_of(workspace: Workspace, problem: str) -> list[str]:
    ledgers = [folder.ledger for folder in workspace.run_folders(problem)]
    spending = Spending()
    spending.read_ledgers(workspace, problem)  # first, as a live run writes the journal before its ledger
    of_logs = (fault.replace(f"{workspace.root}/", "") for fault in _of_logs(ledgers))
    return [*faults_of_memory(workspace, problem, spending.entries.keys()), *of_logs]


def faults_of_memory(workspace: Workspace, problem: str, spent: Collection[str] = ()) -> list[str]:
    """This reads no ledger, so every report can afford it. The journal must have the `spent` entries."""
    faults = [*_of_journal(workspace, problem, spent), *_of_memory(workspace, problem)]
    return [fault.replace(f"{workspace.root}/", "") for fault in faults]


def faults_of_nights_and_studies(workspace: Workspace) -> list[str]:
    patterns = ("*/night.jsonl", "*/log.jsonl", "*/*/log.jsonl", "*/*/*/log.jsonl")
    logs = [path for pattern in patterns for path in sorted(workspace.runs().glob(pattern))]
    return [fault.replace(f"{workspace.root}/", "") for fault in _of_logs(logs)]


def damaged_blobs(workspace: Workspace, problem: str) -> list[Path]:
    return [path for path in sorted(workspace.memory(problem).glob("blobs/[!.]*")) if not _is_sound(path)]


def _is_sound(blob: Path) -> bool:
    if blob.suffix != ".files":
        return sha256(blob.read_bytes()) == blob.name
    try:
        return isinstance(orjson.loads(blob.read_bytes()), dict)
    except orjson.JSONDecodeError:
        return False


def _of_journal(workspace: Workspace, problem: str, spent: Collection[str]) -> Iterator[str]:
    path = workspace.memory(problem) / JOURNAL
    try:
        kept = {line.values.get("id") for line in read_journal(Chain(path))}
    except (DamagedError, NewerFormatError) as error:
        yield str(error)
        return
    if lost := set(spent) - kept:
        yield f"{path} lacks the alpha spent by {len(lost)} of the runs' confirmations. {remedy(path)}"
    try:
        if reason := withdrawal(workspace, problem):
            yield reason
    except (DamagedError, NewerFormatError):
        return  # The check of best/ names this.


def _of_memory(workspace: Workspace, problem: str) -> Iterator[str]:
    memory = workspace.memory(problem)
    for path in damaged_blobs(workspace, problem):
        yield f"{path} does not match the hash in its name. {remedy(memory / JOURNAL)}"
    try:
        if (memory / "approval.json").exists() and read_approval(workspace, problem) is None:
            yield f"{memory / 'approval.json'} is damaged, so it counts for nothing. Delete it."
        read_sent(workspace, problem)
    except (DamagedError, NewerFormatError) as error:
        yield str(error)


def _of_logs(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        try:
            for _ in Chain(path).read():
                pass
        except DamagedError as error:
            yield f"{error} Restore it from a backup, or move {path.parent} out of the workspace."
        except NewerFormatError as error:
            yield str(error)
