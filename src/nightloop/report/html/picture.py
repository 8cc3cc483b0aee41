"""A solution, drawn by its problem's own `draw` hook."""

import base64
from dataclasses import dataclass
from functools import lru_cache

import orjson
from markupsafe import Markup

from nightloop.engine.cells.instances import Instances
from nightloop.errors import NightloopError
from nightloop.problem.solutions import display_value
from nightloop.report.text import number
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import RunFolder, Workspace


@dataclass(frozen=True)
class Picture:
    caption: str
    source: Markup | None = None
    """A data URI. Without one, the caption says why there is no picture."""


def picture_of(workspace: Workspace, folder: RunFolder, cell: CellRecord) -> Picture | None:
    """Return None if the problem has no `draw` hook."""
    return _picture_of(workspace, folder, cell.model_dump_json())  # A cell's counters cannot be hashed.


@lru_cache(maxsize=16)
def _picture_of(workspace: Workspace, folder: RunFolder, stored_cell: str) -> Picture | None:
    cell = CellRecord.model_validate_json(stored_cell)
    try:
        problem = workspace.problem(folder.problem)
        if not problem.hooks.has("draw"):
            return None
        instance = Instances(workspace.targets(problem)).of_cell(cell)
        if instance is None:
            return Picture(f"No picture: {cell.draw.label} is not installed, or has changed since.")
        image = problem.hooks.picture(instance.values, orjson.loads(folder.blobs.get(cell.solution or "")))
        value = cell.value and display_value(problem, instance.values, cell.value)
    except (NightloopError, ValueError, ImportError, OSError) as error:
        return Picture(f"No picture: {error}")
    source = Markup(f"data:image/png;base64,{base64.b64encode(image).decode()}")
    return Picture(f"{cell.draw.label}, with the value {number(value)}", source)
