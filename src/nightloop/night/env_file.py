"""Keys for a night that cron starts, from a file of the user's, so that no schedule holds a secret."""

import re
from pathlib import Path

from nightloop.config.tables import read_text
from nightloop.errors import UsageError
from nightloop.store.workspace import Workspace

_ASSIGNMENT = re.compile(
    r"""(?:export\s+)?([A-Za-z_]\w*)=(?:"([^"\0]*)"|'([^'\0]*)'|([^\s"'\0]*))(?:\s+#.*)?"""
)


def night_variables(workspace: Workspace, *, missing_ok: bool = False) -> dict[str, str]:
    path = workspace.config.night.env_file if workspace.config.night else None
    if path and missing_ok and not workspace.resolve(path).exists():
        return {}
    return _read(workspace.resolve(path)) if path else {}


def _read(path: Path) -> dict[str, str]:
    """Read lines of NAME=value. Nothing is expanded, and no error quotes a line, which may hold a key."""
    variables = {}
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if found := _ASSIGNMENT.fullmatch(line):
            variables[found[1]] = found[2] or found[3] or found[4] or ""
        elif line and not line.startswith("#"):
            raise UsageError(f'{path}, line {number}: write NAME=value or NAME="value".')
    return variables
