"""Post-mortems and the retrospective. They see the race only, so they run beside the confirmation."""

from contextlib import suppress

from nightloop.engine.run import Run
from nightloop.engine.steps import calls
from nightloop.models.guard import PromptRefused
from nightloop.models.roles import POSTMORTEM, RETROSPECTIVE
from nightloop.search import prompts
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
    briefing, attempts = run.development.briefing(), run.development.attempts()
    by_solver = {one.solver: one for one in raced if not one.is_finalist}
    theirs = [attempt for attempt in attempts if attempt.solver in by_solver]
    for attempt in prompts.informative_losers(theirs, run.settings.postmortem_limit):
        loser = by_solver[attempt.solver]
        if len(conversation.about(POSTMORTEM)) < run.settings.postmortem_limit and not conversation.find(
            POSTMORTEM, loser.name
        ):
            parent, solver = run.solvers.get(attempt.parents[0]), run.solvers.get(attempt.solver)
            prompt = prompts.postmortem_prompt(briefing, parent, solver, attempt)
            with suppress(PromptRefused):
                calls.ask(run, POSTMORTEM, [loser.proposal.provider], prompt, subject=loser.name)
    prompt = prompts.retrospective_prompt(briefing, attempts, run.past.memory.retrospective)
    with suppress(PromptRefused):
        calls.ask(run, RETROSPECTIVE, [raced[-1].proposal.provider], prompt)
