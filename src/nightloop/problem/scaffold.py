"""Writing a new problem from the template."""

import re
import shutil
import uuid
from importlib.resources import files
from pathlib import Path

from nightloop.errors import UsageError
from nightloop.files import write_tree
from nightloop.problem.finding import problem_folders

TEMPLATE_FILES = ("problem.toml", "problem.py", "solver.py", "brief.md")


def template() -> dict[str, bytes]:
    """Read the template. Its files end in .txt, so that they are not taken for modules of nightloop."""
    folder = files("nightloop.problem") / "template"
    return {name: (folder / f"{name}.txt").read_bytes() for name in TEMPLATE_FILES}


def scaffold(name: str, own: Path) -> Path:
    """Write the problem `name` among the workspace's `own` problems, whole or not at all."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise UsageError(
            f"A problem cannot be called {name!r}: use up to 64 letters, digits, dashes or underscores, "
            "and begin with a letter or a digit."
        )
    folder = own / name
    if folder.exists() or folder.is_symlink():
        raise UsageError(f"{folder} already exists, and is untouched. Choose another name.")
    if name in problem_folders(own):
        raise UsageError(f"{name} is a built-in problem, which a new one would hide. Choose another name.")
    draft = own / f".{uuid.uuid4().hex}.tmp"
    try:
        write_tree(draft, template())
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder
