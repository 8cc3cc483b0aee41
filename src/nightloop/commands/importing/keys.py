"""Blanking a YAML file's API keys, since the task's files go into every cell and into the evidence."""

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

_ON_ONE_LINE = re.compile(r"""(api_key["']?[ \t]*:[ \t]*)(?!["']?\$\{|null\b|""|''|&)[^\s,}#]+""")


def without_keys(text: str) -> str:
    """Everything else stays as it is written. So does a reference to a variable, as in `${KEY}`."""
    if "api_key" not in text:
        return text
    for key in reversed(list(_keys(text))):
        start = key.start_mark.index
        end = len(text[: key.end_mark.index].rstrip())  # A block of text includes its last line end.
        text = f'{text[:start]}""{text[end:]}'
    return _ON_ONE_LINE.sub(r'\1""', text)  # A key may also be in a comment, or after a mistake.


def _keys(text: str) -> Iterator[yaml.Token]:
    before: list[yaml.Token] = []
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text):
            match [*before, token]:
                case [yaml.ScalarToken(value=name), yaml.ValueToken(), yaml.ScalarToken(value=value)]:
                    if name.endswith("api_key") and not re.match(r"$|null$|\$\{", value):
                        yield token
            if not isinstance(token, yaml.AnchorToken | yaml.TagToken):
                before = [*before[-1:], token]
