"""What a client's model is told when it connects."""

from nightloop.commands.mcp.session import Session
from nightloop.engine.state.development import briefing
from nightloop.search.briefing import joined
from nightloop.search.prompts.building import task_sections

_HOW_TO_WORK = """\
These tools are a lab for improving a solver. It holds a draft, which is not a file on your machine: see it \
with `read`, and change it with `write` or `shell`. Use `profile` to find what limits it, `try` to compare \
it with the solver that it started from, and `sweep` to set its constants. Measure one idea at a time. \
When the draft is better, `submit` it. The next run races it against the champion and tests it on fresh \
data, and only that run can promote it. Work through these tools alone, because the workspace's files \
hold the instances of that test."""


def instructions(session: Session) -> str:
    setup = session.setup()
    task = task_sections(briefing(setup, None))
    return setup.guard.scrub(joined(_HOW_TO_WORK, session.about_the_draft(setup), task))
