"""Options that several commands share and that are not settings. For settings, see flags.py."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _output_option(text: str, name: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel="Output", show_default=default)


WorkspaceOption = Annotated[
    Path | None,
    _output_option(
        "The folder with loop.toml, best/ and runs/.",
        "--workspace",
        metavar="DIR",
        default="$LOOP_WORKSPACE, or here",
    ),
]
JsonOption = Annotated[bool, _output_option("Print only one JSON object on stdout.", "--json")]
QuietOption = Annotated[bool, _output_option("Print only what needs a person.", "--quiet")]
ProblemOption = Annotated[str, typer.Option("--problem", metavar="NAME", help="See `loop problems`.")]
