"""Installing a problem's public instances, checked against pinned hashes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import Field

from nightloop.config.tables import Table
from nightloop.errors import MachineError, UsageError
from nightloop.files import write_atomically
from nightloop.problem.folder import Problem
from nightloop.problem.sheets import read_rows
from nightloop.problem.solver import sha256


class PublicInstance(Table):
    target: str
    file: str = Field(pattern=r"^[^/\\.][^/\\]*$")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    url: str = ""
    """One address, or several with spaces between them, which are tried in order."""

    def is_in(self, folder: Path) -> bool:
        path = folder / self.file
        return path.is_file() and sha256(path.read_bytes()) == self.sha256


def public_instances(problem: Problem) -> dict[str, PublicInstance]:
    return {row.target: row for row in read_rows(PublicInstance, problem.folder / "instances.csv")}


def copy_instances(wanted: Iterable[PublicInstance], source: Path, data: Path) -> list[str]:
    """Install those that `source` holds and return their names. One wrong file stops all of them."""
    if not source.is_dir():
        raise UsageError(f"{source} is not a folder.")
    paths = {path.name: path for path in source.rglob("*")}
    found = [instance for instance in wanted if instance.file in paths]
    if not found:
        raise UsageError(f"{source} holds none of the problem's public instances.")
    for instance in found:
        if not instance.is_in(paths[instance.file].parent):
            raise UsageError(
                f"{paths[instance.file]} does not have the pinned SHA-256 {instance.sha256}. "
                "Nothing was installed. Were its line ends converted?"
            )
    for instance in found:
        write_atomically(data / instance.file, paths[instance.file].read_bytes())
    return [instance.target for instance in found]


def download_instances(wanted: Iterable[PublicInstance], data: Path) -> Iterator[str]:
    """Yield each name once it is installed. What arrived before a failure stays."""
    for instance in wanted:
        _download(instance, data)
        yield instance.target


def _download(instance: PublicInstance, data: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    failures = []
    for url in re.split(r"\s+(?=\w+://)", instance.url.strip()):
        try:
            pooch.retrieve(url, f"sha256:{instance.sha256}", fname=instance.file, path=data)
        except (OSError, ValueError) as error:
            failures.append(f"{url} ({error if isinstance(error, ValueError) else type(error).__name__})")
        else:
            return
    raise MachineError(
        f"{instance.file} could not be downloaded from {' or '.join(failures)}. "
        "Try again, or install from a folder with --from DIR."
    )
