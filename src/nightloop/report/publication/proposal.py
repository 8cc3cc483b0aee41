"""What a workspace could publish for a problem, read once, so that what is hashed is what is sent."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nightloop.engine.results.attention import doubt, doubt_with_remedy
from nightloop.engine.state.rechecks import of_champion
from nightloop.engine.state.withdrawal import withdrawal
from nightloop.errors import NightloopError
from nightloop.files import read_tree
from nightloop.problem.folder import Problem
from nightloop.problem.solver import ENTRY, sha256
from nightloop.report.gains import words_of_promotion
from nightloop.report.publication.claims import champion_claims
from nightloop.report.publication.solutions import RecordClaim, record_claims
from nightloop.report.text import counted, plain, short
from nightloop.store.best.champions import HISTORY, PROVENANCE, Champion, Champions, read_checked
from nightloop.store.best.finders import FINDERS, Finders
from nightloop.store.best.solutions import BestSolution, BestSolutions
from nightloop.store.events.rechecks import Retest
from nightloop.store.evidence import Evidence
from nightloop.store.pull_request import PULL_REQUEST, PullRequest
from nightloop.store.workspace import Workspace

_OF_THE_CHAMPION = (ENTRY, "solver", PROVENANCE, HISTORY, "champions")


@dataclass(frozen=True)
class Publication:
    problem: Problem
    champion: Champion | None
    """It is None if only record solutions can be published."""
    evidence: Evidence | None
    solutions: list[BestSolution]
    records: list[RecordClaim]
    withheld: list[str]
    """What is not claimed, and why."""
    files: Mapping[str, bytes]
    """The evidence, solvers, solutions and problem, by their paths in a bundle."""
    pull_request: PullRequest | None
    on_own_instances: bool
    doubts: list[Retest]
    """What rechecks have held against the champion since its promotion."""

    @cached_property
    def digest(self) -> str:
        claimed = "".join(f"record {claim.best.target}\n" for claim in self.records)
        # A new doubt voids an earlier approval. More pairs behind the same doubt do not.
        doubted = sorted({"refuted\n" if each.is_refuted else "unreliable\n" for each in self.doubts})
        return sha256((checksums(self.files) + claimed + "".join(doubted)).encode())

    def warnings(self) -> list[str]:
        return [doubt_with_remedy(self.problem.name, each) for each in self.doubts]

    def claims(self) -> list[str]:
        of_solver = []
        if self.champion and self.evidence:
            of_solver = champion_claims(self.evidence, words_of_promotion(self.champion, self.evidence))
        of_records = [claim.sentence() for claim in self.records] or ["No record is claimed."]
        return [*of_solver, *map(doubt, self.doubts), *of_records]

    def lines(self) -> list[str]:
        """All that a person needs in order to decide."""
        contents = [f"  the best solution of {counted(len(self.solutions), 'target')}"]
        if any(best.credit for best in self.solutions):
            contents.append("  the solver that found each, whether or not it passed a review")
        if self.champion:
            evidence = short(self.champion.provenance.evidence_hash)
            contents.insert(0, f"  the solver {short(self.champion.solver.hash)} and its evidence {evidence}")
            contents.append("  every earlier champion, with its evidence")
        lines = [
            f"Publishing {self.problem.name} would claim:",
            *(f"  {line}" for line in (*self.claims(), *self.withheld)),
            f"It would disclose {counted(len(self.files), 'file')}:",
            *contents,
            "  the problem's folder, with the names of its concealed targets",
            *_outdated_lines(self.problem, self.solutions),
            *_pull_request_lines(self.pull_request),
            f"Digest {short(self.digest)}: any change to these files voids an approval.",
            *self.warnings(),
        ]
        return list(map(plain, lines))


def proposal(workspace: Workspace, problem: str) -> Publication:
    """Gather what could be published. If there is nothing, raise a NightloopError that says why."""
    chosen, champions = workspace.problem(problem), Champions(workspace, problem)
    champion = champions.current()
    evidence = champion.evidence() if champion else None
    paths = BestSolutions(champions).paths()
    solutions = [BestSolution.from_bytes(path.read_bytes(), path) for path in paths]
    records, withheld = record_claims(workspace, chosen, solutions)
    if objection := _objection(champion, evidence) or withdrawal(workspace, problem):
        if not records:
            reasons = " ".join([f"{objection}.", *(withheld or ["No solution beats a record."])])
            raise NightloopError(f"There is nothing to publish for {problem}: {reasons}")
        champion, evidence = None, None
        withheld.append(f"No {'champion' if chosen.hunts_records else 'solver'} is published: {objection}.")
    files = _stored_files(champions.folder, problem, with_champion=champion is not None)
    for finder in {best.solver for best in solutions if best.credit}:
        for path, data in Finders(champions).get(finder).files.items():
            files[f"best/{problem}/{FINDERS}/{finder}/solver/{path}"] = data
    for path in chosen.file_hashes.keys() - chosen.derived_files().keys():
        files[f"problem/{path}"] = read_checked(chosen.folder / path, chosen.file_hashes[path])
    request, own = pull_request_of(champion), problem in workspace.config.problems
    doubts = of_champion(workspace, problem).doubts if champion else []
    return Publication(chosen, champion, evidence, solutions, records, withheld, files, request, own, doubts)


def checksums(files: Mapping[str, bytes]) -> str:
    """List the files' hashes as `sha256sum` prints them."""
    return "".join(f"{sha256(files[path])}  {path}\n" for path in sorted(files))


def _objection(champion: Champion | None, evidence: Evidence | None) -> str:
    if champion is None:
        return "nothing has been promoted"
    if evidence is None:
        return "the champion is the starting solver"
    if not evidence.claims.publishable:
        return f"the run that promoted the champion is not publishable, because {evidence.claims.why_not}"
    return ""


def pull_request_of(champion: Champion | None) -> PullRequest | None:
    if champion is None or champion.provenance.pull_request_hash is None:
        return None
    path = champion.folder / PULL_REQUEST
    return PullRequest.from_bytes(read_checked(path, champion.provenance.pull_request_hash), path)


def _outdated_lines(problem: Problem, solutions: list[BestSolution]) -> list[str]:
    outdated = sum(best.rules_hash != problem.rules_hash for best in solutions)
    if not outdated or problem.is_repository:
        return []
    return [
        f"{counted(outdated, 'solution')} would get no submission file, as the problem has changed since.",
        f"  To recheck those of the development targets: loop run --problem {problem.name} --eval-only",
    ]


def _pull_request_lines(request: PullRequest | None) -> list[str]:
    if request is None:
        return []
    if head := request.revises:
        return [
            f"It would push {short(request.commit)} onto the branch {head.branch} of {head.url}, and reply:",
            *(f"  | {line}".rstrip() for line in request.body.splitlines()),
        ]
    kind = "draft pull request" if request.draft else "pull request"
    return [
        f"It would push the branch {request.branch} at {short(request.commit)}, and open this {kind}:",
        *(f"  | {line}".rstrip() for line in (request.title, "", *request.body.splitlines())),
    ]


def _stored_files(folder: Path, problem: str, *, with_champion: bool) -> dict[str, bytes]:
    """What nightloop keeps in best/<problem>/, and nothing that a person left beside it."""
    wanted = ("solutions", *(_OF_THE_CHAMPION if with_champion else ()))
    return {
        f"best/{problem}/{path}": data
        for path, data in read_tree(folder).items()
        if path.partition("/")[0] in wanted and not path.endswith(".tmp")
    }
