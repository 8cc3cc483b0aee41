"""Testing the hypotheses in ordinary runs, each bound to a mission and its shares of alpha and money."""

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
from nightloop.study.events import Hypothesis, Prepared, Shortlisted, Started, Tested, Tried
from nightloop.study.options import KEPT_BY_A_RUN
from nightloop.study.paper.build import kept_for_prose
from nightloop.study.paper.one_run import STUDYS_CRITERION
from nightloop.study.steps import rounds
from nightloop.study.steps.endings import ending_of
from nightloop.study.steps.rounds import Stage

TYPICAL_PROMPT_BYTES = 50_000


def run_all(study: Study) -> None:
    state = study.state
    # A hypothesis that has only one run is recorded as tested, and not as tried as well.
    spent = {name: each.spent_usd for name, each in (state.tested | state.tried).items()}
    for key, usd in spent.items():
        study.budget.settle(key, usd)
    for hypothesis in state.hypotheses:
        if hypothesis.id not in state.tested:
            _first_round(study, hypothesis)
    if len(state.tested) < len(state.hypotheses):
        _second_round(study)


def _first_round(study: Study, hypothesis: Hypothesis) -> None:
    tried = study.state.tried.get(hypothesis.id)
    if tried is None:
        reason = "What was left of the budget could not pay for a candidate and its review."
        unpaid = Tried(key=hypothesis.id, ending="out_of_budget", reason=reason)
        tried = _try(study, rounds.first_stage(study.state, hypothesis)) or unpaid
        if study.state.first_iters:
            study.record(tried)
    if study.state.first_iters and tried.promise is not None:
        study.watcher.note(f"{hypothesis.id} is kept for a second run.")
    else:
        _end(study, rounds.outcome(hypothesis, [tried]))
    study.budget.settle(hypothesis.id, tried.spent_usd)


def _second_round(study: Study) -> None:
    state = study.state
    waiting = [each for each in state.hypotheses if each.id not in state.tested]
    if state.shortlist is None:
        promising = [each.id for each in waiting if not _won_later(study, each)]
        promising.sort(key=lambda name: -(state.tried[name].promise or 0))
        study.record(Shortlisted(hypotheses=tuple(promising)))
    for stage in rounds.second_stages(state):
        if stage.key in state.tried or stage.hypothesis not in waiting:
            continue
        is_due = stage.key in state.budgets or not _won_later(study, stage.hypothesis)
        if is_due and (tried := _try(study, stage)):
            study.record(tried)
            study.budget.settle(stage.key, tried.spent_usd)
    for hypothesis in waiting:
        stages = rounds.stages_of(state, hypothesis)
        tested = rounds.outcome(hypothesis, [state.tried[stage.key] for stage in stages])
        if key := _won_later(study, hypothesis):
            reason = f"Its candidate beat the champion on fresh pairs, in a test that the run {key} finished."
            tested = tested.model_copy(update={"ending": "confirmed", "reason": reason, "detail": ""})
        _end(study, tested)


def _won_later(study: Study, hypothesis: Hypothesis) -> str | None:
    """Names the run in which a confirmation that this hypothesis had left open was won."""
    own = {stage.run_id for stage in rounds.stages_of(study.state, hypothesis)}
    return next((key for key, tried in study.state.tried.items() if tried.won_for in own), None)


def _end(study: Study, tested: Tested) -> None:
    study.record(tested)
    study.watcher.note(f"{tested.hypothesis}: {tested.ending.replace('_', ' ')}. {tested.reason}")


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


def _try(study: Study, stage: Stage) -> Tried | None:
    """Returns None if there is no money for the run."""
    study.obey_control()
    _require_same_rules(study)
    if not study.state.prepared:
        _prepare(study, stage.alpha)
    if stage.key not in study.state.budgets and not _fund(study, stage):
        return None
    hypothesis, settings = stage.hypothesis, study.settings
    study.watcher.note(f"Testing {stage.key}: {hypothesis.title}")
    budget, path = study.state.budgets[stage.key], study.folder.mission(stage.key)
    write_atomically(path, _mission(study, hypothesis, budget).model_dump_json(indent=1).encode())
    launched = _launch(
        study,
        run_id=stage.run_id,
        mission=path,
        alpha=stage.alpha,
        min_effect=hypothesis.threshold,
        budget=budget,
        iters=stage.iters,
        wall_minutes=settings.wall_minutes
        and settings.wall_minutes * (stage.iters / study.state.flags["iters"]),
    )
    run, result = launched.state if launched.state and launched.state.finished else None, launched.result
    ending, reason = (
        ending_of(run) if run else ("broken_harness", "The problem's own code broke, which stopped the run.")
    )
    return Tried(
        key=stage.key,
        ending=ending,
        reason=reason,
        detail=result.detail,
        spent_usd=result.spent_usd,
        promise=rounds.promise_of(run, ending) if run else None,
        won_for=rounds.winners_origin(run) if run and ending != "broken_harness" else None,
    )


def _fund(study: Study, stage: Stage) -> bool:
    """Its share of what is left, but enough for an iteration if that can be had. Savings flow on."""
    study.budget.settle(stage.key, 0)  # in case a crash fell between the reservation and its record
    keep = kept_for_prose(study.asker)
    free = max(study.budget.left() - keep, 0.0)
    if free + ROUNDING_USD < _iteration_usd(study, 0):
        return False
    fair = free * rounds.share_of_money(study.state, stage)
    share = min(free, max(fair, _iteration_usd(study, TYPICAL_PROMPT_BYTES)))
    if not study.budget.reserve(stage.key, share, keep):
        return False
    study.record(Started(hypothesis=stage.key, budget=share))
    return True


def _iteration_usd(study: Study, prompt_bytes: int) -> float:
    """The most that asking each author once, and then a review, can cost."""
    client, size = study.asker.client, len(SYSTEM) + prompt_bytes
    return client.iteration_cost(size) + client.review_cost(size)


def _mission(study: Study, hypothesis: Hypothesis, budget: float) -> Mission:
    return Mission(
        hypothesis=study.guard.scrub(f"{hypothesis.title}: {hypothesis.hypothesis}"),
        success=(f"{STUDYS_CRITERION} {hypothesis.threshold:.3%} over the champion on fresh pairs."),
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
    request = RunRequest(
        values, kept_on_resume=KEPT_BY_A_RUN, may_recheck=False, references=study.own_references
    )
    launched = run_and_report(study.workspace, request, study.watcher, study.control)
    result = launched.result
    if not (launched.state and launched.state.finished) and result.status != "error":
        raise Halt(result.status, f"Run {result.run_id}: {result.detail}")
    return launched
