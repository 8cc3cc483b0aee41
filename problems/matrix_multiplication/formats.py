"""Schemes as text: JSON with the arrays u, v and w, and `.exp` files with one product a line."""

import codecs
import itertools
import json
import re
import reprlib
from pathlib import Path
from typing import Any

from .tensor import MAX_DIMENSION, MAX_PRODUCTS, Instance, Scheme, shapes, size_name

MAX_FILE_BYTES = 8_000_000
MAX_LINE_LENGTH = 10_000

CODE_FENCE = re.compile(r"^```\w*", re.MULTILINE)
ENTRY = r"([abc])([0-9])([0-9])"
TERM = re.compile(rf"([+-]?)(?:([0-9]{{1,9}})\*?)?{ENTRY}")
FACTOR = re.compile(rf"([+-]?)(?:([0-9]{{1,9}})\*?)?(\([^()]+\)|{ENTRY})(?:\*(?=.)|(?=\()|$)")
WRAPPED_FACTOR = re.compile(r"\(([+-]?(?:[0-9]+\*?)?\([^()]+\))\)(?=\*|$)")  # such as (-(c11-c21))

Rows = list[list[int]]


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Only notes and comments go beyond ASCII, so an unknown encoding loses nothing.
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").rstrip("\x1a")


def parse_scheme(text: str, instance: Instance) -> tuple[dict[str, Rows], float | None]:
    """The scheme, not yet checked, and the rank that the text states."""
    text = re.sub(r"\r\n?", "\n", text).replace("\N{MINUS SIGN}", "-")
    text = CODE_FENCE.sub("", text)
    if text.lstrip().startswith(("{", "[")) or '"u":' in text:
        return _parse_json(text, instance)
    return _parse_products(text, instance), None


def _load_object(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text, parse_int=_short_integer)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError(f"expected a JSON object, found a {type(document).__name__}")
    return document


def _short_integer(digits: str) -> int:
    if len(digits) > 100:
        raise ValueError(f"a number has {len(digits):,} digits; the limit is 100")
    return int(digits)


def _parse_json(text: str, instance: Instance) -> tuple[dict[str, Rows], float | None]:
    document = {key.lower(): value for key, value in _load_object(text).items()}
    if missing := [name for name in "uvw" if name not in document]:
        raise ValueError(f"the JSON object has no {' or '.join(missing)}; a scheme needs u, v and w")
    wanted = [instance["n"], instance["m"], instance["p"]]
    if isinstance(document.get("n"), list):  # Perminov's layout, in which m is the rank
        size, stated = document["n"], document.get("m")
    else:
        size = [document.get(name, length) for name, length in zip("nmp", wanted, strict=True)]
        stated = document.get("rank")
    if size != wanted:
        raise ValueError(f"the file is for the size {reprlib.repr(size)}, not {size_name(instance)}")
    if stated is not None and (type(stated) not in (int, float) or not 0 <= stated <= MAX_PRODUCTS):
        raise ValueError(f"the stated rank {reprlib.repr(stated)} is not a number up to {MAX_PRODUCTS}")
    return {name: document[name] for name in "uvw"}, None if stated is None else float(stated)


def _parse_products(text: str, instance: Instance) -> dict[str, Rows]:
    products = []
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters")
        if product := "".join(line.partition("#")[0].lower().split()):
            try:
                products.append(_parse_product(product, instance))
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
        if len(products) > MAX_PRODUCTS:
            raise ValueError(f"line {number}: more than the limit of {MAX_PRODUCTS} products")
    if not products:
        raise ValueError("the file holds no products")
    return {
        name: [product[letter] for product in products] for name, letter in zip("uvw", "abc", strict=True)
    }


def _parse_product(text: str, instance: Instance) -> dict[str, list[int]]:
    """The coefficients of a line such as `-(a11+2*a22)*b12*(c21-c22)`, by letter."""
    if "/" in text or "." in text:
        raise ValueError("fractions are not supported; coefficients must be integers")
    text = WRAPPED_FACTOR.sub(r"\1", text.replace(")(", ")*("))
    factors = _tile(FACTOR, text, "a product such as (a11+a22)*(b11+b22)*(c11+c22)")
    forms = [_parse_form(factor[3].strip("()"), _coefficient(factor), instance) for factor in factors]
    if sorted(letter for letter, _ in forms) != ["a", "b", "c"]:
        raise ValueError("a product needs three factors: one in a, one in b and one in c")
    return dict(forms)


def _parse_form(text: str, scale: int, instance: Instance) -> tuple[str, list[int]]:
    terms = _tile(TERM, text, "a sum such as a11-2*a22")
    letter = terms[0][3]
    rows, columns = shapes(instance)["abc".index(letter)]
    coefficients = [0] * (rows * columns)
    for term in terms:
        row, column = int(term[4]), int(term[5])
        if term[3] != letter or (term.start() and not term[1]):
            raise ValueError(f"{reprlib.repr(text)} is not a sum of entries of one matrix")
        if not (1 <= row <= rows and 1 <= column <= columns):
            raise ValueError(f"{letter}{row}{column} is outside {letter}11 to {letter}{rows}{columns}")
        coefficients[(row - 1) * columns + column - 1] += scale * _coefficient(term)
    return letter, coefficients


def _tile(pattern: re.Pattern[str], text: str, expected: str) -> list[re.Match[str]]:
    """Matches that cover the text from end to end."""
    matches: list[re.Match[str]] = []
    while (start := matches[-1].end() if matches else 0) < len(text):
        if not (match := pattern.match(text, start)):
            raise ValueError(f"expected {expected}, found {reprlib.repr(text[start:])}")
        matches.append(match)
    return matches


def _coefficient(match: re.Match[str]) -> int:
    return int(match[1] + (match[2] or "1"))


def format_json(instance: Instance, scheme: Scheme) -> str:
    ring = "Z2" if instance["modulus"] else "Z"
    head = {"n": instance["n"], "m": instance["m"], "p": instance["p"], "rank": len(scheme.u), "ring": ring}
    entries = [f' "{key}": {json.dumps(value)}' for key, value in head.items()]
    for name, rows in zip("uvw", scheme, strict=True):
        entries.append(f' "{name}": [\n' + ",\n".join(f"  {row}" for row in rows.tolist()) + "\n ]")
    return "{\n" + ",\n".join(entries) + "\n}\n"


def format_products(instance: Instance, scheme: Scheme) -> str:
    forms = [
        [_format_form(letter, row, columns) for row in rows.tolist()]
        for letter, rows, (_, columns) in zip("abc", scheme, shapes(instance), strict=True)
    ]
    return "".join("*".join(product) + "\n" for product in zip(*forms, strict=True))


def _format_form(letter: str, coefficients: list[int], columns: int) -> str:
    text = ""
    for index, value in enumerate(coefficients):
        if value:
            row, column = divmod(index, columns)
            text += {1: "+", -1: "-"}.get(value, f"{value:+}*") + f"{letter}{row + 1}{column + 1}"
    return f"({text.removeprefix('+') or f'0*{letter}11'})"


def parse_record_table(text: str) -> dict[str, float]:
    """Perminov's `status.json`: for each size, the best rank in each ring. ZT is the integers -1, 0 and 1."""
    records = {}
    for name, entry in _load_object(text.removeprefix("\ufeff")).items():
        if not re.fullmatch("x".join([f"[1-{MAX_DIMENSION}]"] * 3), name):
            continue
        ranks = entry.get("ranks") if isinstance(entry, dict) else None
        if not isinstance(ranks, dict) or not all(type(rank) is int and rank > 0 for rank in ranks.values()):
            raise ValueError(f"{name}: expected positive integer ranks by ring, found {reprlib.repr(ranks)}")
        integer = [ranks[ring] for ring in ("ZT", "Z") if ring in ranks]
        for size in map("x".join, itertools.permutations(name.split("x"))):
            if integer:
                records[size] = float(min(integer))
            if "Z2" in ranks:  # without it, the integer rank would pass for a record that may be lower
                records[f"{size}-mod2"] = float(min([ranks["Z2"], *integer]))
    if not records:
        raise ValueError("found no ranks in the record table")
    return records
