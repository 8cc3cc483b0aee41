"""The act of publishing: every check first, and only then anything written or sent."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from nightloop.errors import NightloopError, UsageError
from nightloop.files import read_tree
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.publish.approval import approved, mark_published, verified
from nightloop.publish.bundle import assemble
from nightloop.publish.pull_request import Delivery
from nightloop.publish.push import push_bundle
from nightloop.publish.records import against_latest
from nightloop.publish.review.sending import RevisionDelivery
from nightloop.publish.scan import refuse_private
from nightloop.report.publication.proposal import Publication
from nightloop.store.locks import hold
from nightloop.store.pull_request import PULL_REQUEST, Sent, add_sent, read_sent
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class PublishOptions:
    """One field per flag of `loop publish`."""

    out: Path | None = None
    push: str | None = None
    remote: str | None = None
    without_records: bool = False
    no_bundle: bool = False


@dataclass(frozen=True)
class Published:
    digest: str
    claims: list[str]
    records: list[str]
    bundle: Path | None = None
    commit: str | None = None
    pull_request: str | None = None


def publish(
    workspace: Workspace, problem: str, options: PublishOptions, variables: Mapping[str, str]
) -> Published:
    """`variables` come from the night's env_file. The keys among them must not be published either."""
    as_approved = approved(workspace, problem)
    found = verified(workspace, as_approved)
    publication = _with_latest_records(workspace, as_approved, options)
    delivery = _delivery(workspace, publication, options, variables)
    records = [claim.best.target for claim in publication.records]
    done = Published(as_approved.digest, publication.claims(), records)
    if not options.no_bundle:
        bundle = assemble(workspace, publication, found)
        refuse_private(
            workspace, variables, bundle.files, "--no-bundle opens only the pull request." if delivery else ""
        )
        folder = _destination(workspace, options.out, bundle.name)
        bundle.write(folder)
        commit = push_bundle(bundle, options.push, workspace.root) if options.push else None
        done = replace(done, bundle=folder, commit=commit)
    if delivery:
        done = replace(done, pull_request=_send(workspace, problem, delivery))
    mark_published(workspace, problem, as_approved.digest)
    return done


def _with_latest_records(
    workspace: Workspace, publication: Publication, options: PublishOptions
) -> Publication:
    if not options.without_records:
        return replace(
            publication, records=against_latest(workspace, publication.problem, publication.records)
        )
    if publication.champion is None:
        raise NightloopError(f"Without its record claims, {publication.problem.name} has nothing to publish.")
    return replace(publication, records=[])


def _delivery(
    workspace: Workspace, publication: Publication, options: PublishOptions, variables: Mapping[str, str]
) -> Delivery | RevisionDelivery | None:
    problem, champion, request = publication.problem, publication.champion, publication.pull_request
    if options.no_bundle and (request is None or options.out or options.push):
        raise UsageError("--no-bundle is for a repository's pull request alone, without --out or --push.")
    if request is None or champion is None:
        return None
    if not isinstance(problem, RepositoryProblem):
        raise UsageError(f"{problem.name} no longer names a repository, so its branch cannot be pushed.")
    refuse_private(workspace, variables, {**champion.solver.files, PULL_REQUEST: request.to_bytes()})
    for name in request.builds_on:  # Their commits are pushed too.
        refuse_private(workspace, variables, read_tree(champion.folder.with_name(name) / "solver"))
    delivery: Delivery | RevisionDelivery
    if head := request.revises:
        if options.remote not in (None, head.remote):
            raise UsageError(f"{head.url} was opened from the remote {head.remote!r}. Leave out --remote.")
        delivery = RevisionDelivery(request, head, problem.repository.path)
    else:
        delivery = Delivery(request, problem.repository.path, options.remote or "origin")
    if not _replied_to(workspace, problem.name, delivery):
        delivery.check()
    return delivery


def _send(workspace: Workspace, problem: str, delivery: Delivery | RevisionDelivery) -> str:
    """Two commands at once would both find the reply missing, so they take turns."""
    with hold(workspace.signals / f"publish-{problem}.lock", f"Publishing {problem}"):
        url = _replied_to(workspace, problem, delivery) or delivery.send()
        add_sent(workspace, problem, Sent(url=url, remote=delivery.remote, commit=delivery.request.commit))
    return url


def _replied_to(workspace: Workspace, problem: str, delivery: Delivery | RevisionDelivery) -> str | None:
    """The address of the pull request, if this is a revision whose reply is known to have been sent."""
    urls = {each.commit: each.url for each in read_sent(workspace, problem)}
    return urls.get(delivery.request.commit) if delivery.request.revises else None


def _destination(workspace: Workspace, out: Path | None, name: str) -> Path:
    folder = out.expanduser().resolve() if out else workspace.root / "bundles" / name
    for kept in (workspace.best, workspace.problems):
        if folder.is_relative_to(kept):
            raise UsageError(
                f"--out {out} is inside {kept.name}/, whose files are hashed. Name another folder."
            )
    return folder
