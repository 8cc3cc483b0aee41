"""Finds the earlier attempts and notes that bear on a query."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from nightloop.search.development import Development
from nightloop.search.diffs import diff
from nightloop.search.memory import Archived, Attempt

STEM_LETTERS = 5
"""Words match by their first letters, so that `annealer` finds `annealing`."""
DETAIL_WEIGHT = 0.3
"""What a word counts for if it is only in a diff or a log."""


def all_attempts(known: Development) -> list[Archived]:
    """Returns each attempt that is known of, tonight's included, with the newest first."""
    past = known.past
    bare = (*past.dead_ends, *past.near_misses, *past.recent)
    kept = {entry.attempt.label: entry for entry in past.archive}
    entries = {each.label: _with_details(each, known) for each in bare if each.label not in kept} | kept
    entries |= {each.label: _with_details(each, known) for each in (*known.tonight, *known.unmeasured)}
    return list(entries.values())[::-1]


def labelled(entries: Sequence[Archived], query: str) -> Archived | None:
    """A label is `<run>/<candidate>`. A candidate's name alone means the newest that has that name."""
    wanted = query.strip()
    return next((each for each in entries if f"/{each.attempt.label}".endswith(f"/{wanted}")), None)


def relevant_attempts(entries: Sequence[Archived], query: str) -> list[Archived]:
    texts = [(_summary(entry.attempt), f"{entry.diff}\n{entry.output}") for entry in entries]
    return [entries[place] for place in _by_relevance(texts, query)]


def relevant_notes(notes: Sequence[str], query: str) -> list[str]:
    return [notes[place] for place in _by_relevance([(note, "") for note in notes], query)]


def _with_details(attempt: Attempt, known: Development) -> Archived:
    """Adds the diff and the output, if the solvers are still at hand and may be shown."""
    parent = known.solvers.get(attempt.parents[0] if attempt.parents else attempt.champion)
    own = known.solvers.get(attempt.solver)
    if own is None:
        return Archived(attempt=attempt)
    changes = diff(parent.solver, own.solver) if parent and parent.may_show and own.may_show else ""
    return Archived(attempt=attempt, diff=changes, output=own.output)


def _summary(attempt: Attempt) -> str:
    return " ".join([attempt.label, attempt.kind, attempt.idea, attempt.outcome, attempt.lesson])


def _by_relevance(texts: Sequence[tuple[str, str]], query: str) -> list[int]:
    """Returns the places of the texts that share a word with the query, best first. Rare words count most.

    Each text is a summary and its details. A query without words matches everything.
    """
    wanted = _stems(query)
    if not wanted:
        return list(range(len(texts)))
    matches = [
        dict.fromkeys(wanted & _stems(details), DETAIL_WEIGHT) | dict.fromkeys(wanted & _stems(summary), 1.0)
        for summary, details in texts
    ]
    counts = Counter(stem for match in matches for stem in match)
    scores = [
        math.fsum(weight * math.log(1 + len(texts) / counts[stem]) for stem, weight in match.items())
        for match in matches
    ]
    return sorted((place for place, score in enumerate(scores) if score), key=lambda place: -scores[place])


def _stems(text: str) -> set[str]:
    return {word[:STEM_LETTERS] for word in re.findall(r"[^\W_]+", text.lower())}
