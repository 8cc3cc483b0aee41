"""Running git and gh with the user's credentials, but none of their hooks."""

import os
import re
import subprocess
from pathlib import Path

from nightloop.errors import NightloopError, UsageError

TIMEOUT_SECONDS = 600
# Started from a git hook, we would inherit variables that point at the user's own repository.
_LOCATING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)"
)


class CommandFailed(NightloopError):
    """git or gh refused. The message holds what it said."""


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    options = ["-c", f"core.hooksPath={os.devnull}"]
    return _run(f"git {arguments[0]}", ["git", *options, *arguments], folder, stdin)


def push_commit(folder: Path, remote: str, commit: str, branch: str) -> None:
    """Push that commit and nothing else. git refuses if the remote's branch would lose a commit."""
    alone = ("--no-follow-tags", "--recurse-submodules=no")
    git(folder, "push", *alone, "--", remote, f"{commit}:refs/heads/{branch}")


def remote_commit(folder: Path, remote: str, branch: str) -> str | None:
    """Where the remote's branch stands now, or None if it has no such branch."""
    name = f"refs/heads/{branch}"
    rows = map(str.split, git(folder, "ls-remote", "--heads", "--", remote, name).splitlines())
    return next((commit for commit, found in rows if found == name), None)


def gh(folder: Path, *arguments: str, host: str = "") -> str:
    """`host` is for `gh api`, which would otherwise ask github.com about a repository on another server."""
    variables = {"GH_HOST": host} if host else {}
    return _run(f"gh {' '.join(arguments[:2])}", ["gh", *arguments], folder, b"", **variables)


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def _run(label: str, command: list[str], folder: Path, stdin: bytes, **variables: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not _LOCATING.fullmatch(name)}
    environment |= {"CLICOLOR_FORCE": "0", "GH_FORCE_TTY": "", **variables}  # gh would colour its JSON.
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except FileNotFoundError as error:
        raise UsageError(f"{label} cannot run: {error.filename} was not found.") from error
    except subprocess.TimeoutExpired as error:
        raise CommandFailed(f"{label} did not end within {TIMEOUT_SECONDS} s.") from error
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-600:]
        raise CommandFailed(f"{label} failed: {without_password(said) or f'exit status {done.returncode}'}")
    return done.stdout.decode(errors="replace").strip()
