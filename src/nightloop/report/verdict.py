"""A run in plain sentences: what it is about to do, and what it found."""

from nightloop.engine.results.attention import attention
from nightloop.engine.results.evaluation import drift, is_busier, measured
from nightloop.engine.results.result import RunResult
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation, RunState
from nightloop.engine.steps.confirm import FEWEST_FOR_INTERVAL, describe
from nightloop.report import machine, rechecks, records
from nightloop.report.gains import GainWords, words_of_run
from nightloop.report.text import counted, duration, money, number, one_line, percent, plain, short
from nightloop.stats.confirmation import Decision, Plan
from nightloop.stats.leading import unseen_loss
from nightloop.store.events import OUTSIDE, Proposed, Resumed, Reviewed
from nightloop.store.evidence import came_from_outside
from nightloop.store.workspace import RunFolder


def header(state: RunState) -> list[str]:
    frozen = state.frozen
    sandbox = frozen.sandbox if frozen.isolated else f"{frozen.sandbox} (not isolated)"
    champion = (
        "the starting solver"
        if frozen.champion_seconds is None
        else f"confirmed at {frozen.champion_seconds:g} s"
    )
    if frozen.goal == "solution":
        champion = "in a hunt for the best solutions"
    resumed = ", resumed" if isinstance(state.last.event, Resumed) else ""
    lines = [
        f"Run        {frozen.run_id} on {frozen.problem}{resumed}",
        f"Champion   {short(frozen.champion)}, {champion}",
        f"Targets    {frozen.target_set}: {one_line(', '.join(frozen.targets), 150)}",
        f"Cells      {frozen.seconds:g} s each{frozen.cell_size.if_bigger}, in {sandbox}, "
        f"{frozen.workers} at a time",
    ]
    if frozen.mode != "research":
        return lines
    providers = " and ".join(frozen.authors) or "the tuner (no model is called)"
    budget = f", within {money(state.limits.budget)}" if frozen.authors else ""
    lines.append(f"Proposals  {counted(state.settings.iters or 0, 'iteration')} of {providers}{budget}")
    if frozen.revision:
        lines.append(f"Revises    {frozen.revision.head.url}, against the base {short(frozen.revision.base)}")
    if frozen.is_short:
        lines.append(
            "This is a short run: it has less time per cell than the champion was confirmed at, "
            "so it cannot promote."
        )
    return lines


def of_confirmation(state: RunState, words: GainWords) -> GainWords:
    """How to put the gain of the run's last confirmation."""
    return words.given(state.gains(state.confirmations[-1])) if state.confirmations else words


def of_leader(state: RunState, words: GainWords) -> GainWords:
    leader = state.concluded.leader if state.concluded else None
    same = (one for one in state.candidates.values() if leader and one.proposal.solver == leader.solver)
    return words.given(gain for one in same for gain in one.gains)


def reason(state: RunState, candidate: Candidate, folder: RunFolder | None = None) -> str:
    """The reason for a candidate's verdict, with a confirmation's figures put as in every other view."""
    stored = candidate.verdict.reason if candidate.verdict else ""
    for each in state.confirmations:
        decision = each.decision
        if each.opened.candidate == candidate.name and decision and decision.pairs >= FEWEST_FOR_INTERVAL:
            gain = words_of_run(state, folder).given(state.gains(each)).decision(decision)
            return stored.replace(describe(decision), f"{gain} over {decision.pairs} fresh pairs")
    return stored


def label(candidate: Candidate) -> str:
    return (
        f"{candidate.name} ({candidate.proposal.provider}: "
        f"{one_line(candidate.proposal.idea, 70) or 'no idea stated'})"
    )


def findings(state: RunState, folder: RunFolder | None = None) -> list[str]:
    """The run's verdict, followed by anything that limits it."""
    words = words_of_run(state, folder)
    if state.frozen.mode != "research":
        return [*_drift(state), *_claims(state), *rechecks.findings(state, words), *attention(state)]
    winner = state.winner
    if state.hunt:
        origin = outside_origin(winner.proposal, winner.review) if winner else []
        found = records.findings(state, state.hunt, label(winner) if winner else "")
        return [*found, *origin, *_claims(state), *_cautions(state, words)]
    if winner is None and state.successor:
        replaced = f"The champion {short(state.frozen.champion)} was replaced from outside this run"
        return [
            f"{replaced}, and is now {short(state.successor)}.",
            *_claims(state),
            *_cautions(state, words),
        ]
    if winner is None:
        unchanged = f"The champion is still {short(state.frozen.champion)}."
        return [
            f"{unchanged} {_why_not(state, words)}",
            *leader_lines(state, folder),
            *_claims(state),
            *_cautions(state, words),
        ]
    confirmation = state.confirmations[-1]
    decision = state.decision(confirmation)
    opening = (
        f"New champion: {label(winner)}, {short(winner.solver)}."
        if state.promoted
        else f"Confirmed, but not promoted: {label(winner)}."
    )
    return [
        opening,
        f"It {of_confirmation(state, words).beats(short(state.frozen.champion), decision)}, "
        f"over {decision.pairs} fresh pairs.",
        *_wide_interval(decision),
        _scope(state, confirmation),
        *_promise(confirmation.opened.plan, decision),
        *outside_origin(winner.proposal, winner.review),
        *_branch(state),
        *leader_lines(state, folder),
        *_claims(state),
        *_cautions(state, words),
    ]


def outside_origin(proposal: Proposed, review: Reviewed | None) -> list[str]:
    """Say so if the code came from outside, and whether anything has read it."""
    if not came_from_outside(proposal):
        return []
    how = "through `loop mcp`" if proposal.family == OUTSIDE else "as a --candidate file"
    if review is None or review.verdict == "none":
        return [f"Its code came from outside, {how}, and had no review."]
    return [f"Its code came from outside, {how}. Its reviewer may be of the same family as its author."]


def ending(result: RunResult) -> list[str]:
    """How the run ended, whatever it found."""
    cost = f"{counted(result.cells, 'cell')}, {duration(result.seconds)}, {money(result.spent_usd)}"
    if result.cell_size.gpus:
        cost += f", {duration(result.gpu_seconds)} of GPU time"
    how = result.status.replace("_", " ").capitalize()
    if result.status in ("no_work", "provider_unavailable") and result.confirmation:
        how = "The models did no work"  # though a file or a challenger got as far as a confirmation
    if result.stop_reason and result.stop_reason != result.status:
        how += f" ({result.stop_reason.replace('_', ' ').replace('gpu', 'GPU')})"
    lines = [f"{how}: {cost}. {plain(result.detail)}".strip()]
    if result.resumable:
        lines.append(f"To go on, repeat the command with --run-id {result.run_id}")
    if result.evidence_path:
        lines.append(f"Evidence: {result.evidence_path}")
    return lines


def _why_not(state: RunState, words: GainWords) -> str:
    if state.confirmations:
        last = state.confirmations[-1]
        candidate, decision = state.candidates[last.opened.candidate], state.decision(last)
        if decision.verdict == "undecided":
            gain = of_confirmation(state, words).decision(decision)
            so_far = f", at {gain}" if decision.pairs >= FEWEST_FOR_INTERVAL else ""
            following = "`loop revise`" if state.frozen.revision else "run"
            sequel = f" The next {following} carries on with it." if state.finished else ""
            return f"{label(candidate)} is undecided after {counted(decision.pairs, 'pair')}{so_far}.{sequel}"
        return f"{label(candidate)} was not confirmed: {one_line(reason(state, candidate), 200)}."
    if state.concluded and state.concluded.leader:
        return "Nothing was far enough ahead to be confirmed tonight."
    ahead = [one for one in state.candidates.values() if (one.mean_gain or 0) > 0 and not one.failed_cell]
    if not ahead:
        return "No candidate got ahead of it." if any(one.cells for one in state.candidates.values()) else ""
    leader = max(ahead, key=lambda one: (len(one.gains), one.mean_gain or 0))
    why = (
        "a short run confirms nothing"
        if state.frozen.is_short
        else one_line(leader.verdict.reason if leader.verdict else "not yet judged")
    )
    words, ahead_by = words.given(leader.gains), leader.mean_gain or 0
    link = "," if words.is_factor(ahead_by) else " by"
    return f"{label(leader)} led the race{link} {words.gain(ahead_by)}, unconfirmed: {why}."


def _scope(state: RunState, confirmation: Confirmation) -> str:
    frozen, earlier = state.frozen, confirmation.opened.earlier_confirmations
    reuse = f" Those targets have served {counted(earlier, 'earlier confirmation')}." if earlier else ""
    time_per_cell = machine.time_per_cell(state, confirmation)
    return f"The claim covers {frozen.population.describe()}, at {time_per_cell}.{reuse}"


def _promise(plan: Plan, decision: Decision) -> list[str]:
    rare = f"{unseen_loss(decision.pairs):.1%}"
    lines = [f"A loss that strikes fewer than {rare} of cells, however large, could have gone unseen."]
    if plan.lifetime_alpha is not None:
        limit, used = f"{plan.lifetime_alpha * 100:g}%", f"{plan.spent_before + plan.alpha:.2%}"
        lines.append(
            f"Over all nights against the old champion, the chance of a wrong promotion was at most {limit} "
            f"(--lifetime-alpha), of which {used} was used."
        )
    return lines


def leader_lines(state: RunState, folder: RunFolder | None = None) -> list[str]:
    leader = state.concluded.leader if state.concluded else None
    if leader is None:
        return []
    lead = of_leader(state, words_of_run(state, folder)).lead(leader.gain)
    steps = [f"  {percent(step.gain)}  {step.provider}: {one_line(step.idea, 80)}" for step in leader.line]
    return [
        f"The leader is {short(leader.solver)}, about {lead} on development targets, "
        "and unconfirmed. Later runs build on it. Its line, with what each step seems to add:",
        *steps,
    ]


def _wide_interval(decision: Decision) -> list[str]:
    if decision.low > 0:
        return []
    return [
        "That interval is for uncapped gains and reaches zero. The test is of capped gains, "
        f"whose mean is {percent(decision.capped_mean)}."
    ]


def _branch(state: RunState) -> list[str]:
    if not (state.promoted and state.promoted.branch):
        return []
    text = "a draft pull request, since findings are open" if state.promoted.draft else "a pull request"
    ready = f"Branch {state.promoted.branch} is ready, with the text of {text}."
    if revision := state.frozen.revision:
        ready = (
            f"The new commit for {revision.head.url} is on the local branch {state.promoted.branch}. "
            f"To read the reply and agree to send both: loop approve --problem {state.frozen.problem}"
        )
    return [f"The metric is {state.frozen.value_source}.", ready]


def _drift(state: RunState) -> list[str]:
    frozen, found = state.frozen, drift(state)
    if frozen.mode != "evaluation" or not state.concluded:
        return []
    if frozen.goal == "solution":
        return [f"The provenance holds. {records.NO_AVERAGE}"]
    if frozen.champion_seconds is None:
        return [
            "Nothing has been promoted yet, so this is the starting solver, with no evidence to drift from."
        ]
    if found is None:
        return [
            "The provenance holds. Drift was not measured: "
            f"that needs its instances and {frozen.champion_seconds:g} s cells of the same size."
        ]
    if found.regressed:
        meaning = "a regression"
    elif found.comparable:
        meaning = "no regression"
    elif is_busier(measured(state, "drift")):
        meaning = "on a busier machine"
    else:
        meaning = "on another kind of host"
    return [
        "The provenance holds. Drift from its evidence: "
        f"{percent(found.mean)} over {counted(found.cells, 'cell')}, {meaning}."
    ]


def _claims(state: RunState) -> list[str]:
    if state.concluded is None:
        return []
    claims, lines = state.concluded.claims, []
    if claims.beats_baseline is not None:
        lines.append(
            f"It {'beats' if claims.beats_baseline else 'was not shown to beat'} "
            "the baseline on this machine."
        )
    for target, value in claims.beats_record.items():
        record = state.frozen.records[target]
        lines.append(
            f"{target}: {number(value)} beats the record {number(record.value)} "
            f"of {record.date or 'an unknown date'}."
        )
    return lines


def _cautions(state: RunState, words: GainWords) -> list[str]:
    lines = []
    cells = list(state.all_cells())
    if not state.hunt and (
        failed := [
            cell
            for cell in cells
            if cell.solver == state.frozen.champion and cell.failure and cell.value is None
        ]
    ):
        last_line = failed[0].detail.strip().split("\n")[-1]
        cause = one_line(f"{failed[0].failure}: {last_line}")
        lines.append(
            f"The champion failed {counted(len(failed), 'cell')}, each counted as the capped gain ({cause})."
        )
    if empty := sum(cell.value is None and not cell.failure for cell in cells):
        lines.append(f"{counted(empty, 'cell')} found nothing in time, which counts as the worst score.")
    lines += [*rechecks.findings(state, words), *attention(state), *machine.cautions(state)]
    if state.winner and state.winner.review and not state.winner.review.independent:
        lines.append("Its review was not independent: the author's own family gave it.")
    if (
        state.concluded
        and state.concluded.status == "completed"
        and state.proposing_ended
        and state.proposing_ended.detail
    ):
        lines.append(f"Proposing ended early: {one_line(state.proposing_ended.detail, 300)}")
    return lines
