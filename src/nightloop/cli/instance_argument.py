"""The INSTANCE argument of `solve` and `score`: a file of the user's, or a target's name."""

from typing import Annotated

import typer

InstanceArgument = Annotated[
    str, typer.Argument(help="An instance file, or a target's name.", show_default=False)
]
DistancesOption = Annotated[
    str | None,
    typer.Option(metavar="KIND", help="For .vrp files: rounded or exact.", show_default="by the file"),
]
