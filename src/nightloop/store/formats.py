"""The format version that every stored file carries."""

from pathlib import Path
from typing import Any, Self

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from nightloop.errors import DamagedError, UsageError

FORMAT = 1


class NewerFormatError(UsageError):
    """A stored file was written by a later nightloop. It is left untouched."""


class Fact(BaseModel):
    """Something recorded. It is immutable, and stored as JSON.

    A stored key never changes. Where the code has a plainer name for one, the field's alias is the key.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)


class Document(Fact):
    """A fact that is a file of its own."""

    format: int = FORMAT

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

    @classmethod
    def from_bytes(cls, data: bytes, path: Path) -> Self:
        try:
            values = orjson.loads(data)
            refuse_newer(values, path)
            return cls.model_validate(values)
        except orjson.JSONDecodeError as error:
            raise DamagedError(f"{path} is damaged: {error}.") from error
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise DamagedError(f"{path} is damaged at {key or 'its start'}: {first['msg']}.") from error


def refuse_newer(values: Any, path: Path) -> None:
    version = values.get("format") if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise NewerFormatError(
            f"{path} has format {version}, and this nightloop reads up to format {FORMAT}. "
            "Upgrade nightloop; the file is untouched."
        )
