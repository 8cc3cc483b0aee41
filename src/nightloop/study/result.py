"""A study's result, as `loop study` prints it."""

from pydantic import BaseModel

from nightloop.engine.state.run_state import read_state
from nightloop.report.text import money, one_line
from nightloop.store.events import Status
from nightloop.store.searches import Search
from nightloop.study.asking import spent_usd
from nightloop.study.context import Halt, Study
from nightloop.study.events import Ending, Hypothesis
from nightloop.study.paper.build import BIBLIOGRAPHY, NOTEBOOK, PAPER
from nightloop.study.paper.typeset import PDF
from nightloop.study.steps.rounds import Stage, stages_of

_FINDINGS = ("confirmed", "refuted", "inconclusive")


class HypothesisResult(BaseModel):
    id: str
    title: str
    hypothesis: str
    threshold: float
    alpha: float
    run_id: str | None
    """Its latest run."""
    run_ids: list[str]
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
    bibliography: str | None
    pdf: str | None
    searches: list[Search]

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
        if self.pdf:
            lines.append(f"PDF: {self.pdf}")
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
        bibliography=str(paper / BIBLIOGRAPHY) if written and (paper / BIBLIOGRAPHY).exists() else None,
        pdf=str(paper / PDF) if written and study.options.pdf else None,
        searches=[each.search for each in state.searches.values()],
    )


def _hypothesis(study: Study, hypothesis: Hypothesis) -> HypothesisResult:
    tested, stages = study.state.tested.get(hypothesis.id), stages_of(study.state, hypothesis)
    started = [stage for stage in stages if stage.key in study.state.budgets]
    return HypothesisResult(
        **hypothesis.model_dump(include={"id", "title", "hypothesis", "threshold"}),
        alpha=sum(stage.alpha for stage in stages),
        run_id=started[-1].run_id if started else None,
        run_ids=[stage.run_id for stage in started],
        ending=tested.ending if tested else None,
        reason=f"{tested.reason} {tested.detail}".strip() if tested else "",
        spent_usd=tested.spent_usd if tested else sum(_spent_so_far(study, stage) for stage in started),
    )


def _spent_so_far(study: Study, stage: Stage) -> float:
    run = read_state(study.run_folder(stage.run_id))
    return run.conversation.committed_usd if run else 0
