"""Reading a problem's CSV files, also as a spreadsheet saves them."""

import csv
import io
from pathlib import Path
from typing import TypeVar

from nightloop.config.tables import Table, read_text, validate
from nightloop.errors import UsageError

Row = TypeVar("Row", bound=Table)


def read_rows(model: type[Row], path: Path) -> list[Row]:
    """Read each row as a `model`.

    A missing file has no rows. Columns that the model lacks are ignored, so the user can keep notes in them.
    """
    if not path.exists():
        return []
    text = read_text(path)
    header = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=header.count), skipinitialspace=True)
    rows: list[Row] = []
    columns: list[str] = []
    try:
        for cells in ([cell.strip() for cell in line] for line in reader):
            if not columns and any(cells):
                columns = [cell.lower() for cell in cells]
            elif any(cells):
                if any(cells[len(columns) :]):
                    raise csv.Error(f"{len(cells)} cells under {len(columns)} column names")
                pairs = zip(columns, cells, strict=False)
                known = {column: cell for column, cell in pairs if cell and column in model.model_fields}
                rows.append(validate(model, known, lambda key: f"{path}, line {reader.line_num}: {key}"))
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num}: {error}.") from error
    return rows
