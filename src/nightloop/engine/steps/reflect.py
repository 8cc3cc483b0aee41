"""Post-mortems and the retrospective. They see the race only, so they run beside the confirmation."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nightloop.engine.run import Run
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps.proposing import asking
from nightloop.models.guard import PromptRefused
from nightloop.models.roles import POSTMORTEM, RETROSPECTIVE, Task
from nightloop.search import prompts
from nightloop.search.briefing import Briefing
from nightloop.search.replies import parse_prose
from nightloop.store.events import Learned

MAX_LESSON_CHARACTERS = 4000


def advance(run: Run) -> None:
    if run.state.confirming:
        ask(run)
    for exchange in run.state.conversation.open(POSTMORTEM, RETROSPECTIVE):
        if answer := exchange.answer:
            text = "" if answer.failure else parse_prose(run.folder.blobs.text(answer.reply))
            text = run.setup.guard.scrub(text[:MAX_LESSON_CHARACTERS])
            run.record(Learned(question=exchange.question.id, candidate=exchange.question.subject, text=text))


def ask(run: Run) -> None:
    """Ask for the lessons. This happens once in a run, and only if a model's candidate was raced."""
    conversation = run.state.conversation
    raced = [one for one in run.state.candidates.values() if one.proposal.origin == "model" and one.cells]
    if not raced or conversation.about(RETROSPECTIVE):
        return
    attempts = run.development.attempts()
    by_solver = {one.solver: one for one in raced if not one.is_finalist}
    theirs = [attempt for attempt in attempts if attempt.solver in by_solver]
    for attempt in prompts.informative_losers(theirs, run.settings.postmortem_limit):
        loser = by_solver[attempt.solver]
        if len(conversation.about(POSTMORTEM)) < run.settings.postmortem_limit and not conversation.find(
            POSTMORTEM, loser.name
        ):
            parent, solver = run.solvers.get(attempt.parents[0]), run.solvers.get(attempt.solver)
            profiles, output = run.development.profiles(solver.hash), run.development.output(solver.hash)
            write = partial(
                prompts.postmortem_prompt,
                parent=parent,
                loser=solver,
                attempt=attempt,
                profiles=profiles,
                output=output,
            )
            _ask_analyst(run, POSTMORTEM, loser, write, subject=loser.name)
    write = partial(prompts.retrospective_prompt, attempts=attempts, previous=run.past.memory.retrospective)
    _ask_analyst(run, RETROSPECTIVE, raced[-1], write)


def _ask_analyst(
    run: Run, task: Task, about: Candidate, write: Callable[[Briefing], str], subject: str | None = None
) -> None:
    addressee = asking.Addressee(about.proposal.provider)
    with suppress(PromptRefused):
        asking.ask(run, task, [addressee], write, subject=subject, parents=(about.solver,))
