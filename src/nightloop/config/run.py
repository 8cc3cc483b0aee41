"""The checked values of the settings that settings.py declares."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, create_model

from nightloop.config.declaring import Setting, flag_name, settings_in
from nightloop.config.settings import RUN, RunDeclarations, StudyDeclarations
from nightloop.config.tables import Table, validate


def _split_commas(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_listed)]

# Where a list is wanted, a single path or a string of names with commas will do as well.
_LISTS: dict[object, object] = {tuple[str, ...]: Names, tuple[Path, ...]: Paths}


def table_of(declarations: type) -> type[Table]:
    """Make a table with one field for each setting that the class declares."""
    fields: dict[str, Any] = {name: _field(each) for name, each in settings_in(declarations).items()}
    return create_model(declarations.__name__, __base__=Table, **fields)


def _field(setting: Setting) -> tuple[object, object]:
    def checked(value: object) -> object:
        if setting.check and value is not None:
            setting.check(value)
        return value

    bounds: dict[str, Any] = dict(setting.bounds)
    annotation = Annotated[_LISTS.get(setting.type, setting.type), Field(**bounds), AfterValidator(checked)]  # type: ignore[valid-type]
    return annotation, setting.default


if TYPE_CHECKING:  # A type checker cannot follow table_of(), so it reads the declarations themselves.

    class _RunTable(RunDeclarations, Table): ...

    class StudyOptions(StudyDeclarations, Table): ...

else:
    _RunTable = table_of(RunDeclarations)
    StudyOptions = table_of(StudyDeclarations)


class RunSettings(_RunTable):
    """The settings of one run."""

    def given(self) -> dict[str, Any]:
        """The settings of a run that somebody set, without those that were left at their defaults."""
        return {key: getattr(self, key) for key in RUN if key in self.model_fields_set}

    def overridden(self, values: Mapping[str, Any]) -> "RunSettings":
        """Return these settings with `values` on top. An error calls a setting by its flag."""
        return validate(RunSettings, {**self.given(), **values}, flag_name)
