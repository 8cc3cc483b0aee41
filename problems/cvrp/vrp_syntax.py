"""Splitting a .vrp file into its keys and sections, refusing those that would change the problem."""

import difflib
import re
from dataclasses import dataclass, field

from .text import Line, quote

KEYS = {
    "TYPE",
    "DIMENSION",
    "CAPACITY",
    "DISTANCE",
    "SERVICE_TIME",
    "EDGE_WEIGHT_TYPE",
    "EDGE_WEIGHT_FORMAT",
    "NODE_COORD_TYPE",
    "VEHICLES",
}
SECTIONS = {
    "NODE_COORD_SECTION",
    "DISPLAY_DATA_SECTION",
    "EDGE_WEIGHT_SECTION",
    "DEMAND_SECTION",
    "DEPOT_SECTION",
}
# Keys that only inform. Any other unknown key might be a constraint, so it is refused.
REMARKS = {
    "NAME",
    "COMMENT",
    "COMMENTS",
    "DESCRIPTION",
    "AUTHOR",
    "SOURCE",
    "DATE",
    "BEST_KNOWN",
    "BKS",
    "OPTIMAL_VALUE",
    "DISPLAY_DATA_TYPE",
}
SYNONYMS = {"NUM_VEHICLES": "VEHICLES", "VEHICLES_MAX_DISTANCE": "DISTANCE", "MAX_DISTANCE": "DISTANCE"}
# By a part of the keyword or of the TYPE.
UNSUPPORTED = {
    "TIME_WINDOW|VRPTW|TSPTW": "time windows",
    "RELEASE_TIME": "release times",
    "MDVRP|VEHICLES_DEPOT|DEPOTS": "several depots",
    "PICKUP|DELIVERY|PDP|VRPSPD": "pickups and deliveries",
    "BACKHAUL|LINEHAUL|VRPB": "backhauls",
    "PRIZE|PCVRP": "optional customers",
    "CAPACITY_SECTION|HFVRP|VEHICLES_.*COST|ALLOWED_CLIENTS": "vehicles of different kinds",
    "SERVICE_TIME_SECTION": "service times that differ by customer",
    "FIXED_EDGES": "fixed edges",
    "EDGE_DATA": "incomplete graphs",
    "RELOAD|MTVRP": "several trips per vehicle",
    "OVRP": "open routes",
    "SDVRP": "split deliveries",
    "STATION|ENERGY|EVRP": "charging stops",
    "DURATION": "limits on duration other than DISTANCE",
}

_KEYWORD = re.compile(r"([A-Za-z][A-Za-z0-9_]*)\s*[:=]?\s*(.*)", re.DOTALL)
_SPELLED_NUMBERS = {"NAN", "INF", "INFINITY"}


@dataclass
class Document:
    name: str = ""
    keys: dict[str, Line] = field(default_factory=dict)  # a line's text is the key's value
    headings: dict[str, Line] = field(default_factory=dict)
    rows: dict[str, list[Line]] = field(default_factory=dict)

    def key(self, name: str) -> Line:
        if name not in self.keys:
            raise ValueError(f"the file has no {name} line")
        return self.keys[name]

    def section(self, name: str) -> list[Line]:
        if name not in self.rows:
            raise ValueError(f"the file has no {name}")
        return self.rows[name]

    def choice(self, name: str, default: str) -> str:
        """A key's value in capitals, without any remark after it."""
        return self.keys[name].words()[0].strip("\"'").upper() if name in self.keys else default


def parse(lines: list[Line]) -> Document:
    document = Document()
    rows: list[Line] | None = None
    for index, line in enumerate(lines):
        match = _KEYWORD.fullmatch(line.text)
        if match is None or match[1].upper() in _SPELLED_NUMBERS:
            if rows is None:
                raise line.error(f"{quote(line.text)} is neither a 'KEY : value' line nor in a section")
            rows.append(_without_remark(line))
        elif match[1].upper() != "EOF":
            rows = _add(document, match[1].upper(), _without_remark(Line(line.number, match[2])))
        elif index + 1 < len(lines):
            raise lines[index + 1].error(f"{quote(lines[index + 1].text)} comes after EOF")
    return document


def refuse_unsupported(line: Line, word: str) -> None:
    for pattern, constraint in UNSUPPORTED.items():
        if re.search(pattern, word[:100]):
            raise line.error(f"{constraint} are not supported ({word[:100]})")


def _without_remark(line: Line) -> Line:
    return Line(line.number, line.text.partition("#")[0].strip())


def _add(document: Document, name: str, value: Line) -> list[Line] | None:
    """Take in a keyword's line. Returns the list for the rows that follow, if it opens a section."""
    name = SYNONYMS.get(name, name)
    if name in SECTIONS:
        if name in document.headings:
            raise value.error(f"{name} appears again, after line {document.headings[name].number}")
        document.headings[name] = value
        document.rows[name] = [value] if value.text else []
        return document.rows[name]
    if name in KEYS:
        if not value.text:
            raise value.error(f"{name} has no value")
        first = document.keys.setdefault(name, value)
        if first.text != value.text:
            raise value.error(
                f"{name} is {quote(value.text)}, but {quote(first.text)} on line {first.number}"
            )
    elif name == "NAME":
        document.name = value.text
    elif name not in REMARKS:
        refuse_unsupported(value, name)
        nearest = difflib.get_close_matches(name[:100], KEYS | SECTIONS | REMARKS, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else "start the line with # if it is only a remark"
        raise value.error(f"unknown keyword {quote(name)}; {hint}")
    return None
