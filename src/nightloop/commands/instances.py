"""The instance that a user names for `solve` or `score`."""

from pathlib import Path

from nightloop.errors import UsageError
from nightloop.problem.folder import Instance
from nightloop.problem.packing import pack
from nightloop.problem.targets import Targets


def load_instance(targets: Targets, given: str | Path | Instance, distances: str | None) -> Instance:
    """A Path is always a file. A string is a file if it looks like one, and otherwise a target's name."""
    options = {"distances": distances} if distances else {}
    if isinstance(given, Path) or (isinstance(given, str) and _names_a_file(targets, given)):
        return targets.read(Path(given).expanduser(), options)
    if options:
        what = repr(given) if isinstance(given, str) else "a dict"
        raise UsageError(f"--distances applies to an instance file, and {what} is not one.")
    if isinstance(given, str):
        return targets.load(given)
    try:
        pack(given)
    except ValueError as error:
        raise UsageError(f"The instance cannot be sent to a worker: {error}.") from error
    return given


def description(targets: Targets, instance: Instance) -> str | None:
    hooks = targets.problem.hooks
    return str(hooks.call_surely("describe", instance)) if hooks.has("describe") else None


def _names_a_file(targets: Targets, name: str) -> bool:
    path, suffixes = Path(name).expanduser(), targets.problem.manifest.instance_suffixes
    return path.is_file() or len(path.parts) > 1 or name.lower().endswith(suffixes)
