"""Reading TOML files into typed tables, with errors that a person can act on."""

import difflib
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from nightloop.errors import UsageError

MAX_TEXT_BYTES = 10_000_000
MAX_INTEGER = 2**53  # the last that every JSON reader keeps exact
T = TypeVar("T", bound=BaseModel)


class Table(BaseModel):
    """A table of settings: immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _is_a_usable_number(cls, value: object, info: ValidationInfo) -> object:
        annotation = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise ValueError("this key takes no true or false")
        if isinstance(value, int) and abs(value) > MAX_INTEGER:
            raise ValueError("it is too large")
        return value


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest choice, to append to a message; empty if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def require_readable(path: Path) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """A user's text file as editors save it: UTF-8 or UTF-16, with any byte-order mark and line ends."""
    require_readable(path)
    with path.open("rb") as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_TEXT_BYTES:,} bytes.")
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}, the end of the file")
        raise UsageError(f"{path} is not valid TOML: {cause}.") from error


def read_table(model: type[T], path: Path) -> T:
    return validate(model, read_toml(path), lambda key: f"{path}: {key}")


def validate(model: type[T], values: Mapping[str, Any], name: Callable[[str], str] = str) -> T:
    """Build a table, or explain its first mistake. `name` says how the user wrote a dotted key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        mistake = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = name(".".join(map(str, mistake["loc"]))).rstrip(": ")
        cause = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "extra_forbidden":
            hint = did_you_mean(str(mistake["loc"][-1]), _keys_at(model, mistake["loc"][:-1]))
            raise UsageError(f"{key} is not a known key.{hint}") from error
        if mistake["type"] == "missing":
            raise UsageError(f"{key} is missing.") from error
        # A value in a provider's table may be a key, pasted there by mistake.
        if isinstance(mistake["input"], dict) or mistake["loc"][:1] == ("providers",):
            raise UsageError(f"{key}: {cause}." if key else f"{cause}.") from error
        raise UsageError(f"{key} cannot be {mistake['input']!r}: {cause[0].lower()}{cause[1:]}.") from error


def _keys_at(model: type[BaseModel], location: Iterable[int | str]) -> list[str]:
    for part in location:
        if part in model.model_fields:
            model = _table_within(model.model_fields[str(part)].annotation) or model
    return list(model.model_fields)


def _table_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_within, get_args(annotation))), None)
