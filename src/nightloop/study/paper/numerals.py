"""Finds the numbers in a model's text, whether in digits or in English words."""

import re
import unicodedata

from nightloop.literature.ranking import COMMON_WORDS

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
_QUOTATION = re.compile(r"""["][^"]+"|\u201c[^\u201d]+\u201d|\u2018[^\u2019]+\u2019|(?<!\w)'[^']+'(?!\w)""")
_MOVE = re.compile(r"(?:\d|two|three)-opt|double-bridge", re.IGNORECASE)


def stray_numbers(text: str, known: str, statement: str = "") -> list[str]:
    """Lists the numbers in the text. A name such as `h1` or `X-n101` does not count if `known` has it too.

    Nor does a number in a phrase of the user's statement, if the phrase is between quotation marks.
    """
    names, text = _names(known), _as_read(text)
    quoted = _between_marks(text, _words(statement), least_words=3)
    tokens = (token[0] for token in _TOKEN.finditer(text) if token.start() not in quoted)
    return list(dict.fromkeys(token for token in tokens if _is_number(token, names)))


def masked(text: str, known: str = "", statement: str = "") -> str:
    """Hides the numbers in what a model wrote before anything was measured, so that it can be quoted.

    Where the model repeats words of the user's statement, the numbers among them stay.
    """
    names, text, said = _names(known), _as_read(text), _words(statement)
    quoted = _between_marks(text, said, least_words=1) | _in_shared_phrases(text, said)
    return _TOKEN.sub(
        lambda token: MASK if _is_number(token[0], names) and token.start() not in quoted else token[0], text
    )


def _words(text: str) -> str:
    """The words with a space on both sides of each, so that `in` finds only whole ones."""
    return f" {' '.join(_TOKEN.findall(_as_read(text).lower()))} "


def _between_marks(text: str, said: str, least_words: int) -> set[int]:
    """The places in the text that are between quotation marks, where the statement has the same words."""
    quotations = ((found.span(), _words(found[0])) for found in _QUOTATION.finditer(text))
    exact = (span for span, words in quotations if len(words.split()) >= least_words and words in said)
    return {place for span in exact for place in range(*span)}


def _in_shared_phrases(text: str, said: str) -> set[int]:
    """The starts of words that stand together in the statement too. A pair counts if neither is common."""
    tokens, places = list(_TOKEN.finditer(text)), set()
    for length in (2, 3):
        for start in range(len(tokens) - length + 1):
            phrase = tokens[start : start + length]
            words = [token[0].lower() for token in phrase]
            if f" {' '.join(words)} " in said and (length == 3 or COMMON_WORDS.isdisjoint(words)):
                places |= {token.start() for token in phrase}
    return places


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
