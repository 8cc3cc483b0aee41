"""Keeps other people's text from being read as part of the paper's own markup."""

import re

from nightloop.report.text import markdown_text


def escaped(text: str) -> str:
    """Returns the text as one line that cannot be read as markup or as a placeholder."""
    return re.sub(r"[{}]", r"\\\g<0>", markdown_text(text))
