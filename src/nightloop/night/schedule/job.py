"""The shell command that starts a night from a bare environment."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from datetime import time
from pathlib import Path
from urllib.parse import urlsplit

from nightloop.errors import UsageError
from nightloop.night.plan import night_settings
from nightloop.problem.solver import sha256
from nightloop.store.workspace import Workspace

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_PROGRAMS = ("docker", "bwrap", "apptainer", "claude", "codex", "node", "git", "uv", "sbatch", "qsub")
# These say where things are. None is a secret.
_CARRIED = (
    *("NIGHTLOOP_CACHE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "PYTHONPATH", "LD_LIBRARY_PATH"),
    *("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("PIP_CONFIG_FILE", "PIP_CERT", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"),
)


@dataclass(frozen=True)
class Job:
    name: str
    start: time
    command: str
    log: Path


def job_name(workspace: Workspace) -> str:
    """A name that tells this workspace's entry apart from every other."""
    return f"nightloop-{sha256(bytes(workspace.root))[:12]}"


def job_for(workspace: Workspace) -> Job:
    start, log = night_settings(workspace).start, workspace.runs() / "night.log"
    short_log = Path(workspace.relative(log) or log)
    variables = [f"{name}={value}" for name, value in _variables(workspace).items()]
    # The interpreter is not resolved: a virtual environment's is a link out of it.
    night = [sys.executable, "-P", "-m", "nightloop", "night", "--scheduled", "--workspace", "."]
    steps = (["cd", str(workspace.root)], ["mkdir", "-p", str(short_log.parent)], ["export", *variables])
    command = " && ".join(map(shlex.join, (*steps, ["exec", *night])))
    for word in (word for step in (*steps, night) for word in step):
        if not word.isprintable() or "\\" in word:
            raise UsageError(f"A schedule cannot hold a backslash or a control character, as in {word!r}.")
    return Job(job_name(workspace), start, f"{command} >> {shlex.quote(str(short_log))} 2>&1", log)


def _variables(workspace: Workspace) -> dict[str, str]:
    carried = {name: value for name in _CARRIED if (value := os.environ.get(name))}
    if urlsplit(carried.get("DOCKER_HOST", "")).password:
        raise UsageError("DOCKER_HOST holds a password. Unset it here, and put it in the night's env_file.")
    return {"PATH": _path(workspace), **carried}


def _path(workspace: Workspace) -> str:
    """Keep only the folders that hold a program which a night may need, because a cron line must be short."""
    commands = [each.command for each in workspace.config.providers.values()]
    own = [command[0] for command in (*commands, night_settings(workspace).notify) if command]
    needed = {Path(found).parent for name in (*_PROGRAMS, *own) if (found := shutil.which(name))}
    folders = [each for each in os.get_exec_path() if Path(each).is_absolute() and Path(each) in needed]
    return os.pathsep.join(dict.fromkeys([*folders, *_SYSTEM_PATH]))
