"""Small pieces of wording that every view shares."""

import math
import re
import unicodedata


def plain(text: str) -> str:
    """Text from a model or a solver, without the control characters that could steer a terminal."""
    return "".join(
        character if character in "\n\t" or unicodedata.category(character) not in ("Cc", "Cf", "Cs") else "?"
        for character in text.replace("\r\n", "\n")
    )


def one_line(text: str, width: int = 120) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def markdown_text(text: str, width: int = 4000) -> str:
    """Returns one line that Markdown cannot read as a link, a tag, a table cell, emphasis or mathematics."""
    return re.sub(r"[\\`*_$~\[\]<>|&#]", r"\\\g<0>", one_line(text, width))


def percent(gain: float | None) -> str:
    if gain is None:
        return "-"
    return f"{gain:+.2%}" if gain == 0 or abs(gain) >= 0.001 else f"{gain:+.4%}"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.10g}"


def money(usd: float) -> str:
    return f"${usd:.2f}" if usd == 0 or usd >= 0.1 else f"${usd:.3g}"


def duration(seconds: float) -> str:
    if not math.isfinite(seconds):
        return "no limit"
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes} min {rest:02d} s" if minutes else f"{rest} s"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def short(digest: str | None) -> str:
    return digest[:12] if digest else "-"
