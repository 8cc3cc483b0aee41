"""Packings as text: rows of `x y r`, JSON, and Packomania's submissions, downloads and record table."""

import codecs
import json
import re
import reprlib
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from .geometry import MAX_CIRCLES, NUMBER, Circle, exact_number

MAX_FILE_BYTES = 4_000_000
MAX_LINE_LENGTH = 2_000
HALF = Decimal("0.5")
AUTHOR = "nightloop"

STATED_SUM = re.compile(rf"\W*(?:sum[ _]?(?:of[ _])?radii|sum|total)[\s=:,;\"]+({NUMBER.pattern})\W*", re.I)
NOT_FINITE = re.compile(r"[+-]?(nan|inf)", re.I)
SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE)!)")
CODE_FENCE = re.compile(r"^```\w*", re.MULTILINE)
COLUMN_NAMES = {
    "x": re.compile(r"(cent(er|re)_?|c)?x([-_]?coord\w*)?"),
    "y": re.compile(r"(cent(er|re)_?|c)?y([-_]?coord\w*)?"),
    "r": re.compile(r"r|radius|radii"),
}


@dataclass
class Listing:
    """What a file says, in the file's own frame."""

    circles: list[Circle] = field(default_factory=list)
    stated_sum: float | None = None
    header: list[str] | None = None
    width: int | None = None
    opens_with_radius: bool = False  # as a .pck file does

    def in_unit_square(self) -> list[Circle]:
        """Packomania centres the square on the origin; everyone else has a corner there."""
        values = [float(value) for circle in self.circles for value in (circle.x, circle.y)]
        around_origin = min(values) <= 0 and sum(values) / len(values) < 0.25
        centred = around_origin or (self.opens_with_radius and max(values) <= 0.5)
        return [circle.moved(HALF) for circle in self.circles] if centred else self.circles


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Only names and comments go beyond ASCII, so an unknown encoding loses nothing.
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").rstrip("\x1a")


def parse_packing(text: str) -> tuple[list[Circle], float | None]:
    """The circles in the unit square, with every digit kept, and the sum of radii that the text states."""
    text = CODE_FENCE.sub("", text)
    listing = _parse_json(text) if text.lstrip().startswith("[") else _parse_rows(text)
    if not listing.circles:
        raise ValueError("the file holds no circles: expected one line `x y r` for each")
    return listing.in_unit_square(), listing.stated_sum


def _parse_json(text: str) -> Listing:
    try:
        rows = json.loads(text, parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply to be a list of [x, y, r]") from None
    listing = Listing()
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != 3:
            raise ValueError(f"circle {number}: expected a list of three numbers, [x, y, r]")
        _add_circle(listing, row, f"circle {number}")
    return listing


def _parse_rows(text: str) -> Listing:
    listing = Listing()
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text.replace("\N{MINUS SIGN}", "-")), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters")
        if line:
            _parse_line(listing, line, f"line {number}")
    return listing


def _parse_line(listing: Listing, line: str, where: str) -> None:
    if stated := STATED_SUM.fullmatch(re.sub(r"(?<=\d),(?=\d)", ".", line)):
        listing.stated_sum = float(stated[1])
        return
    if error := SPREADSHEET_ERROR.search(line):  # it would pass for a comment
        raise ValueError(f"{where}: {error[0]} is not a number")
    content, _, comment = line.partition("#")
    cells = _split(content)
    numbers = sum(bool(NUMBER.fullmatch(cell) or NOT_FINITE.fullmatch(cell)) for cell in cells)
    if not listing.circles and (len(cells) == 1 or 2 * numbers <= len(cells)):
        # A title, the column names, or the largest radius and the author that open a .pck file.
        listing.header = _column_names(cells) or _column_names(_split(comment), alone=True) or listing.header
        listing.opens_with_radius |= len(cells) == numbers == 1 and float(cells[0]) <= 0.5
    elif cells:
        _add_circle(listing, _x_y_r(listing, cells, where), where)


def _split(line: str) -> list[str]:
    """The cells of a line. A comma is a decimal mark where something else separates the cells."""
    line = re.sub(r'"([+-]?\d+),(\d+)"', r"\1.\2", line).replace('"', "").replace("'", "")
    spaced = line.split()
    if ";" in line or (len(spaced) > 1 and all(re.fullmatch(r"[^,]+(,[^,]+)?", cell) for cell in spaced)):
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)
    return re.findall(r"[^\s,;|()]+", line)


def _column_names(cells: list[str], alone: bool = False) -> list[str] | None:
    """The header, if these cells name x, y and r once each, and with `alone` nothing else."""
    names = [
        next((name for name, pattern in COLUMN_NAMES.items() if pattern.fullmatch(cell.lower())), "")
        for cell in cells
    ]
    return names if sorted(name for name in names if name or alone) == ["r", "x", "y"] else None


def _x_y_r(listing: Listing, cells: list[str], where: str) -> list[str]:
    listing.width = listing.width or len(cells)
    if len(cells) != listing.width:
        raise ValueError(f"{where}: found {len(cells)} values, but the first circle has {listing.width}")
    names = listing.header or ["x", "y", "r"]
    if len(cells) == len(names) + 1 and cells[0].isdigit():
        cells = cells[1:]
    if len(cells) != len(names):
        raise ValueError(f"{where}: expected `x y r` or `index x y r`, found {reprlib.repr(' '.join(cells))}")
    return [cells[names.index(name)] for name in "xyr"]


def _add_circle(listing: Listing, cells: list[str], where: str) -> None:
    if len(listing.circles) == MAX_CIRCLES:
        raise ValueError(f"{where}: more than the limit of {MAX_CIRCLES:,} circles")
    listing.circles.append(Circle(*(exact_number(cell, where) for cell in cells)))


def format_packing(circles: list[Circle], suffix: str) -> str:
    """The text of a file with that ending. No digit is dropped."""
    match suffix.lower():
        case ".pck":
            ordered = sorted(circles, key=lambda circle: circle.r)
            lines = [str(ordered[-1].r), AUTHOR, *(_row(circle.moved(-HALF), " ") for circle in ordered)]
        case ".csv":
            lines = ["x,y,r", *(_row(circle, ",") for circle in circles)]
        case ".json":
            lines = ["[", ",\n".join(f" [{_row(circle, ', ')}]" for circle in circles), "]"]
        case _:
            lines = [_row(circle, " ") for circle in circles]
    return "\n".join(lines) + "\n"


def _row(circle: Circle, separator: str) -> str:
    return separator.join(map(str, circle))


def parse_record_table(text: str) -> dict[str, float]:
    """Packomania's `sumradii.txt`: lines `N sum`, among comments and headings."""
    records = {}
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        cells = line.split()
        if not cells or not re.fullmatch(r"[0-9]{1,9}", cells[0]):
            continue
        if len(cells) != 2:
            raise ValueError(f"line {number}: expected `N sum`, found {reprlib.repr(line)}")
        count, total = int(cells[0]), float(exact_number(cells[1], f"line {number}"))
        if not 0 < total < count**0.5:
            raise ValueError(f"line {number}: {total} cannot be the sum of radii of {count} circles")
        records[str(count)] = total
    if not records:
        raise ValueError("found no line `N sum` in the record table")
    return records
