"""Reading a repository's promotions back as the changes that the next run builds on."""

from collections.abc import Sequence

import orjson

from nightloop.errors import DamagedError
from nightloop.problem.folder import BASE_COMMIT
from nightloop.problem.repository.accumulation import Change, Confirmed
from nightloop.store.best.champions import Champion, Champions, HistoryEntry, read_checked
from nightloop.store.pull_request import PULL_REQUEST, PullRequest


def confirmed_now(champions: Champions) -> Confirmed:
    """The changes in the present champion. After a rollback, that is an earlier one."""
    try:
        return _confirmed_now(champions)
    except DamagedError as error:
        raise DamagedError(
            f"{error} No run builds on a damaged promotion. To restore it from its run: loop repair. "
            "Otherwise restore best/ from git or a backup, or use loop rollback."
        ) from error


def _confirmed_now(champions: Champions) -> Confirmed:
    history = champions.history()
    if not history:
        return Confirmed()
    current = history[-1]
    is_promotion = any(each.name == current.name and each.action == "promoted" for each in history)
    # Any other champion is what the promotion after it was built on.
    number = current.number if is_promotion else current.number + 1
    promotion = next((each for each in history if each.number == number), None)
    request = _request(champions.archived(promotion)) if promotion else None
    if request is None:
        return Confirmed(current.name)
    names = [*request.builds_on, current.name, *request.followed_by] if is_promotion else request.builds_on
    return Confirmed(current.name, _changes(champions, names))


def confirmed_then(champions: Champions, built_on: bytes) -> Confirmed:
    """The changes that a run built on, from the file that it kept."""
    kept = orjson.loads(built_on)
    return Confirmed(kept["champion"], _changes(champions, kept["changes"]))


def around(champions: Champions, branch: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The present changes before and after the one that is for this pull request's branch, by their names."""
    names = tuple(change.name for change in confirmed_now(champions).changes)
    entries = {entry.name: entry for entry in champions.history()}
    for index, name in enumerate(names):
        request = _request(champions.archived(entries[name]))
        if request and request.remote_branch == branch:
            return names[:index], names[index + 1 :]
    return names, ()


def _changes(champions: Champions, names: Sequence[str]) -> list[Change]:
    history = champions.history()
    return [_change(champions, history, name) for name in names]


def _change(champions: Champions, history: Sequence[HistoryEntry], name: str) -> Change:
    def archived(ending: str) -> Champion:
        for entry in history:
            if entry.name.endswith(ending):
                return champions.archived(entry)
        raise DamagedError(f"{champions.folder} lacks the champion {ending}, on which a later one builds.")

    champion = archived(name)
    provenance, request, evidence = champion.provenance, _request(champion), champion.evidence()
    if not (request and evidence and provenance.parent and provenance.decision):
        raise DamagedError(f"{champion.folder} holds no promotion in a repository.")
    base = read_checked(champion.folder / "problem" / BASE_COMMIT, evidence.frozen.problem_files[BASE_COMMIT])
    return Change(
        name=name,
        before=archived(provenance.parent[:12]).solver,
        after=champion.solver,
        base=base.decode().strip(),
        rules_hash=evidence.frozen.rules_hash,
        commit=request.commit,
        branch=request.branch,
        title=request.title,
        message=request.message or f"{request.title}\n",
        at=evidence.concluded_at,
        run_id=evidence.run_id,
        gain=provenance.decision.mean,
        has_open_findings=request.draft,
        below=_opening(champions, history, request).builds_on,
    )


def _opening(champions: Champions, history: Sequence[HistoryEntry], request: PullRequest) -> PullRequest:
    """The first request for the same branch. A revision's commit lies on whatever that one's did."""
    if request.revises is None:
        return request
    requests = (_request(champions.archived(entry)) for entry in history)
    return next((each for each in requests if each and each.branch == request.remote_branch), request)


def _request(champion: Champion) -> PullRequest | None:
    if champion.provenance.pull_request_hash is None:
        return None
    path = champion.folder / PULL_REQUEST
    return PullRequest.from_bytes(read_checked(path, champion.provenance.pull_request_hash), path)
