"""Reviews the statement for gaps. Without a terminal the review is only advice."""

from collections.abc import Callable

from nightloop.models import roles
from nightloop.study import prompts, replies
from nightloop.study.asking import Question
from nightloop.study.context import Study
from nightloop.study.events import Clarified, GapsFound

AskUser = Callable[[str], str]


def review(study: Study, ask_user: AskUser | None) -> None:
    state = study.state
    if state.gaps is None:
        study.watcher.note("Reviewing the statement for gaps.")
        brief = study.problem.brief if state.has_problem else ""
        prompt = prompts.gaps(prompts.background(study.statement, study.references, brief))
        study.record(GapsFound(gaps=study.ask(Question("gaps", roles.GAPS, prompt), replies.read_gaps).value))
    for gap in state.gaps or ():
        if gap not in state.answers:
            if ask_user is None:
                study.watcher.note(f"The statement leaves open: {gap}")
            answer = ask_user(gap) if ask_user else ""
            study.record(Clarified(gap=gap, answer=study.guard.storable(answer.strip())))
