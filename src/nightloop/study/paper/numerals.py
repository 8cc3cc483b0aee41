"""Finds the numbers in a model's text, whether in digits or in English words."""

import re
import unicodedata

MASK = "(n)"

_CARDINAL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ie)|hundred|thousand|(?:m|b|tr)illion|dozen"
)
_NUMBER_WORD = re.compile(
    rf"(?:{_CARDINAL})+(?:s|ths?|fold)?|(?:third|fifth|eighth|ninth|twelfth|quarter)s?|half|halv(?:e[sd]?|ing)"
    r"|twice|thrice|(?:doubl|tripl|trebl|quadrupl|quintupl)(?:e[sd]?|ing)|(?:per)?cent|magnitude",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\w+(?:[-.,]\w+)*%?")
_MOVE = re.compile(r"(?:\d|two|three)-opt|double-bridge", re.IGNORECASE)


def stray_numbers(text: str, known: str) -> list[str]:
    """Lists the numbers in the text. A name such as `h1` or `X-n101` does not count if `known` has it too."""
    names = _names(known)
    return list(dict.fromkeys(token for token in _TOKEN.findall(_as_read(text)) if _is_number(token, names)))


def masked(text: str, known: str = "") -> str:
    """Hides the numbers in what a model wrote before anything was measured, so that it can be quoted."""
    names = _names(known)
    return _TOKEN.sub(lambda token: MASK if _is_number(token[0], names) else token[0], _as_read(text))


def _as_read(text: str) -> str:
    """Removes the emphasis and invisible characters that could split a word."""
    # Normalising would spell a Roman numeral in letters.
    normal = (each if each.isnumeric() else unicodedata.normalize("NFKC", each) for each in text)
    visible = (each for each in "".join(normal) if unicodedata.category(each) != "Cf")
    return re.sub(r"[*`~\\]", "", "".join(visible))


def _names(known: str) -> set[str]:
    return {token.lower() for token in _TOKEN.findall(known) if token[0].isalpha() and token[-1] != "%"}


def _is_number(token: str, names: set[str]) -> bool:
    if _MOVE.fullmatch(token):
        return False
    if any(character.isnumeric() for character in token):
        return token.lower() not in names
    words = re.split(r"[-.,_%]", token)
    return token.lower() != "ones" and any(map(_NUMBER_WORD.fullmatch, words))
