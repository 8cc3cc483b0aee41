"""Committing a bundle to a git remote. A bare temporary clone is used, so that git converts no file."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

from nightloop.publish.bundle import Bundle
from nightloop.publish.commands import CommandFailed, git


def push_bundle(bundle: Bundle, remote: str, workspace_root: Path) -> str:
    """Add it as a folder on the remote's default branch, and return the commit that holds it."""
    address = _address(remote, workspace_root)
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch)
        git(clone, "clone", "--bare", "--no-local", "--depth=1", "--template=", "--", address, ".")
        branch = git(clone, "symbolic-ref", "HEAD")
        parent = git(clone, "for-each-ref", "--format=%(objectname)", branch)
        git(clone, "fast-import", "--quiet", stdin=_commit(bundle, branch, parent, _committer(clone)))
        if parent and not git(clone, "diff-tree", "--name-only", parent, branch):
            return parent
        git(clone, "push", "--no-follow-tags", "--", address, f"{branch}:{branch}")
        return git(clone, "rev-parse", branch)


def _address(remote: str, workspace_root: Path) -> str:
    """`remote` is a URL, a path, or the name of a remote of the checkout that holds the workspace."""
    if Path(remote).expanduser().exists():
        return str(Path(remote).expanduser().resolve())
    with suppress(CommandFailed):
        address = git(workspace_root, "remote", "get-url", "--push", "--", remote)
        local = Path(git(workspace_root, "rev-parse", "--show-toplevel")) / address
        return str(local) if local.exists() else address
    return remote


def _committer(clone: Path) -> str:
    with suppress(CommandFailed):
        return git(clone, "var", "GIT_COMMITTER_IDENT")
    return f"nightloop <nightloop@localhost> {time.time():.0f} +0000"


def _commit(bundle: Bundle, branch: str, parent: str, committer: str) -> bytes:
    """Describe the commit in the input format of git fast-import."""
    parts = [f"commit {branch}\ncommitter {committer}\n".encode(), _data(f"Publish {bundle.name}\n".encode())]
    if parent:
        parts.append(f"from {parent}\nD {_quoted(bundle.name)}\n".encode())
    for path, data in bundle.files.items():
        parts += [f"M 100644 inline {_quoted(f'{bundle.name}/{path}')}\n".encode(), _data(data)]
    return b"".join(parts)


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _quoted(path: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in path.encode()) + '"'
