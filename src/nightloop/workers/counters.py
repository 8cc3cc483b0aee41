"""Counters: the numbers that a solver prints about its own work. They are shown, and decide nothing."""

import json
import re

MAX_COUNTERS = 32
MAX_LINE_CHARACTERS = 4000
LARGEST = 1e100

# Names reach terminals, pages and prompts, so they can hold no markup and no control characters.
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_ ./%-]{0,39}")


def counters_in(printed: str) -> dict[str, float]:
    """Read every line that is a JSON object. A later value replaces an earlier one of the same name."""
    counters: dict[str, float] = {}
    for line in printed.splitlines():
        for name, value in _numbers_in(line.strip()).items():
            if name in counters or len(counters) < MAX_COUNTERS:
                counters[name] = value
    return counters


def _numbers_in(line: str) -> dict[str, float]:
    """An entry that is not a finite number with a plain name is left out, and the others are kept."""
    if not line.startswith("{") or len(line) > MAX_LINE_CHARACTERS:
        return {}
    try:
        entries = json.loads(line, parse_int=float)  # orjson would refuse the whole line for one NaN
    except (ValueError, RecursionError):
        return {}
    return {
        name: value
        for name, value in entries.items()
        if isinstance(value, float) and abs(value) < LARGEST and _NAME.fullmatch(name)
    }
