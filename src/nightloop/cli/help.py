"""--help as plain text in groups. Typer groups only through rich, whose import alone doubles the wait."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

Row = tuple[str, str]


class GroupedOptions(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = ((parameter, parameter.get_help_record(ctx)) for parameter in self.get_params(ctx))
        rows = [
            (_panel(each) or f"{each.param_type_name.capitalize()}s", row) for each, row in records if row
        ]
        _write_groups(formatter, rows)


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        rows = [
            (_panel(command) or "Commands", (name.ljust(width), command.get_short_help_str(200)))
            for name, command in self.commands.items()
        ]
        _write_groups(formatter, rows)


def _panel(item: object) -> str | None:
    return getattr(item, "rich_help_panel", None)


def _write_groups(formatter: Any, rows: Iterable[tuple[str, Row]]) -> None:
    groups: dict[str, list[Row]] = {}
    for heading, row in rows:
        groups.setdefault(heading, []).append(row)
    for heading, members in groups.items():
        with formatter.section(heading):
            formatter.write_dl(members)
