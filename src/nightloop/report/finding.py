"""Finding the run or the candidate that a person has named."""

from pathlib import Path

from nightloop.config.tables import did_you_mean
from nightloop.engine.state.conversation import Exchange
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState, read_state
from nightloop.errors import UsageError
from nightloop.report.notebook import lab_name, labs
from nightloop.store.workspace import RunFolder, Workspace

LATEST = "latest"
MAX_LISTED = 5


def find_run(workspace: Workspace, wanted: str | None, problem: str | None) -> RunFolder:
    """Find a run by its id, by a part that only one id has, or by its folder. The default is the latest."""
    if wanted and (Path(wanted) / "ledger.jsonl").is_file():
        return RunFolder(Path(wanted).resolve())
    folders = [each for each in reversed(workspace.run_folders()) if problem in (None, each.problem)]
    scope = f" of {problem}" if problem else ""
    if not folders:
        hint = did_you_mean(problem, {each.problem for each in workspace.run_folders()}) if problem else ""
        raise UsageError(f"There is no run{scope} in {workspace.runs()}.{hint}")
    matches = [each for each in folders if wanted in (each.run_id, _name(each))]
    if not matches and wanted in (None, LATEST):
        return folders[0]
    matches = matches or [each for each in folders if wanted and wanted in each.run_id]
    if len(matches) > 1:
        raise UsageError(f"{wanted!r} fits {len(matches)} runs. Name one: {_listed(matches)}.")
    if not matches:
        hint = did_you_mean(wanted or "", {each.run_id for each in folders})
        raise UsageError(f"There is no run {wanted!r}{scope}.{hint} The latest: {_listed(folders)}.")
    return matches[0]


def recorded_state(folder: RunFolder) -> RunState:
    state = read_state(folder)
    if state is None:
        raise UsageError(f"The run {folder.run_id} has recorded nothing yet.")
    return state


def find_lab(state: RunState, wanted: str) -> Exchange:
    named = {lab_name(each): each for each in labs(state)}
    if wanted not in named:
        raise UsageError(
            f"The run {state.frozen.run_id} has no {wanted}. Its labs: {', '.join(named) or 'none'}."
        )
    return named[wanted]


def find_candidate(state: RunState, wanted: str) -> Candidate:
    """Find a candidate by its name, its number or the start of its hash."""
    for candidate in state.candidates.values():
        by_hash = len(wanted) >= 6 and (candidate.proposal.solver or "").startswith(wanted)
        if by_hash or candidate.name in (wanted, f"c{wanted}"):
            return candidate
    names = list(state.candidates)
    has = f"{names[0]} to {names[-1]}" if len(names) > MAX_LISTED else ", ".join(names) or "none"
    raise UsageError(f"The run {state.frozen.run_id} has no candidate {wanted!r}. It has {has}.")


def _name(folder: RunFolder) -> str:
    return f"{folder.run_id}/{folder.problem}"


def _listed(folders: list[RunFolder]) -> str:
    names = [_name(folder) for folder in folders[:MAX_LISTED]]
    if len(folders) > MAX_LISTED:
        names.append("...")
    return ", ".join(names)
