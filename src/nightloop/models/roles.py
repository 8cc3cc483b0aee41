"""The table of everything that a model is asked to do, and of the role that does each task."""

from dataclasses import dataclass

AUTHOR, REPAIRER, REVIEWER, ANALYST = "author", "repairer", "reviewer", "analyst"
BUILT_IN = (AUTHOR, REPAIRER, REVIEWER, ANALYST)

MINUTE, HOUR = 60, 3600


@dataclass(frozen=True)
class Task:
    purpose: str
    """Its name in a ledger, and in LOOP_PURPOSE for a `command` provider."""
    role: str
    longest_wait: float
    """How many seconds it may wait for a provider's limit to reset."""
    proposes: bool = False
    """Its answer is a candidate."""
    repeat_if_lost: bool = False
    """It is asked again if the run was cut off while waiting for the reply."""
    max_output_tokens: int | None = None
    """A lower limit than the provider's own, so that less money has to be reserved."""


# The tasks of a run.
GENERATION = Task("generation", AUTHOR, 12 * HOUR, proposes=True)
REPAIR = Task("repair", REPAIRER, 12 * HOUR, proposes=True)
REVISION = Task("revision", AUTHOR, 12 * HOUR, proposes=True)
REVIEW = Task("review", REVIEWER, 12 * HOUR, repeat_if_lost=True)  # or a crash would block a finalist
POSTMORTEM = Task("postmortem", ANALYST, MINUTE, max_output_tokens=4000)
RETROSPECTIVE = Task("retrospective", ANALYST, MINUTE)
QUESTION = Task("ask", "", MINUTE, repeat_if_lost=True)  # whoever asks names the role

# The tasks of a study and of its paper.
GAPS = Task("gaps", ANALYST, 2 * MINUTE)
DRAFT = Task("draft", AUTHOR, 2 * MINUTE)
ATTACK = Task("attack", REVIEWER, 2 * MINUTE)
DIRECTIONS = Task("directions", ANALYST, 2 * MINUTE)
NOVELTY = Task("novelty", REVIEWER, 2 * MINUTE)
REFRAME = Task("reframe", ANALYST, 2 * MINUTE)
PAPER = Task("paper", ANALYST, 2 * MINUTE)

RUN_TASKS = {
    task.purpose: task for task in (GENERATION, REPAIR, REVISION, REVIEW, POSTMORTEM, RETROSPECTIVE, QUESTION)
}
PROPOSING = tuple(task for task in RUN_TASKS.values() if task.proposes)
