"""Reading a commit and adding a branch with git's plumbing, which leaves the working tree and index alone."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from nightloop.errors import UsageError

FILE, SYMLINK, SUBMODULE = "100644", "120000", "160000"
# With settings such as core.autocrlf or apply.whitespace, git would write other bytes than a patch has.
_WITHOUT_SETTINGS = {
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
}


@dataclass(frozen=True)
class Listed:
    """A file of a commit, without its contents."""

    mode: str
    id: str
    size: int


@dataclass(frozen=True)
class Entry:
    mode: str
    data: bytes
    mounted: Listed | None = None
    """It is set for a large repository's file that cells read from a shared folder. `data` is then empty."""

    @property
    def is_file(self) -> bool:
        return self.mode not in (SYMLINK, SUBMODULE)


Tree = Mapping[str, Entry]


@dataclass(frozen=True)
class Repository:
    path: Path

    def commit_of(self, revision: str) -> str:
        return self._text("rev-parse", "--verify", f"{revision}^{{commit}}")

    def is_top_folder(self) -> bool:
        """Whether `path` is the repository's top folder. Below it, git would silently use the one above."""
        return not self._text("rev-parse", "--show-prefix")

    def branch_of(self, revision: str) -> str | None:
        name = self._text("rev-parse", "--symbolic-full-name", revision)
        return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None

    def listing(self, commit: str) -> dict[str, Listed]:
        listing = {}
        for row in self._run("ls-tree", "-r", "-z", "--long", "--full-tree", commit).split(b"\0")[:-1]:
            about, name = row.split(b"\t", 1)
            (mode, kind, digest, size), path = about.decode().split(), os.fsdecode(name)
            if path.encode(errors="replace") != name:
                raise UsageError(f"The name of {path!a} in {self.path} is not UTF-8. Rename that file.")
            listing[path] = Listed(mode, digest, int(size) if kind == "blob" else 0)
        return listing

    def tree(self, commit: str) -> dict[str, Entry]:
        return self.read(self.listing(commit))

    def read(self, listing: Mapping[str, Listed]) -> dict[str, Entry]:
        blobs = {path: each for path, each in listing.items() if each.mode != SUBMODULE}
        ids = "".join(f"{each.id}\n" for each in blobs.values())
        batch = self._run("cat-file", "--batch", stdin=ids.encode())
        tree, position = {path: Entry(each.mode, b"") for path, each in listing.items()}, 0
        for path, each in blobs.items():
            start = batch.index(b"\n", position) + 1
            tree[path], position = Entry(each.mode, batch[start : start + each.size]), start + each.size + 1
        return tree

    def write_file(self, listed: Listed, path: Path) -> None:
        """Unlike `read`, this never holds the file in memory."""
        with path.open("wb") as file:
            self._run("cat-file", "blob", listed.id, stdout=file)

    def holds(self, base: str, commit: str) -> bool:
        """Whether `commit` is `base` or one of its ancestors. It may be one that this clone lacks."""
        return self.parent_of(commit) is not None and not self._text("rev-list", "-1", commit, "--not", base)

    def parent_of(self, commit: str) -> str | None:
        """It is None if this clone lacks the commit."""
        commits = self._text("rev-list", "--ignore-missing", "--parents", "-1", commit).split()
        return commits[1] if len(commits) > 1 else None

    def versions(self, since: str, until: str, paths: Sequence[str]) -> dict[str, set[str]]:
        """For each of the paths that a commit in between has changed, the ids of what it held."""
        every_change = ("-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--root")
        commits = self._run("rev-list", "--ignore-missing", until, "--not", since)
        said = self._run(
            "diff-tree",
            *("--stdin", "-r", "--no-commit-id", *every_change, "--", *paths),
            stdin=commits,
            variables={"GIT_LITERAL_PATHSPECS": "1"},
        )
        words, versions = said.split(b"\0")[:-1], dict[str, set[str]]()
        for about, path in zip(words[::2], words[1::2], strict=True):
            versions.setdefault(os.fsdecode(path), set()).add(about.decode().split()[3])
        return versions

    def id_of(self, data: bytes) -> str:
        return self._text("hash-object", "--no-filters", "--stdin", stdin=data)

    def commit(self, base: str, changed: Mapping[str, Entry | None], message: str, at: float) -> str:
        """Make a commit that is on no branch yet.

        A path whose entry is None is deleted. The same arguments always give the same commit.
        """
        date = f"{at:.0f} +0000"
        with tempfile.TemporaryDirectory() as scratch:
            variables = {
                "GIT_INDEX_FILE": f"{scratch}/index",
                "GIT_AUTHOR_DATE": date,
                "GIT_COMMITTER_DATE": date,
            }
            for role in ("AUTHOR", "COMMITTER"):
                variables |= {f"GIT_{role}_NAME": "nightloop", f"GIT_{role}_EMAIL": "nightloop@localhost"}
            self._run("read-tree", base, variables=variables)
            rows = "".join(
                f"{entry.mode} {self._store(entry.data)}\t{path}\0" if entry else f"0 {base}\t{path}\0"
                for path, entry in changed.items()
            )
            self._run("update-index", "-z", "--index-info", stdin=rows.encode(), variables=variables)
            tree = self._text("write-tree", variables=variables)
            return self._text(
                "commit-tree", "--no-gpg-sign", "-p", base, tree, stdin=message.encode(), variables=variables
            )

    def create_branch(self, name: str, commit: str) -> None:
        """An existing branch is never moved."""
        if self._text("for-each-ref", "--format=%(objectname)", f"refs/heads/{name}") != commit:
            self._run("update-ref", f"refs/heads/{name}", commit, "")

    def apply(self, patch: bytes, *, reverse: bool = False) -> None:
        """Patch plain files: `path` need not be a repository, and one above it is ignored."""
        options = ["--reverse"] if reverse else []
        variables = {**_WITHOUT_SETTINGS, "GIT_CEILING_DIRECTORIES": str(self.path.parent)}
        self._run("apply", *options, "-", stdin=patch, variables=variables)

    def _store(self, data: bytes) -> str:
        return self._text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def _text(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> str:
        return self._run(*arguments, stdin=stdin, variables=variables).decode().strip()

    def _run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        variables: Mapping[str, str] | None = None,
        stdout: IO[bytes] | int = subprocess.PIPE,
    ) -> bytes:
        # Started from a git hook, we would inherit variables that point at another repository or index.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        command = [
            "git",
            "-C",
            str(self.path),
            "-c",
            f"core.hooksPath={os.devnull}",
            "-c",
            "core.splitIndex=false",
        ]
        try:
            done = subprocess.run(
                [*command, *arguments],
                input=stdin,
                env={**inherited, **(variables or {})},
                stdout=stdout,
                stderr=subprocess.PIPE,
                check=False,
            )
        except FileNotFoundError as error:
            raise UsageError("A repository problem needs git on the PATH.") from error
        if done.returncode:
            cause = " ".join(done.stderr.decode(errors="replace").split())
            raise UsageError(f"git {arguments[0]} {arguments[-1]} failed in {self.path}: {cause}")
        return done.stdout


def merged_file(present: bytes, before: bytes, after: bytes) -> bytes | None:
    """Merge two edits of the file `before`, as git does. Return None if they conflict, or it is not text."""
    with tempfile.TemporaryDirectory() as scratch:
        files = {"present": present, "before": before, "after": after}
        for name, data in files.items():
            Path(scratch, name).write_bytes(data)
        try:
            return Repository(Path(scratch))._run("merge-file", "--stdout", *files)
        except UsageError:
            return None
