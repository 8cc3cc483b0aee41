"""Finding requirements and their dependencies among the packages on this machine, with no network."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from nightloop.config.tables import read_text
from nightloop.errors import UsageError


class Unmet(Exception):
    """A requirement is absent, or is there in another version."""

    def __init__(self, requirement: Requirement, version: str | None) -> None:
        found = f"but this is {version}" if version else "which is not installed"
        super().__init__(f"the workers need '{requirement}', {found}")
        self.requirement = requirement


@dataclass(frozen=True)
class Packages:
    """NumPy and a problem's requirements, with all that they depend on."""

    distributions: tuple[metadata.Distribution, ...]
    folder: Path | None = None
    """It holds those that we installed. The others are beside nightloop."""

    @property
    def versions(self) -> dict[str, str]:
        return {canonicalize_name(each.name): each.version for each in self.distributions}

    @property
    def pins(self) -> tuple[str, ...]:
        """What it takes to get the same `folder` again."""
        return pins_in(self.folder) if self.folder else ()


def find_packages(requirements: Iterable[str], folder: Path | None = None) -> Packages:
    """Look in `folder` first, and then beside nightloop. Raises Unmet."""
    places = [str(folder), *sys.path] if folder else sys.path
    found: dict[str, metadata.Distribution] = {}
    seen: set[tuple[str, str]] = set()
    waiting = wanted(requirements)
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        found[name] = _find(requirement, places)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [each for each in map(_parse, found[name].requires or ()) if _applies(each, extra)]
    return Packages(tuple(found[name] for name in sorted(found)), folder)


def wanted(requirements: Iterable[str]) -> list[Requirement]:
    """NumPy, and those of the requirements that apply to this machine."""
    return [each for each in map(_parse, ["numpy", *requirements]) if _applies(each, "")]


def has_wrong_version(requirements: Iterable[str]) -> bool:
    """Whether one of them is beside nightloop in a version that it rules out."""
    return any(
        not requirement.specifier.contains(package.version, prereleases=True)
        for requirement in wanted(requirements)
        for package in metadata.distributions(name=requirement.name)
    )


def pins_in(folder: Path) -> tuple[str, ...]:
    found = metadata.distributions(path=[str(folder)])
    return tuple(sorted(f"{canonicalize_name(each.name)}=={each.version}" for each in found))


def read_pins(path: Path) -> tuple[str, ...]:
    pins = tuple(read_text(path).split()) if path.is_file() else ()
    for pin in pins:
        if not re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?==\d[\w.!+]*", pin):
            raise UsageError(f"{path} holds {pin!r}, which is not of the form name==1.2. Mend or delete it.")
    return pins


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"the requirement {text!r} is not of the form 'name' or 'name>=1.2'") from None


def _applies(requirement: Requirement, extra: str) -> bool:
    return requirement.marker is None or requirement.marker.evaluate({"extra": extra})


def _find(requirement: Requirement, places: list[str]) -> metadata.Distribution:
    if canonicalize_name(requirement.name) == "nightloop":
        raise UsageError("'nightloop' cannot be a requirement: a solver must not see problems or records")
    package = next(iter(metadata.distributions(name=requirement.name, path=places)), None)
    if package is None or not requirement.specifier.contains(package.version, prereleases=True):
        raise Unmet(requirement, package.version if package else None)
    return package
