"""How a setting is declared. This file imports only the standard library, because --help reads it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from inspect import get_annotations
from typing import Any


@dataclass(frozen=True)
class Setting:
    """One setting: a key of loop.toml, a flag and a keyword of the Python API."""

    default: Any
    panel: str
    """The heading that the flag stands under in --help."""
    help: str
    metavar: str | None = None
    shown_default: str | None = None
    """What --help calls the default, where the value itself would not explain it."""
    bounds: Mapping[str, float] = field(default_factory=dict)
    """Limits on a number, under the names that pydantic uses: gt, ge, lt and le."""
    check: Callable[[Any], object] | None = None
    """A further check of a value, which raises ValueError with the reason."""
    repeatable: bool = False
    """Whether the flag may be given several times."""
    hidden: bool = False
    """Whether --help leaves the flag out."""
    frozen: bool = True
    """Whether the ledger keeps it among the settings that a resumed run may not change."""
    name: str = ""
    type: Any = None


def setting(default: object, panel: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    """Declare a setting in a class body. `more` takes the bounds and the other fields of `Setting`."""
    bounds: dict[str, float] = {key: more.pop(key) for key in ("gt", "ge", "lt", "le") if key in more}
    return Setting(default, panel, help, metavar, bounds=bounds, **more)


def settings_in(declarations: type) -> dict[str, Setting]:
    """The settings that a class declares, in order, each with its name and type filled in."""
    return {
        name: replace(getattr(declarations, name), name=name, type=annotation)
        for name, annotation in get_annotations(declarations).items()
    }


def flag_name(key: str) -> str:
    """The flag that sets a key. For example, `run_id` is --run-id and `cluster_address` is --cluster."""
    return "--" + key.split(".")[0].removesuffix("_address").replace("_", "-")
