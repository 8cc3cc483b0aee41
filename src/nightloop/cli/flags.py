"""Turning declared settings into the flags of a command."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

import typer

from nightloop.config.declaring import Setting, flag_name

Command = Callable[..., None]
Flags = dict[str, Any]
"""The settings that were given on the command line. Those that were not given are absent."""


def with_flags(*settings: Setting) -> Callable[[Command], Command]:
    """Give a command a flag for each setting. The command receives them in its `flags` parameter."""

    def decorate(command: Command) -> Command:
        parameters: list[inspect.Parameter] = []
        for parameter in inspect.signature(command).parameters.values():
            if parameter.name == "flags":
                parameters += map(_parameter, settings)
            else:
                parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

        @wraps(command)
        def call(**arguments: Any) -> None:
            values = {each.name: _value(each, arguments.pop(each.name)) for each in settings}
            command(flags={key: value for key, value in values.items() if value is not None}, **arguments)

        # Typer reads a command's options from these two attributes.
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate


def _parameter(setting: Setting) -> inspect.Parameter:
    """Every flag is None unless it is given, so that loop.toml can supply its value."""
    has_default_to_show = setting.default and setting.type is not bool
    option = typer.Option(
        flag_name(setting.name),
        help=setting.help,
        metavar=setting.metavar,
        rich_help_panel=setting.panel or None,
        show_default=setting.shown_default or (str(setting.default) if has_default_to_show else False),
        hidden=setting.hidden,
    )
    annotation = Annotated[_flag_type(setting) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _flag_type(setting: Setting) -> Any:
    """Choices and lists of names are read as text, because the settings check and split them later."""
    kind = setting.type
    if setting.repeatable:
        return list[Path] if kind == tuple[Path, ...] else list[str]
    if get_origin(kind) is UnionType:
        (kind,) = (each for each in get_args(kind) if each is not NoneType)
    return kind if kind in (bool, int, float, Path) else str


def _value(setting: Setting, value: Any) -> Any:
    """A path on the command line starts at the current folder, whereas one in loop.toml does not."""
    if isinstance(value, Path):
        return value.expanduser().absolute()
    if not setting.repeatable or value is None:
        return value
    if setting.type == tuple[Path, ...]:
        return [_value(setting, path) for path in value] or None
    return ",".join(value) or None
