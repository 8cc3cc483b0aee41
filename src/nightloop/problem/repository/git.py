"""Reading a commit and adding a branch with git's plumbing, which leaves the working tree and index alone."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nightloop.errors import UsageError

FILE, SYMLINK, SUBMODULE = "100644", "120000", "160000"
MAX_TREE_BYTES = 32_000_000


@dataclass(frozen=True)
class Entry:
    mode: str
    data: bytes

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

    def tree(self, commit: str) -> dict[str, Entry]:
        rows = self._run("ls-tree", "-r", "-z", "--long", "--full-tree", commit).split(b"\0")[:-1]
        listed = {
            os.fsdecode(path): about.decode().split() for about, path in (row.split(b"\t", 1) for row in rows)
        }
        if odd := [path for path in listed if path.encode(errors="replace") != os.fsencode(path)]:
            raise UsageError(f"The name of {odd[0]!a} in {self.path} is not UTF-8. Rename that file.")
        blobs = {
            path: (digest, int(size)) for path, (_, kind, digest, size) in listed.items() if kind == "blob"
        }
        if (total := sum(size for _, size in blobs.values())) > MAX_TREE_BYTES:
            raise UsageError(f"{self.path} holds {total:,} bytes of files; the limit is {MAX_TREE_BYTES:,}.")
        batch = self._run("cat-file", "--batch", stdin="".join(f"{d}\n" for d, _ in blobs.values()).encode())
        tree, position = {path: Entry(about[0], b"") for path, about in listed.items()}, 0
        for path, (_, size) in blobs.items():
            start = batch.index(b"\n", position) + 1
            tree[path], position = Entry(tree[path].mode, batch[start : start + size]), start + size + 1
        return tree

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

    def apply(self, patch: bytes) -> None:
        """Patch plain files: `path` need not be a repository, and one above it is ignored."""
        self._run("apply", "-", stdin=patch, variables={"GIT_CEILING_DIRECTORIES": str(self.path.parent)})

    def _store(self, data: bytes) -> str:
        return self._text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def _text(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> str:
        return self._run(*arguments, stdin=stdin, variables=variables).decode().strip()

    def _run(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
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
                capture_output=True,
                check=False,
            )
        except FileNotFoundError as error:
            raise UsageError("A repository problem needs git on the PATH.") from error
        if done.returncode:
            cause = " ".join(done.stderr.decode(errors="replace").split())
            raise UsageError(f"git {arguments[0]} {arguments[-1]} failed in {self.path}: {cause}")
        return done.stdout
