"""Quotes text that we do not trust, so that it has a limited size and cannot leave its quotation."""

import re

CUT = " [cut] "
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def clip(text: str, limit: int) -> str:
    """Cuts text to `limit` bytes of UTF-8. Both ends are kept, because a traceback's cause comes last."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return data.decode()
    half = (limit - len(CUT)) // 2
    return data[:half].decode(errors="ignore") + CUT + data[-half:].decode(errors="ignore")


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(_CONTROLS.sub(" ", text).split()), limit)


def fenced(text: str, label: str = "") -> str:
    """Puts all of the text in a fence that is longer than any run of backticks that it holds."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = text.removesuffix("\n")
    return f"{fence}{label}\n{body}\n{fence}"


def as_data(text: str, limit: int) -> str:
    """Puts at most `limit` bytes of the text in a fence that is marked as data."""
    return fenced(clip(_CONTROLS.sub("", text).replace("```", "'''"), limit), "data")
