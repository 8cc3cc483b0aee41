"""A promotion in a repository: its commit, and the text of its pull request."""

import re
import textwrap
from statistics import fmean

from nightloop.engine.run import Run
from nightloop.engine.steps.confirm import describe
from nightloop.engine.steps.floors import values_by_target
from nightloop.problem.floor import improvement
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.solutions import display_value
from nightloop.search.briefing import joined
from nightloop.search.quoting import fenced, one_line
from nightloop.store.evidence import CandidateEvidence, ConfirmationEvidence, Evidence
from nightloop.store.measurements import Pair
from nightloop.store.pull_request import PullRequest

_WIDTH = 72


def prepare(run: Run, problem: RepositoryProblem, evidence: Evidence) -> PullRequest:
    """Write the commit, which no branch holds until the promotion has gone through."""
    test, winner = evidence.confirmed, evidence.winner
    assert test and winner
    idea, mission = winner.proposal.idea, evidence.frozen.mission
    title = title_of(idea) or f"Improve {', '.join(run.frozen.targets)}"
    paragraphs = [
        _unlinked(idea) if title.endswith("...") else "",
        f"Confirmed by nightloop run {evidence.run_id}: {describe(test.decision)}.",
    ]
    message = joined(title, *(textwrap.fill(text, _WIDTH) for text in paragraphs)) + "\n"
    changes = problem.changes(run.solvers.get(test.solver), since=problem.starting_solver)
    earlier = [change for change, _ in problem.accumulated.applied]
    findings = _open_findings(run, test, winner) + [
        f"The earlier change from run {_name(change.run_id)} had open findings: see its pull_request.md."
        for change in earlier
        if change.has_open_findings
    ]
    name = re.sub(r"[^\w-]+", "-", problem.name)
    sections = {
        "Hypothesis": _inert(mission.hypothesis if mission else idea, 4000),
        "Success criterion": _inert(mission.success, 4000) if mission and mission.success else "",
        "Experiments": _experiments(evidence),
        "Measured": _measured(run, problem, test, winner),
        "Earlier changes on this branch": _earlier_changes(problem),
        "Review": _review(winner),
        "Open findings": "\n".join(f"- {finding}" for finding in findings),
    }
    return PullRequest(
        branch=f"nightloop/{name}-{test.solver[:8]}-{evidence.frozen.uid[:4]}",
        commit=problem.repository.commit(
            _last_confirmed_commit(problem), changes, message, evidence.concluded_at
        ),
        base_branch=problem.repository.branch_of(problem.source.base),
        title=title,
        body="\n\n".join(f"## {heading}\n\n{text}" for heading, text in sections.items() if text) + "\n",
        draft=bool(findings),
        message=message,
        builds_on=tuple(change.name for change in earlier),
    )


def _last_confirmed_commit(problem: RepositoryProblem) -> str:
    """An earlier change keeps its commit while that has the same parent. Otherwise it is committed anew."""
    repository, tip, files = problem.repository, problem.base, problem.base_solver
    for change, after in problem.accumulated.applied:
        if repository.parent_of(change.commit) == tip and after.hash == change.after.hash:
            tip = change.commit
        else:
            tip = repository.commit(tip, problem.changes(after, since=files), change.message, change.at)
        files = after
    return tip


def _earlier_changes(problem: RepositoryProblem) -> str:
    if not problem.accumulated.applied:
        return ""
    rows = [
        f"| {_inert(change.title)} | {_name(change.run_id)} | {change.gain:+.3%} | "
        f"{'this one' if change.base == problem.base else change.base[:12]} |"
        for change, _ in problem.accumulated.applied
    ]
    return joined(
        "The rest of this text is about the last commit alone. These commits lie below it, and are merged "
        "with it. Each gain was measured against the code just before that change, on the base commit of "
        "its own night. The gain of the whole branch was not measured here.",
        "\n".join(
            ["| Change | Run | Gain when it was confirmed | Base commit then |", "|---" * 4 + "|", *rows]
        ),
    )


def title_of(idea: str) -> str:
    title = textwrap.shorten(_unlinked(idea).removesuffix("."), _WIDTH, placeholder="...")
    return re.sub(r"[,;:](?=\.\.\.$)", "", title)


def _unlinked(text: str) -> str:
    """In a title or a commit, `Fixes #12` would close an issue and `@name` would summon someone."""
    return re.sub(r"[#@]+(?=\w)", "", one_line(text, 4000))


def _experiments(evidence: Evidence) -> str:
    rows = [
        f"| {one.proposal.candidate} | {_name(one.proposal.provider)} | "
        f"{_inert(one.proposal.idea)} | {one.status.replace('_', ' ')}: {_inert(one.reason)} |"
        for one in evidence.candidates
    ]
    return "\n".join(["| Candidate | Author | Idea | Outcome |", "|---|---|---|---|", *rows])


def _measured(
    run: Run, problem: RepositoryProblem, test: ConfirmationEvidence, winner: CandidateEvidence
) -> str:
    before = "Base with the earlier changes" if problem.accumulated.applied else "Base"
    table = [f"| Benchmark | Role | Metric | Pairs | {before} | This change | Floor |", "|---" * 7 + "|"]
    table += _rows(run, problem, test.pairs, "improved") + _rows(run, problem, winner.siblings, "sibling")
    return "\n".join(table) + (
        f"\n\nThe gain is {describe(test.decision)}, at alpha {test.plan.alpha:g}. Both sides ran in "
        f"{run.frozen.sandbox}, on the same private seeds. The metric is {run.frozen.value_source}."
        + _matched(test)
    )


def _matched(test: ConfirmationEvidence) -> str:
    compared = [pair for pair in test.pairs if pair.champion.to_match]
    keys = dict.fromkeys(_name(key) for pair in compared for key in pair.champion.to_match)
    return f" Both sides printed the same {', '.join(keys)} in {len(compared)} pairs." if keys else ""


def _rows(run: Run, problem: RepositoryProblem, pairs: tuple[Pair, ...], role: str) -> list[str]:
    rows = []
    for target, values in values_by_target(pairs).items():
        instance = run.setup.instances.named(target).values
        base, new = (
            display_value(run.setup.problem, instance, fmean(side)) for side in zip(*values, strict=True)
        )
        benchmark = problem.contract.benchmarks[target]
        metric = f"{benchmark.measure}, {'lower' if benchmark.direction == 'min' else 'higher'} is better"
        rows.append(
            f"| {_name(target)} | {role} | {_name(metric)} | "
            f"{len(values)} | {base:.8g} | {new:.8g} | {benchmark.floor} |"
        )
    return rows


def _review(winner: CandidateEvidence) -> str:
    review = winner.review
    if review is None and winner.outside:
        return "This change came from outside the run, and had no review."
    if review is None:
        return "None was needed: no model wrote this change."
    reviewer = _name(review.provider or "")
    return f"The model {reviewer} gave the verdict {review.verdict}.\n\n{fenced(review.text)}"


def _open_findings(run: Run, test: ConfirmationEvidence, winner: CandidateEvidence) -> list[str]:
    review, findings = winner.review, list[str]()
    if review:
        findings += map(_inert, re.findall(r"^\W*OPEN:\W*(.+)", review.text, re.MULTILINE))
        findings += ["The review came from the author's own family."] * (not review.independent)
    for target, values in values_by_target(winner.siblings).items():
        if improvement(run.frozen.metric.direction, values) < 0:
            findings.append(f"The sibling {_name(target)} is worse, though within its floor.")
    if any(pair.champion.failure for pair in (*test.pairs, *winner.siblings)):
        findings.append("The base commit failed some of its cells, so those pairs compare nothing.")
    return findings


def _name(text: str) -> str:
    """Returns a name as it is if Markdown can make nothing of it, and otherwise as inline code."""
    return text if re.fullmatch(r"[A-Za-z0-9 ,.-]*", text) else _inert(text)


def _inert(text: str, limit: int = 400) -> str:
    """A model's words as inline code, where they cannot link, mention anyone or break a table."""
    return f"`{one_line(text, limit).replace('`', chr(39)).replace('|', '/') or ' '}`"
