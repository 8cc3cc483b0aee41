"""A mission: a hypothesis with its success criterion and budget, bound to a run before it starts."""

from pathlib import Path

import orjson
from pydantic import Field

from nightloop.config.declaring import flag_name
from nightloop.config.run import RunSettings
from nightloop.config.tables import Table, read_table, read_text, validate
from nightloop.errors import UsageError


class Mission(Table):
    hypothesis: str = Field(min_length=1, max_length=4000)
    success: str = ""
    """The criterion in words. `min_effect` is the part of it that the gate enforces."""
    min_effect: float | None = Field(None, ge=0)
    budget: float | None = Field(None, ge=0)

    def bind(self, settings: RunSettings) -> RunSettings:
        """Take the mission's limits where the run sets none, and refuse a run that loosens them."""
        limits = self.model_dump(include={"budget", "min_effect"}, exclude_none=True)
        for key, limit in limits.items():
            value = getattr(settings, key)
            looser = value > limit if key == "budget" else value < limit
            if key in settings.model_fields_set and looser:
                raise UsageError(f"{flag_name(key)} {value:g} contradicts the mission's {key} of {limit:g}.")
        return settings.overridden({key: limits[key] for key in limits.keys() - settings.model_fields_set})


def read_mission(path: Path) -> Mission:
    if path.suffix.lower() != ".json":
        return read_table(Mission, path)
    try:
        return validate(Mission, orjson.loads(read_text(path)), lambda key: f"{path}: {key}")
    except orjson.JSONDecodeError as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from error
