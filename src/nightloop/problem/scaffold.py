"""Writing a new problem from the template."""

import re
import shutil
import uuid
from importlib.resources import files
from pathlib import Path

from nightloop.config.tables import did_you_mean
from nightloop.errors import UsageError
from nightloop.files import read_tree, write_tree
from nightloop.problem.finding import problem_folders

TEMPLATE_FILES = ("problem.toml", "problem.py", "solver.py", "brief.md")
LANGUAGES = ("python", "cpp", "rust")

# The solvers in other languages are the project's examples, which a wheel carries under another name.
_PACKAGE = Path(__file__).resolve().parent.parent
_IN_WHEEL = _PACKAGE / "builtin_examples"
_EXAMPLES = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent.parent / "examples"


def template() -> dict[str, bytes]:
    """Read the template. Its files end in .txt, so that they are not taken for modules of nightloop."""
    folder = files("nightloop.problem") / "template"
    return {name: (folder / f"{name}.txt").read_bytes() for name in TEMPLATE_FILES}


def _in_language(language: str) -> dict[str, bytes]:
    """The template's problem, with a solver in this language."""
    if language not in LANGUAGES:
        raise UsageError(
            f"--language cannot be {language!r}.{did_you_mean(language, LANGUAGES)} "
            f"Choose from {', '.join(LANGUAGES)}. "
            "For any other language, start from cpp and edit [solver] in problem.toml."
        )
    python = template()
    if language == "python":
        return python
    brief = files("nightloop.problem") / "template" / "brief-for-a-program.md.txt"
    shared = {"problem.py": python["problem.py"], "brief.md": brief.read_bytes()}
    return shared | read_tree(_EXAMPLES / language / "problem")


def scaffold(name: str, own: Path, language: str = "python") -> Path:
    return write_problem(name, own, _in_language(language))


def write_problem(name: str, own: Path, contents: dict[str, bytes]) -> Path:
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
        write_tree(draft, contents)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder
