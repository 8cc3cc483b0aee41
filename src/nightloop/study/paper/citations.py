"""What a paper may cite, its list of references and its BibTeX file. All come from retrieved records."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote

from nightloop.literature.records import OTHER_AUTHORS, compared, described, ids_of
from nightloop.report.text import one_line
from nightloop.store.searches import Paper
from nightloop.study.paper.escaping import escaped

CITATION = re.compile(r"\[@([^\[\]]+)\]")

_TEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    # BibTeX counts braces even after a backslash.
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    **{sign: f"\\{sign}" for sign in "&%$#_"},
}


def resolve(name: str, papers: Mapping[str, Paper]) -> Paper | None:
    """A paper may be cited by its key, its DOI or its arXiv id."""
    wanted = {prefix + compared(name) for prefix in ("", "doi:", "arxiv:")}
    return papers.get(name) or next((each for each in papers.values() if ids_of(each) & wanted), None)


def unknown_citations(text: str, papers: Mapping[str, Paper]) -> list[str]:
    """One sentence for each citation of something that was never retrieved."""
    names = (name for name in dict.fromkeys(CITATION.findall(text)) if not resolve(name, papers))
    return [f"The citation {name!r} is not among the given references." for name in names]


def cited(text: str, papers: Mapping[str, Paper]) -> list[Paper]:
    return list(dict.fromkeys(filter(None, (resolve(name, papers) for name in CITATION.findall(text)))))


def labels(papers: Sequence[Paper]) -> dict[str, str]:
    """What each is called in the text: its first author and year, or else its key."""
    wanted = {paper.key: _label(paper) for paper in papers}
    counts = Counter(wanted.values())
    return {key: label if counts[label] == 1 else f"{label}, {key}" for key, label in wanted.items()}


def reference_list(papers: Sequence[Paper]) -> str:
    names = labels(papers)
    return "\n".join(
        " ".join(
            filter(None, [f"- **{escaped(names[paper.key])}**:", escaped(described(paper)), *_links(paper)])
        )
        for paper in papers
    )


def bibtex(papers: Iterable[Paper]) -> str:
    entries: dict[str, str] = {}
    for paper in papers:
        key = re.sub(r"[^A-Za-z0-9./:_-]", "_", paper.key)
        while key.lower() in entries:
            key += "_"
        fields = "".join(f"  {name} = {{{value}}},\n" for name, value in _fields(paper).items() if value)
        entries[key.lower()] = f"@{'article' if paper.venue else 'misc'}{{{key},\n{fields}}}\n"
    return "\n".join(entries.values())


def _label(paper: Paper) -> str:
    if paper.is_a_file or not paper.authors:
        return paper.key
    surname = paper.authors[0].partition(",")[0].rpartition(" ")[2]
    return f"{surname}{' et al.' if len(paper.authors) > 1 else ''} {paper.year or ''}".strip()


def _links(paper: Paper) -> list[str]:
    links = []
    if paper.doi:
        links.append(f"[doi:{escaped(paper.doi)}](https://doi.org/{quote(paper.doi)})")
    if paper.arxiv:
        links.append(f"[arXiv:{escaped(paper.arxiv)}](https://arxiv.org/abs/{quote(paper.arxiv)})")
    return [*links, "This is a file in references/."] if paper.is_a_file else links


def _fields(paper: Paper) -> dict[str, str]:
    return {
        "title": f"{{{_tex(paper.title or paper.key)}}}",
        "author": " and ".join(map(_author, paper.authors)),
        "year": str(paper.year or ""),
        "journal": _tex(paper.venue),
        "doi": re.sub(r"[{}\\]", lambda found: quote(found[0]), paper.doi),
        "eprint": paper.arxiv,
        "archiveprefix": "arXiv" if paper.arxiv else "",
        "note": f"The file {_tex(paper.key)}" if paper.is_a_file else "",
    }


def _author(name: str) -> str:
    """Braces keep BibTeX from taking apart the name of an organisation."""
    is_plain = name == OTHER_AUTHORS or (" and " not in name.lower() and name.count(",") < 2)
    return _tex(name) if is_plain else f"{{{_tex(name)}}}"


def _tex(text: str) -> str:
    return "".join(_TEX.get(character, character) for character in one_line(text, 1000))
