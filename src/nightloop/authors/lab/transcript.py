"""Shortening a long conversation so that it fits the model's context."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nightloop.models.transports.contract import Turn
from nightloop.search.quoting import clip

STEP = 4
"""Old turns are shortened so many at a time. Each change to them makes the provider's cache useless."""
SHORT_BYTES = 400


def fitted(turns: Sequence[Turn], room: int, recap: Callable[[int], str]) -> tuple[Turn, ...]:
    """Shorten as few of the oldest turns as will make all of them fit in `room` bytes.

    Their edits are lost with them, so `recap(n)` must say what the draft was like after n turns.
    """
    fitting = tuple(turns)
    for count in [*range(STEP, len(turns), STEP), *range(max(len(turns) - 1, 1), len(turns) + 1)]:
        if sum(turn.size for turn in fitting) <= room:
            return fitting
        *old, last = map(_short, turns[:count])
        remark = f"{recap(count)}\n\n{turns[count - 1].remark}"
        fitting = (*old, replace(last, remark=remark), *turns[count:])
    while len(fitting) > 1 and sum(turn.size for turn in fitting) > room:
        fitting = fitting[1:]
    return fitting


def _short(turn: Turn) -> Turn:
    calls = tuple(
        call if len(call.arguments) <= SHORT_BYTES else call.model_copy(update={"arguments": "{}"})
        for call in turn.calls
    )
    results = tuple(clip(result, SHORT_BYTES) for result in turn.results)
    return Turn(clip(turn.text, SHORT_BYTES), calls, results, remark="(This turn is shortened.)")
