"""The INSTANCE argument of `solve` and `score`: a file of the user's, or a target's name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightloop.errors import UsageError

if TYPE_CHECKING:
    from nightloop.problem.folder import Instance
    from nightloop.problem.targets import Targets

InstanceArgument = Annotated[
    str, typer.Argument(help="An instance file, or a target's name.", show_default=False)
]
DistancesOption = Annotated[
    str | None,
    typer.Option(metavar="KIND", help="For .vrp files: rounded or exact.", show_default="by the file"),
]


def load_instance(targets: "Targets", name: str, distances: str | None) -> "Instance":
    path, options = Path(name).expanduser(), {"distances": distances} if distances else {}
    if (
        path.is_file()
        or len(path.parts) > 1
        or name.lower().endswith(targets.problem.manifest.instance_suffixes)
    ):
        return targets.read(path, options)
    if options:
        raise UsageError(f"--distances applies to an instance file, and {name!r} is not one.")
    return targets.load(name)


def description(targets: "Targets", instance: "Instance") -> str | None:
    hooks = targets.problem.hooks
    return str(hooks.call_surely("describe", instance)) if hooks.has("describe") else None
