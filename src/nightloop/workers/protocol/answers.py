"""Keeping a few of a cell's answers, and refusing those that would harm whoever reads them."""

import re

import numpy as np
import orjson

from nightloop.workers.pool import Answer

MAX_KEPT = 12
MAX_DEPTH = 64

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_BRACKETS_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


class AnswerSample:
    """The first answer, the last, and others spread evenly over the time between them."""

    def __init__(self) -> None:
        self.kept: list[Answer] = []
        self.count = 0

    def add(self, answer: Answer) -> None:
        kept = self.kept
        self.count += 1
        if len(kept) == MAX_KEPT and kept[-1].seconds == answer.seconds:
            kept.pop()
        kept.append(answer)
        if len(kept) > MAX_KEPT:
            del kept[min(range(1, MAX_KEPT), key=lambda i: kept[i + 1].seconds - kept[i - 1].seconds)]


def defect(answer: Answer) -> str | None:
    """Say what is wrong if the answer is not JSON with finite numbers and modest nesting.

    The host checks this too, because a solver can bypass the harness and write to its channel.
    """
    try:
        orjson.loads(answer.json)
    except orjson.JSONDecodeError as error:
        return f"the answer is not valid JSON: {error}"
    steps = _STRING.sub(b"", answer.json).translate(_BRACKETS_AS_STEPS, _NOT_BRACKETS)
    depth = np.frombuffer(steps, np.int8).cumsum(dtype=np.int16).max(initial=0)
    return f"the answer is nested {depth} deep; the limit is {MAX_DEPTH}" if depth > MAX_DEPTH else None
