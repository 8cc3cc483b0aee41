"""The lines of JSON in which both clients are spoken to."""

import json
from typing import Any


def json_line(value: object) -> str:
    return json.dumps(value) + "\n"


def json_object(text: str) -> dict[str, Any]:
    """Returns the JSON object in the text, or an empty one if it holds anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
