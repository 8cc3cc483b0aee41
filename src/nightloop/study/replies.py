"""Reads what models send to a study. A reply that cannot be used raises Unusable, and is sent back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from nightloop.problem.scaffold import TEMPLATE_FILES
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import one_line
from nightloop.search.replies.blocks import Listing, answer_lines, read_blocks
from nightloop.store.searches import Paper
from nightloop.study.asking import Unusable
from nightloop.study.events import Direction
from nightloop.study.paper.citations import unknown_citations

MOST_GAPS = 8
MAX_FILE_BYTES = 100_000
MAX_HYPOTHESIS_BYTES = 1_500

_LABELLED = re.compile(r"^[\s>#*`\d.)-]*([A-Za-z]+)[*`]*:[\s*`]*(.*?)[\s*`]*$")
_THRESHOLD = re.compile(r"(\d*\.?\d+(?:e-?\d+)?)\s*(%?)", re.IGNORECASE)


@dataclass(frozen=True)
class Novelty:
    is_new: bool
    reason: str


def read_gaps(reply: str) -> tuple[str, ...]:
    """The review is advisory, so a reply in another form is kept as a single remark."""
    gaps = [one_line(text, 500) for label, text in _labelled(reply) if label == "GAP" and text]
    if not gaps and "no gaps" not in reply.lower():
        gaps = [one_line(reply, 500)]
    return tuple(dict.fromkeys(gaps))[:MOST_GAPS]


def read_files(reply: str) -> dict[str, bytes]:
    """Only the few known names are taken, so no path can lead out of the draft's folder."""
    try:
        blocks = list(read_blocks(answer_lines(reply)))
    except BadProposal as error:
        raise Unusable(str(error)) from error
    files = {each.path: each.text.encode() for each in blocks if isinstance(each, Listing) and each.path}
    for name, data in files.items():
        if name not in TEMPLATE_FILES:
            raise Unusable(f"A draft holds only {', '.join(TEMPLATE_FILES)}, and not {one_line(name, 80)!r}.")
        if len(data) > MAX_FILE_BYTES:
            raise Unusable(f"{name} is longer than {MAX_FILE_BYTES:,} bytes.")
    if missing := [name for name in TEMPLATE_FILES if name not in files]:
        raise Unusable(f"The draft lacks {', '.join(missing)}. Give each file whole, after its FILE line.")
    return files


def read_directions(reply: str, least_threshold: float) -> list[Direction]:
    found: list[dict[str, str]] = []
    for label, text in _labelled(reply):
        if label == "DIRECTION":
            found.append({})
        if found:
            found[-1].setdefault(label, text)
    if not found or not all(each["DIRECTION"] and each.get("HYPOTHESIS") for each in found):
        raise Unusable("Each direction needs a DIRECTION line and a HYPOTHESIS line.")
    return [
        Direction(
            title=one_line(each["DIRECTION"], 120),
            hypothesis=one_line(each["HYPOTHESIS"], MAX_HYPOTHESIS_BYTES),
            threshold=max(_threshold(each.get("THRESHOLD", "0")), least_threshold),
            query=one_line(each.get("SEARCH", ""), 300),
        )
        for each in found
    ]


def read_novelty(reply: str, papers: Mapping[str, Paper]) -> Novelty:
    if invented := unknown_citations(reply, papers):
        raise Unusable(" ".join(invented))
    reason, _, last = reply.rpartition("\n")
    verdicts = [text.lower().rstrip(".") for label, text in _labelled(last) if label == "VERDICT"]
    if verdicts not in (["new"], ["tried"]):
        raise Unusable("The last line must be `VERDICT: new` or `VERDICT: tried`.")
    return Novelty(verdicts == ["new"], one_line(reason, 600))


def _threshold(text: str) -> float:
    found = _THRESHOLD.match(text)
    if not found or (value := float(found[1]) / (100 if found[2] else 1)) >= 1:
        raise Unusable(f"A THRESHOLD is a fraction below 1, such as 0.002, and not {one_line(text, 40)!r}.")
    return value


def _labelled(reply: str) -> list[tuple[str, str]]:
    lines = (_LABELLED.match(one_line(line, 4_000)) for line in reply.split("\n"))
    return [(line[1].upper(), line[2]) for line in lines if line]
