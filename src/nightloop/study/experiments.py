"""Testing the hypotheses. Each is an ordinary run, bound to a mission and its shares of alpha and money."""

from nightloop.config.mission import Mission
from nightloop.engine.results.result import Launched
from nightloop.engine.setup.freeze import changed_settings
from nightloop.engine.setup.resolve import RunRequest
from nightloop.engine.state.history import History
from nightloop.engine.state.run_state import read_state
from nightloop.errors import UsageError
from nightloop.files import write_atomically
from nightloop.running import run_and_report
from nightloop.store.budget import ROUNDING_USD
from nightloop.study.asking_prompts import SYSTEM
from nightloop.study.context import Halt, Study
from nightloop.study.endings import ending_of
from nightloop.study.events import Hypothesis, Prepared, Started, Tested
from nightloop.study.options import KEPT_BY_A_RUN
from nightloop.study.paper.build import kept_for_prose

TYPICAL_PROMPT_BYTES = 50_000


def run_all(study: Study) -> None:
    state = study.state
    for tested in state.tested.values():
        study.budget.settle(tested.hypothesis, tested.spent_usd)
    for hypothesis in state.hypotheses:
        if hypothesis.id in state.tested:
            continue
        study.obey_control()
        _require_same_rules(study)
        if not state.prepared:
            _prepare(study, hypothesis.alpha)
        tested = _test(study, hypothesis)
        study.record(tested)
        study.budget.settle(hypothesis.id, tested.spent_usd)
        study.watcher.note(f"{hypothesis.id}: {tested.ending.replace('_', ' ')}. {tested.reason}")


def _require_same_rules(study: Study) -> None:
    if study.state.registered and study.state.registered.rules_hash != study.problem.rules_hash:
        raise UsageError(
            f"The study cannot be resumed: the problem {study.problem.name} has changed since its hypotheses "
            f"were registered. Restore it, or move {study.folder.record} away to begin anew."
        )


def _prepare(study: Study, alpha: float) -> None:
    """Challengers and open confirmations go first, or the first hypothesis could inherit their gain."""
    run_id = None
    if study.problem.challengers or History(study.workspace, study.problem.name).open_confirmations():
        study.watcher.note("First, a run without a model, for the solvers that belong to no hypothesis.")
        run_id = f"{study.state.opened.run_prefix}-start"
        _launch(study, run_id=run_id, iters=0, alpha=alpha, budget=0)
    study.record(Prepared(run_id=run_id))
    study.obey_control()


def _test(study: Study, hypothesis: Hypothesis) -> Tested:
    if hypothesis.id not in study.state.budgets and not _fund(study, hypothesis):
        reason = "What was left of the budget could not pay for a candidate and its review."
        return Tested(hypothesis=hypothesis.id, ending="out_of_budget", reason=reason)
    study.watcher.note(f"Testing {hypothesis.id}: {hypothesis.title}")
    budget, path = study.state.budgets[hypothesis.id], study.folder.mission(hypothesis.id)
    write_atomically(path, _mission(study, hypothesis, budget).model_dump_json(indent=1).encode())
    launched = _launch(
        study,
        run_id=hypothesis.run_id,
        mission=path,
        alpha=hypothesis.alpha,
        min_effect=hypothesis.threshold,
        budget=budget,
    )
    state, result = launched.state, launched.result
    ending, reason = (
        ending_of(state)
        if state and state.finished
        else ("broken_harness", "The problem's own code broke, which stopped the run.")
    )
    return Tested(
        hypothesis=hypothesis.id,
        ending=ending,
        reason=reason,
        detail=result.detail,
        spent_usd=result.spent_usd,
    )


def _fund(study: Study, hypothesis: Hypothesis) -> bool:
    """An equal share of what is left, but enough for an iteration if that can be had. Savings flow on."""
    study.budget.settle(hypothesis.id, 0)  # in case a crash fell between the reservation and its record
    keep = kept_for_prose(study.asker)
    free = max(study.budget.left() - keep, 0.0)
    if free + ROUNDING_USD < _iteration_usd(study, 0):
        return False
    untested = len(study.state.hypotheses) - len(study.state.tested)
    share = min(free, max(free / untested, _iteration_usd(study, TYPICAL_PROMPT_BYTES)))
    if not study.budget.reserve(hypothesis.id, share, keep):
        return False
    study.record(Started(hypothesis=hypothesis.id, budget=share))
    return True


def _iteration_usd(study: Study, prompt_bytes: int) -> float:
    """The most that asking each author once, and then a review, can cost."""
    client, size = study.asker.client, len(SYSTEM) + prompt_bytes
    return client.iteration_cost(size) + client.review_cost(size)


def _mission(study: Study, hypothesis: Hypothesis, budget: float) -> Mission:
    return Mission(
        hypothesis=study.guard.scrub(f"{hypothesis.title}: {hypothesis.hypothesis}"),
        success=(
            f"A candidate that applies this idea, and no other, gains at least {hypothesis.threshold:.3%} "
            "over the champion on fresh pairs."
        ),
        min_effect=hypothesis.threshold,
        budget=budget,
    )


def _launch(study: Study, run_id: str, **own: object) -> Launched:
    """Returns once the run has finished, or its problem has broken. Anything else can be resumed."""
    # The run's whole budget is already reserved in the study's, so it needs no --ledger of its own.
    values = {**study.settings.given(), **own, "run_id": run_id, "ledger": None}
    under_way = read_state(study.run_folder(run_id))
    wanted = study.settings.model_dump(mode="json", include=set(KEPT_BY_A_RUN))
    if under_way and changed_settings(under_way.frozen, wanted):
        study.watcher.note(f"The run {run_id} is under way, so it keeps its providers and its sandbox.")
    request = RunRequest(values, kept_on_resume=KEPT_BY_A_RUN, may_recheck=False)
    launched = run_and_report(study.workspace, request, study.watcher, study.control)
    result = launched.result
    if not (launched.state and launched.state.finished) and result.status != "error":
        raise Halt(result.status, f"Run {result.run_id}: {result.detail}")
    return launched
