"""Sending a module of `inside` to a worker, and reading its answer."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from nightloop.problem.solver import Solver
from nightloop.workers.pool import Outcome

M = TypeVar("M", bound=BaseModel)

_PACKAGE = {f"inside/{path.name}": path.read_bytes() for path in Path(__file__).parent.glob("inside/*.py")}


def script(module: str, order: Mapping[str, object]) -> Solver:
    """Make a cell's script, which runs this module's `solve` and can read the order."""
    own = {
        "script.py": f"from inside.{module} import solve\n".encode(),
        "order.json": orjson.dumps(order),
        "library/lab.py": _PACKAGE["inside/lab.py"],
    }
    return Solver(_PACKAGE | own)


def answer_in(outcome: Outcome, form: type[M]) -> M | None:
    """The author's code ran beside the script and may have forged this, so only its form is certain."""
    try:
        return form.model_validate_json(outcome.answers[-1].json) if outcome.answers else None
    except ValidationError:
        return None
