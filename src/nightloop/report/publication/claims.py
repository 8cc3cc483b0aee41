"""What a champion's evidence supports, in sentences. Nothing else is said of it in public."""

from nightloop.report.gains import GainWords
from nightloop.report.records import NO_AVERAGE, holding
from nightloop.report.text import counted, one_line, short
from nightloop.report.verdict import outside_origin
from nightloop.store.best.titles import TitlesCounted
from nightloop.store.events import OUTSIDE, Proposed
from nightloop.store.evidence import CandidateEvidence, Evidence


def champion_claims(evidence: Evidence, words: GainWords) -> list[str]:
    if evidence.titles:
        return _of_a_record_hunt(evidence, evidence.titles)
    test, frozen = evidence.confirmed, evidence.frozen
    winner = evidence.winner
    assert test and winner, "only a promotion's evidence is published"
    beaten = "the starting solver" if frozen.champion_seconds is None else "the previous champion"
    beats = words.beats(f"{beaten} ({short(frozen.champion)})", test.decision)
    lines = [
        f"The solver {short(test.solver)} {beats}, over {test.decision.pairs} fresh pairs.",
        f"That covers {test.population}, at {frozen.seconds:g} s a cell{frozen.cell_size.if_bigger}, "
        "and nothing beyond.",
        f"Each value is {frozen.value_source}.",
        f"{_origin(winner.proposal)} Its stated idea: {one_line(winner.proposal.idea, 200) or 'none'}",
    ]
    if evidence.claims.beats_baseline is not None:
        verb = "beats" if evidence.claims.beats_baseline else "was not shown to beat"
        lines.append(f"It {verb} the problem's baseline, run on the same machine.")
    if test.earlier_confirmations:
        lines.append(
            f"Those targets had served {counted(test.earlier_confirmations, 'earlier confirmation')}."
        )
    if test.one_sided_pairs:
        lines.append(
            f"In {counted(test.one_sided_pairs, 'pair')} only one side had an answer; "
            "each counts as the capped gain."
        )
    return [*lines, *_cautions(evidence, winner)]


def _of_a_record_hunt(evidence: Evidence, count: TitlesCounted) -> list[str]:
    winner = evidence.winner
    assert winner and winner.proposal.solver, "only a promotion's evidence is published"
    solver = winner.proposal.solver
    return [
        f"When it was promoted, the solver {short(solver)} held {holding(count.titles, solver)}.",
        NO_AVERAGE,
        "A solution is credited to the solver that last improved it, which may have started from another's.",
        f"Each value is {evidence.frozen.value_source}.",
        f"{_origin(winner.proposal)} Its stated idea: {one_line(winner.proposal.idea, 200) or 'none'}",
        *_cautions(evidence, winner),
    ]


def _cautions(evidence: Evidence, winner: CandidateEvidence) -> list[str]:
    lines = []
    if winner.review and winner.review.verdict != "pass":
        lines.append(f"Its review ended with the verdict {winner.review.verdict!r}.")
    if winner.review and not winner.review.independent:
        lines.append("Its review was not independent: the author's own model family gave it.")
    lines += outside_origin(winner.proposal, winner.review)
    if not evidence.frozen.isolated:
        lines.append("The cells ran without isolation.")
    return lines


def _origin(proposal: Proposed) -> str:
    if proposal.origin == "bundled" or proposal.provider == "bundled":
        return "It ships with the problem: nightloop only measured it."
    if proposal.origin == "tuner" or proposal.provider == "tuner":
        return "It is an existing solver with tuned constants, not a new method."
    if proposal.provider == "champion":
        return "It was the starting solver, or an earlier champion."
    if proposal.family == OUTSIDE:
        return "A coding client submitted it, and which model wrote it is not known."
    if proposal.family:
        return f"A model wrote it ({one_line(proposal.provider)}, of the family {one_line(proposal.family)})."
    return "The user supplied it as a file: nightloop only measured it."
