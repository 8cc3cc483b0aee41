"""A study's result, as `loop study` prints it."""

from pydantic import BaseModel

from nightloop.engine.state.run_state import read_state
from nightloop.report.text import money, one_line
from nightloop.store.events import Status
from nightloop.study.asking import spent_usd
from nightloop.study.context import Halt, Study
from nightloop.study.events import Ending, Hypothesis
from nightloop.study.paper.build import NOTEBOOK, PAPER

_FINDINGS = ("confirmed", "refuted", "inconclusive")


class HypothesisResult(BaseModel):
    id: str
    title: str
    hypothesis: str
    threshold: float
    alpha: float
    run_id: str | None
    ending: Ending | None
    reason: str
    spent_usd: float


class StudyResult(BaseModel):
    study: str
    problem: str
    status: Status
    detail: str
    checkpoint: str | None
    next: str | None
    """The command that takes the study further."""
    open_gaps: list[str]
    hypotheses: list[HypothesisResult]
    spent_usd: float
    paper: str | None
    notebook: str | None

    @property
    def exit_code(self) -> int:
        return 0 if self.status == "completed" else 1

    def lines(self) -> list[str]:
        lines = [f"Left open by the statement: {gap}" for gap in self.open_gaps]
        for each in self.hypotheses:
            ending = (each.ending or "not yet tested").replace("_", " ")
            lines.append(f"{each.id}  {ending}: {one_line(each.title, 80)}. {each.reason}".rstrip())
        status = self.status.replace("_", " ").capitalize()
        lines.append(f"{status}, with {money(self.spent_usd)} spent. {self.detail}".rstrip())
        if self.paper:
            lines.append(f"Paper: {self.paper}")
        if self.next:
            lines.append(f"To go on: {self.next}")
        return lines


def result_of(study: Study, halt: Halt | None) -> StudyResult:
    state, paper = study.state, study.folder.paper
    hypotheses = [_hypothesis(study, each) for each in state.hypotheses]
    status: Status = "completed" if any(each.ending in _FINDINGS for each in hypotheses) else "no_work"
    detail = "" if status == "completed" else "No hypothesis could be tested."
    written = state.written and halt is None
    return StudyResult(
        study=str(study.folder.path),
        problem=state.opened.problem,
        status=halt.status if halt else status,
        detail=str(halt) if halt else detail,
        checkpoint=halt.checkpoint if halt else None,
        next=halt.command or study.folder.command(study.workspace, "study") if halt else None,
        open_gaps=state.open_gaps,
        hypotheses=hypotheses,
        spent_usd=round(spent_usd(study.log) + sum(each.spent_usd for each in hypotheses), 8),
        paper=str(paper / PAPER) if written else None,
        notebook=str(paper / NOTEBOOK) if written else None,
    )


def _hypothesis(study: Study, hypothesis: Hypothesis) -> HypothesisResult:
    tested, started = study.state.tested.get(hypothesis.id), hypothesis.id in study.state.budgets
    under_way = read_state(study.run_folder(hypothesis.run_id)) if started and not tested else None
    return HypothesisResult(
        **hypothesis.model_dump(include={"id", "title", "hypothesis", "threshold", "alpha"}),
        run_id=hypothesis.run_id if started else None,
        ending=tested.ending if tested else None,
        reason=f"{tested.reason} {tested.detail}".strip() if tested else "",
        spent_usd=tested.spent_usd if tested else under_way.conversation.committed_usd if under_way else 0,
    )
