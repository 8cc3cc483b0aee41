"""The paper of a single run."""

from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

from nightloop.engine.state.run_state import RunState
from nightloop.errors import UsageError
from nightloop.models.budget import Budget
from nightloop.models.choice import models_of
from nightloop.models.guard import guard_for
from nightloop.models.serving.servers import serving
from nightloop.store.budget import SharedBudget
from nightloop.store.events import CallEnded
from nightloop.store.locks import hold
from nightloop.store.log import Log
from nightloop.store.workspace import RunFolder, Workspace
from nightloop.study.asking import Asker, Called, spent_usd
from nightloop.study.paper.build import ask_for_prose, build
from nightloop.study.paper.numerals import masked
from nightloop.study.paper.prose import Prose, template_prose
from nightloop.study.paper.subject import Experiment, Subject, read_run

STUDYS_CRITERION = "A candidate that applies this idea, and no other, gains at least"
"""A mission that starts so is a study's, and so a model's words. Any other is the user's own statement."""


def write_paper(
    workspace: Workspace, folder: RunFolder, on_note: Callable[[str], None] = lambda _: None
) -> Path:
    """Write `paper/` in the run's folder, and return the Markdown file."""
    source = read_run("run", folder)
    if source is None or source.state is None:
        raise UsageError(f"The run {folder.run_id} has recorded nothing, so there is no paper to write.")
    state, frozen = source.state, source.state.frozen
    hypothesis = frozen.mission.hypothesis if frozen.mission else ""
    if frozen.mission and frozen.mission.success.startswith(STUDYS_CRITERION):
        hypothesis = masked(hypothesis)
    experiment = Experiment("run", frozen.run_id, hypothesis, *_ending(state), source)
    subject = Subject(f"Run {frozen.run_id} on {frozen.problem}", frozen.problem, [experiment])
    paper = folder.path / "paper"
    with (
        hold(paper / "record" / ".lock", f"The paper of the run {folder.run_id}", wait_seconds=1),
        serving(workspace, on_note),
    ):
        return build(subject, _prose(workspace, subject, state, paper / "record"), paper)


def _prose(workspace: Workspace, subject: Subject, state: RunState, record: Path) -> Prose:
    config, frozen = workspace.config, state.frozen
    choice = models_of(workspace, config)
    if not choice.authors:
        return template_prose(subject, "loop.toml configures no model")
    log = Log(record, TypeAdapter(Called | CallEnded))
    budget = SharedBudget(workspace.resolve(config.ledger) if config.ledger else record / "budget.jsonl")
    left_by_the_run = state.limits.budget - state.conversation.committed_usd - spent_usd(log)
    limit = min(config.budget, budget.committed() + left_by_the_run)
    asker = Asker(log, choice, Budget(f"{frozen.uid}/paper", limit, budget), config.call_budget)
    concealed = frozen.population.targets if frozen.population.concealed else {}
    return ask_for_prose(subject, asker, guard_for(workspace, choice, concealed, frozen.targets, record))


def _ending(state: RunState) -> tuple[str, str]:
    if not state.concluded:
        return "unfinished", "The run has not concluded, so all of this is provisional."
    if state.concluded.status != "completed":
        return state.concluded.status.replace("_", " "), "The run did not do its work."
    if state.frozen.mode != "research":
        return "rerun", "The champion was run again, and no candidate was raced."
    if state.hunt:
        return "record hunt", "It sought the best solutions, and claims nothing about any solver's average."
    if state.winner:
        return "confirmed", f"The candidate {state.winner.name} beat the champion on fresh pairs."
    return "nothing confirmed", "No candidate was shown to beat the champion."
