"""Reads a `references/` folder: PDFs, and any text."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nightloop.config.tables import read_text, require_readable
from nightloop.errors import UsageError
from nightloop.literature.cache import Cache
from nightloop.literature.pdf import PdfText, read_pdf
from nightloop.literature.records import ARXIV_ID, DOI, Unavailable
from nightloop.problem.solver import sha256
from nightloop.search.quoting import one_line
from nightloop.store.formats import Fact
from nightloop.store.searches import Paper

MAX_PDF_BYTES = 100_000_000
PDF_SECONDS = 300
RETRY_SECONDS = 3600
"""A search does not try a PDF again so soon after it could not be read."""

_DOI = re.compile(rf"(?:doi[: ] ?|doi\.org/)({DOI})", re.IGNORECASE)
_ARXIV = re.compile(rf"arxiv: ?({ARXIV_ID})", re.IGNORECASE)
_ID_LINE = re.compile(r"^\W*(?:doi|arxiv):.*", re.IGNORECASE | re.MULTILINE)
_BIBLIOGRAPHY = re.compile(r"^\W*(?:references|bibliography)\W*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Reference:
    paper: Paper
    text: str
    hash: str
    """Of a PDF's bytes, or of any other file's text."""


class Unreadable(Fact):
    cause: str


def reference_files(folder: Path, follow_links: bool = False) -> dict[str, Path]:
    """The files by the names under which they are cited. A citation is in brackets, so a name holds none."""
    files = {}
    for path in sorted(_files_in(folder, follow_links, set())):
        name = re.sub(r"[\[\]]", "_", path.relative_to(folder).as_posix().encode(errors="replace").decode())
        while name in files:
            name = f"_{name}"
        files[name] = path
    return files


def _files_in(folder: Path, follow_links: bool, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    for path in sorted(folder.glob("[!.]*")):
        if not path.is_dir():
            if path.name != "Thumbs.db":
                yield path
        elif not path.is_symlink() or (follow_links and path.resolve() not in seen):
            yield from _files_in(path, follow_links, seen)


def is_pdf(name: str) -> bool:
    return name.lower().endswith(".pdf")


def read_reference(name: str, path: Path, cache: Cache, deadline: float | None = None) -> Reference:
    """Raises UsageError if the file cannot be read. A search has a deadline, on the monotonic clock."""
    if not is_pdf(name):
        text = read_text(path)
        # Notes mention many papers, so only a line of its own near the top counts as the file's id.
        id_lines = "\n".join(_ID_LINE.findall(_before_bibliography(text[:1000])))
        return Reference(_paper(name, id_lines), text, sha256(text.encode()))
    require_readable(path)
    if path.stat().st_size > MAX_PDF_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_PDF_BYTES:,} bytes.")
    data = path.read_bytes()
    digest = sha256(data)
    try:
        pdf = cache.get(PdfText, digest) or cache.put(digest, _pdf_text(data, digest, cache, deadline))
    except Unavailable as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error
    return Reference(
        _paper(name, _before_bibliography(pdf.pages[0]), pdf.title, pdf.author), pdf.text, digest
    )


def _pdf_text(data: bytes, digest: str, cache: Cache, deadline: float | None) -> PdfText:
    if deadline is None:
        return read_pdf(data, PDF_SECONDS)
    if failed := cache.get(Unreadable, digest, RETRY_SECONDS):
        raise Unavailable(failed.cause)
    if (seconds := deadline - time.monotonic()) > 0:
        try:
            return read_pdf(data, min(PDF_SECONDS, seconds))
        except Unavailable as error:
            if time.monotonic() < deadline:
                cache.put(digest, Unreadable(cause=str(error)))
                raise
    raise Unavailable("the search had no time left for it")


def _paper(name: str, front: str, title: str = "", author: str = "") -> Paper:
    """An id is taken only if the front of the file names just one. Otherwise it could be another paper's."""
    dois = {found.rstrip(".,;)]>").lower() for found in _DOI.findall(front)}
    arxiv_ids = set(_ARXIV.findall(front))
    # A single comma is as likely to follow a surname as to part two authors.
    between = r";| and |," if author.count(",") > 1 and ";" not in author else r";| and "
    names = (one_line(each, 100) for each in re.split(between, author[:2000]))
    return Paper(
        key=name,
        title=one_line(title, 400),
        authors=tuple(filter(None, names)),
        doi=dois.pop() if len(dois) == 1 else "",
        arxiv=arxiv_ids.pop() if len(arxiv_ids) == 1 else "",
    )


def _before_bibliography(text: str) -> str:
    return _BIBLIOGRAPHY.split(text)[0]
