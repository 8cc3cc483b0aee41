"""Reading the notes in which a user steers the models."""

import re
from collections.abc import Iterator
from pathlib import Path

from nightloop.config.tables import read_text
from nightloop.errors import UsageError

MAX_NOTES_BYTES = 6_000
"""Each file has this much room to itself, so that a long one cannot crowd out another."""

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def read_notes(path: Path) -> str:
    """Returns the file without its Markdown comments, which are for people."""
    try:
        return _COMMENT.sub("", read_text(path)).strip()
    except UsageError:  # The file is absent, or was caught in the middle of an edit.
        return ""


def trouble_with_notes(*paths: Path) -> Iterator[str]:
    """Says why a file that is there will not reach a model whole. That is no reason to lose a night."""
    for path in filter(Path.exists, paths):
        try:
            read_text(path)
        except UsageError as error:
            yield f"Your notes are left out of the prompts. {error}"
        yield from too_long(path, read_notes(path))


def too_long(path: Path, text: str) -> Iterator[str]:
    if (size := len(text.strip().encode(errors="replace"))) > MAX_NOTES_BYTES:
        yield (
            f"{path} loses its middle in a prompt, because it has {size:,} bytes. "
            f"Shorten it to {MAX_NOTES_BYTES:,}."
        )
