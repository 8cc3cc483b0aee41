"""A bundle's README: the claims, the solutions, and how a stranger checks them."""

import shlex
from dataclasses import dataclass

from nightloop.engine.results.verify import Verification
from nightloop.problem.finding import BUILT_IN
from nightloop.problem.solver import ENTRY
from nightloop.report.publication.proposal import Publication
from nightloop.report.text import counted, markdown_text, number, short
from nightloop.store.best.solutions import BestSolution


@dataclass(frozen=True)
class Submission:
    best: BestSolution
    path: str
    value: float
    """The value has the sign that the instance's own file uses."""
    text: str


def summary(
    publication: Publication, submissions: list[Submission], left_out: list[str], found: Verification
) -> str:
    problem = publication.problem
    limits = [*publication.withheld, *left_out, *_unchecked(publication, found)]
    sections = {
        "Claims": _bullets(publication.claims()),
        "Limits": _bullets(limits),
        "Solutions": _table(submissions),
        "Files": _files(publication),
        "Check it yourself": _how_to_verify(publication),
    }
    title = f"# {_inert(problem.name)}\n\n{_inert(problem.manifest.title)}".strip()
    return "\n\n".join([title, *(f"## {name}\n\n{text}" for name, text in sections.items() if text)]) + "\n"


def _unchecked(publication: Publication, found: Verification) -> list[str]:
    lines = []
    if found.not_rechecked:
        lines.append(
            f"{counted(len(found.not_rechecked), 'stored solution')} could be checked by hash only when this "
            "was published: the instance was not installed, or the problem had changed."
        )
    if publication.evidence and publication.evidence.frozen.rules_hash != publication.problem.rules_hash:
        lines.append(
            "The problem has changed since the solver was measured. Its evidence keeps it as it was."
        )
    return lines


def _table(submissions: list[Submission]) -> str:
    if not submissions:
        return ""
    rows = [
        f"| {_inert(one.best.target)} | {number(one.value)} | {short(one.best.solver)} | `{one.path}` |"
        for one in submissions
    ]
    note = (
        "Each passed the release check. It is the best seen in any cell, not what a solver usually reaches."
    )
    return "\n".join([note, "", "| Target | Value | Found by | File |", "|---|---|---|---|", *rows])


def _files(publication: Publication) -> str:
    home, rows = f"best/{publication.problem.name}", []
    if champion := publication.champion:
        solver = ENTRY if set(champion.solver.files) == {ENTRY} else "solver/"
        rows.append(f"- `{home}/{solver}`: the solver, SHA-256 `{champion.solver.hash}`")
        basis = "who held which target" if champion.provenance.holds else "every pair behind the claim"
        rows.append(f"- `{champion.provenance.evidence_path}`: {basis}")
    rows.append(f"- `{home}/solutions/`: the best solutions, as nightloop stores them")
    if any(best.credit for best in publication.solutions):
        rows.append(f"- `{home}/finders/`: the solver that found each of them")
    return "\n".join([*rows, "- `problem/`: the problem, with its verifier"])


def _how_to_verify(publication: Publication) -> str:
    problem = publication.problem
    name = shlex.quote(problem.name)
    paragraphs = [
        "This folder is a nightloop workspace. Inside it, with nightloop installed:",
        "    sha256sum --check SHA256SUMS\n    loop verify",
        "That rechecks every hash and decision, and runs no code from this folder. "
        "It lists any solution whose value it could not recompute.",
    ]
    if problem.is_repository:
        paragraphs.append(
            "To recompute the values you need the repository that `problem/problem.toml` names."
        )
    else:
        folder = _problem_as_measured(publication)
        built_in = problem.folder.parent == BUILT_IN and folder == "problem"
        why = "If your nightloop's version of this problem differs" if built_in else "To recompute the values"
        paragraphs += [
            f"{why}, read `{folder}/`, since its code will run as you. Then:",
            f"    mkdir problems && cp -R {shlex.quote(folder)} problems/{name}\n    loop verify",
        ]
    if problem.manifest.public:
        paragraphs.append(
            f"Public instances are not included: run `loop data fetch {name}`, and verify again."
        )
    if publication.on_own_instances:
        paragraphs.append(
            "The publisher's own instances are not included. With a copy of them, set "
            f'`instances = "FOLDER"` under `[problems.{problem.name}]` in a `loop.toml` here.'
        )
    return "\n\n".join(paragraphs)


def _problem_as_measured(publication: Publication) -> str:
    """The folder of the problem as it was when the champion was measured.

    Only that version can recompute the values behind the claim. The evidence keeps a copy, unless the
    problem's files are too large.
    """
    if publication.champion and publication.evidence:
        frozen = publication.evidence.frozen
        is_whole = set(frozen.kept_files) == set(frozen.problem_files)
        if is_whole and frozen.rules_hash != publication.problem.rules_hash:
            return f"best/{publication.problem.name}/champions/{publication.champion.folder.name}/problem"
    return "problem"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {_inert(line)}" for line in lines)


def _inert(text: str) -> str:
    return markdown_text(text, 1000)
