"""The directions checkpoint: a file in which the user keeps, drops or adds directions."""

import json
from collections.abc import Sequence

from pydantic import Field

from nightloop.config.settings import MOST_HYPOTHESES
from nightloop.config.tables import Table, read_table
from nightloop.errors import UsageError
from nightloop.files import write_atomically
from nightloop.search.quoting import one_line
from nightloop.study.context import Halt, Study
from nightloop.study.events import Direction, Offered, novelty_keys
from nightloop.study.replies import MAX_HYPOTHESIS_BYTES

_INSTRUCTIONS = """\
# Each [[direction]] becomes a hypothesis with runs of its own, in this order. They share the study's alpha
# and budget. Delete one (or set keep = false) to drop it, reword it, or add your own in the same form.
# `threshold` is the least mean gain that counts: 0.01 is 1%. Then repeat the `loop study` command.
"""


class _Entry(Table):
    title: str = Field(min_length=1, max_length=120)
    hypothesis: str = Field(min_length=1, max_length=MAX_HYPOTHESIS_BYTES)
    threshold: float | None = Field(None, ge=0)
    keep: bool = True


class _File(Table):
    direction: tuple[_Entry, ...] = ()


def users_choice(study: Study, kept: Sequence[Direction]) -> list[Direction]:
    """Pauses the study until the user has been offered the file and it holds at least one direction."""
    path = study.folder.directions
    if not (study.state.offered and path.exists()):
        write_atomically(path, _text(study).encode())
        study.record(Offered())
    elif entries := [entry for entry in read_table(_File, path).direction if entry.keep]:
        if len(entries) > MOST_HYPOTHESES:
            raise UsageError(f"{path} holds {len(entries)} directions, and the limit is {MOST_HYPOTHESES}.")
        return [_direction(study, entry) for entry in entries]
    else:
        kept = []
    detail = (
        f"Keep, drop or add directions in {path}." if kept else f"No direction is left. Add one to {path}."
    )
    raise Halt("paused", detail, checkpoint="directions")


def _direction(study: Study, entry: _Entry) -> Direction:
    least = study.settings.min_effect
    if entry.threshold is not None and entry.threshold < least:
        raise UsageError(
            f"{study.folder.directions}: the threshold {entry.threshold:g} of {entry.title!r} is below "
            f"the study's --min-effect of {least:g}."
        )
    return Direction(
        title=study.guard.storable(entry.title),
        hypothesis=study.guard.storable(entry.hypothesis),
        threshold=entry.threshold or least,
    )


def _text(study: Study) -> str:
    blocks = [_INSTRUCTIONS]
    for index, weighed in enumerate(study.state.weighed):
        direction = weighed.direction
        judged = "new" if weighed.kept else "already tried"
        if weighed.reframed:
            judged += ", once reframed"
        searched = study.state.searches.get(novelty_keys(index)[weighed.reframed])
        search = searched.search if searched else "No literature was searched."
        blocks.append(
            f"# Judged {judged}: {one_line(weighed.reason, 600)}\n"
            f"# {one_line(str(search), 1000)}\n"
            "[[direction]]\n"
            f"title = {json.dumps(direction.title, ensure_ascii=False)}\n"
            f"hypothesis = {json.dumps(direction.hypothesis, ensure_ascii=False)}\n"
            f"threshold = {direction.threshold!r}\n"
            f"keep = {json.dumps(weighed.kept)}\n"
        )
    return "\n".join(blocks)
