"""A program that takes a PDF on stdin, and prints its text as JSON. See pdf.py."""

import io
import json
import logging
import sys
import unicodedata

from pypdf import PdfReader

MOST_CHARACTERS = 2_000_000


def _plain(text: object) -> str:
    """Normalising turns a ligature into its letters, so that its word can be found."""
    return unicodedata.normalize("NFKC", str(text or "")).encode(errors="replace").decode()


def main() -> None:
    logging.disable()
    reader = PdfReader(io.BytesIO(sys.stdin.buffer.read()))
    pages, size = [], 0
    for page in reader.pages:
        pages.append(_plain(page.extract_text()))
        size += len(pages[-1])
        if size > MOST_CHARACTERS:
            break
    about = reader.metadata
    title, author = (about.title, about.author) if about else ("", "")
    json.dump({"pages": pages, "title": _plain(title), "author": _plain(author)}, sys.stdout)


if __name__ == "__main__":
    main()
