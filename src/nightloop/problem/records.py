"""The best known value of each target, and keeping that table fresh."""

import csv
import datetime
import io
import urllib.request
from http.client import HTTPException
from pathlib import Path

from nightloop.config.tables import MAX_TEXT_BYTES, Table
from nightloop.errors import MachineError, UsageError
from nightloop.files import write_atomically
from nightloop.problem.folder import Problem
from nightloop.problem.sheets import read_rows

RECORDS = "records.csv"


class Record(Table):
    target: str
    value: float
    proven: bool = False
    date: str = ""
    source: str = ""


def read_records(problem: Problem, data: Path) -> dict[str, Record]:
    """The problem's own table, overlaid with the rows last refreshed into `data`."""
    rows = [*read_rows(Record, problem.folder / RECORDS), *read_rows(Record, data / RECORDS)]
    return {row.target: row for row in rows}


def refresh_records(problem: Problem, data: Path) -> dict[str, Record]:
    """Fetch, store and return the source's current rows. On any failure the old table stays."""
    url = problem.manifest.records_url
    if url is None or not problem.hooks.has("parse_records"):
        raise UsageError(f"The problem {problem.name} names no source for its records.")
    try:
        with urllib.request.urlopen(url, timeout=20) as response:
            text = response.read(MAX_TEXT_BYTES).decode("utf-8-sig")
        values = problem.hooks.call("parse_records", text)
        if not values:
            raise ValueError("it lists no records")
        old = read_records(problem, data)
        fresh = {name: _dated(name, value, old.get(name), url) for name, value in values.items()}
    except (OSError, HTTPException, ValueError) as error:
        raise MachineError(f"The records could not be read from {url}: {error}.") from error
    write_atomically(data / RECORDS, _as_csv(fresh))
    return fresh


def _dated(target: str, value: float, old: Record | None, url: str) -> Record:
    proven = old is not None and old.proven and old.value == value
    return Record(target=target, value=value, proven=proven, date=str(datetime.date.today()), source=url)


def _as_csv(records: dict[str, Record]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(Record.model_fields), lineterminator="\n")
    writer.writeheader()
    writer.writerows(record.model_dump() for record in records.values())
    return text.getvalue().encode()
