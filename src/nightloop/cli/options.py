"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, text: str, *names: str, metavar: str | None = None, default: object = None) -> Any:
    """An option that is None unless given, so that loop.toml can supply it. `default` is only shown."""
    shown = False if default is None else str(default)
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=shown)


WorkspaceOption = Annotated[
    Path | None,
    option(
        "Output",
        "The folder with loop.toml, best/ and runs/.",
        "--workspace",
        metavar="DIR",
        default="$LOOP_WORKSPACE, or here",
    ),
]
JsonOption = Annotated[bool, option("Output", "Print only one JSON object on stdout.", "--json")]
QuietOption = Annotated[bool, option("Output", "Print only what needs a person.", "--quiet")]
ProblemOption = Annotated[str, typer.Option("--problem", metavar="NAME", help="See `loop problems`.")]

ModelOption = Annotated[str | None, option("Who", "Use this one model.", "--model", metavar="NAME")]
ModelChainOption = Annotated[
    str | None, option("Who", "The providers to use, best first.", "--model-chain", metavar="A,B")
]

TimeOption = Annotated[
    float | None, option("Where", "Seconds per cell.", "--time", metavar="S", default="the problem's")
]
WorkersOption = Annotated[
    int | None, option("Where", "Cells at once.", "--workers", metavar="N", default="one per core")
]
SandboxOption = Annotated[
    str | None,
    option("Where", "docker, bubblewrap, apptainer or process.", "--sandbox", metavar="KIND", default="auto"),
]
UnisolatedOption = Annotated[
    bool | None,
    option("Where", "Let the process sandbox run any code, with your rights.", "--allow-unisolated"),
]


def given(**flags: object) -> dict[str, object]:
    """The flags that the user gave. A path on the command line starts at the current folder."""

    def anchored(value: object) -> object:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        return value.expanduser().absolute() if isinstance(value, Path) else value

    return {name: anchored(value) for name, value in flags.items() if value is not None and value != []}
