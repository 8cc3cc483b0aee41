"""Finds the passages of some texts that bear on a query. SQLite's full-text search ranks them, by BM25."""

import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

PASSAGE_CHARACTERS = 900
MOST_WORDS = 200

COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about after all also an and any are as at be been before between but by can could did do does for "
        "from had has have how i if in into is it its may more most my no not of on one or our should so "
        "some such than that the their them then there these they this those to was we were what when where "
        "whether which while who why will with would you your",
    )
)

_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
# A passage ends with a paragraph or a sentence if it can, and else with a word.
_PASSAGE = re.compile(
    rf"\S.{{0,{PASSAGE_CHARACTERS}}}\Z"
    rf"|\S.{{{PASSAGE_CHARACTERS // 2},{PASSAGE_CHARACTERS}}}(?:\n\n|[.?!](?=\s))"
    rf"|\S.{{0,{PASSAGE_CHARACTERS}}}(?=\s)|\S{{1,{PASSAGE_CHARACTERS}}}",
    re.DOTALL,
)


@dataclass(frozen=True, order=True)
class Passage:
    name: str
    place: int
    text: str


def keywords(text: str) -> list[str]:
    """The words that are worth looking for, in order. None holds a sign that a search engine would obey."""
    words = (word for word in _WORD.findall(text.lower()) if word not in COMMON_WORDS and len(word) <= 60)
    return list(dict.fromkeys(words))


def passages(name: str, text: str) -> list[Passage]:
    return [Passage(name, place, part.strip()) for place, part in enumerate(_PASSAGE.findall(text))]


def best_passages(texts: Mapping[str, str], words: Sequence[str]) -> list[Passage]:
    """The passages that hold any of the words, best first. A text's name counts as part of its opening."""
    parts = [part for word in words[:MOST_WORDS] for part in (word, *keywords(word.replace("-", " ")))]
    if not parts:
        return []
    every = [passage for name, text in texts.items() for passage in passages(name, text)]
    every = [passage for passage in every if not _is_a_table_of_contents(passage.text)]
    rows = ((row, one.text if one.place else f"{one.name} {one.text}") for row, one in enumerate(every))
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE passages USING fts5(text, tokenize='porter unicode61')")
        index.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", rows)
        any_word = " OR ".join(f'"{word}"' for word in dict.fromkeys(parts))
        found = index.execute("SELECT rowid FROM passages(?) ORDER BY rank, rowid", [any_word])
        return [every[row] for (row,) in found]


def excerpts(texts: Mapping[str, str], about: str, most_bytes: int) -> dict[str, str]:
    """The texts whole if they fit. Otherwise, their openings and the passages that bear most on `about`."""
    if sum(len(text.encode()) for text in texts.values()) <= most_bytes:
        return dict(texts)
    openings = [one for name, text in texts.items() for one in passages(name, text[:2000])[:1]]
    chosen = _first(openings, most_bytes // 4)
    chosen = _first([*chosen, *best_passages(texts, keywords(about))], most_bytes)
    by_name: dict[str, list[str]] = {}
    for passage in sorted(chosen):
        by_name.setdefault(passage.name, []).append(passage.text)
    return {name: "\n[...]\n".join(parts) for name, parts in by_name.items()}


def _is_a_table_of_contents(text: str) -> bool:
    """Its headings match every query well, and say nothing."""
    return len(re.findall(r"(?:\. ?){5,} ?\d", text)) >= 4


def _first(candidates: Sequence[Passage], most_bytes: int) -> list[Passage]:
    chosen = []
    for passage in dict.fromkeys(candidates):
        most_bytes -= len(passage.text.encode()) + 10
        if most_bytes < 0:
            break
        chosen.append(passage)
    return chosen
