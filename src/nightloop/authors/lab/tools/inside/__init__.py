"""What `shell` and `profile` run inside the sandbox. These modules import each other, and nothing of ours."""

import json
from pathlib import Path
from typing import Any

SCRIPT = Path(__file__).parents[1]
"""In the sandbox, this folder holds the package and all that was sent with it."""


def read_order() -> Any:
    """Read what the host wants done."""
    return json.loads((SCRIPT / "order.json").read_bytes())
