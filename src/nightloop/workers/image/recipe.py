"""What an image is made from, and the id that follows from that."""

import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from nightloop.errors import UsageError
from nightloop.problem.packages import install_command
from nightloop.problem.solver import sha256
from nightloop.workers.image.tools import Tools, find_tools
from nightloop.workers.pool import ImageSpec

# Raise this if the same recipe would measure differently. Stored runs then cannot be resumed.
_LAYOUT_VERSION = 2
# Raise this for any other change to an image's files. Cached images are then built again.
_CONTENTS_VERSION = 3


@dataclass(frozen=True)
class Recipe:
    packages: tuple[metadata.Distribution, ...]
    tools: Tools

    @classmethod
    def of(cls, spec: ImageSpec) -> "Recipe":
        """Raises UsageError for anything that is not installed."""
        return cls(_with_dependencies(["numpy", *spec.requirements]), find_tools(spec.tools))

    @cached_property
    def id(self) -> str:
        python = [sys.version, sys.platform, platform.machine(), *platform.libc_ver()]
        facts = [str(_LAYOUT_VERSION), *python, *map(_fingerprint, self.packages), *self.tools.fingerprint]
        return sha256("\n".join(facts).encode())[:32]

    @property
    def name(self) -> str:
        """The name under which the built image is cached, as a folder and in Docker."""
        return f"{self.id}-{_CONTENTS_VERSION}"


def _fingerprint(package: metadata.Distribution) -> str:
    """Its files' hashes, without the entries that depend on where or how it was installed."""
    entries = (package.read_text("RECORD") or "").splitlines()
    own = [entry for entry in entries if not any(mark in entry for mark in ("../", ".dist-info/", ".pyc,"))]
    return "\n".join([package.name, package.version, *sorted(own)])


def _with_dependencies(requirements: Iterable[str]) -> tuple[metadata.Distribution, ...]:
    found: dict[str, metadata.Distribution] = {}
    seen: set[tuple[str, str]] = set()
    waiting = [wanted for wanted in map(_parse, requirements) if _applies(wanted, "")]
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        found[name] = _installed(requirement)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [each for each in map(_parse, found[name].requires or ()) if _applies(each, extra)]
    return tuple(found[name] for name in sorted(found))


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"the requirement {text!r} is not of the form 'name' or 'name>=1.2'") from None


def _applies(requirement: Requirement, extra: str) -> bool:
    return requirement.marker is None or requirement.marker.evaluate({"extra": extra})


def _installed(requirement: Requirement) -> metadata.Distribution:
    if canonicalize_name(requirement.name) == "nightloop":
        raise UsageError("'nightloop' cannot be a requirement: a solver must not see problems or records")
    remedy = f"install it with: {install_command(f'{requirement.name}{requirement.specifier}')}"
    try:
        package = metadata.distribution(requirement.name)
    except metadata.PackageNotFoundError:
        raise UsageError(f"the workers need {requirement.name!r}, which is missing; {remedy}") from None
    if not requirement.specifier.contains(package.version, prereleases=True):
        raise UsageError(f"the workers need '{requirement}', but this is {package.version}; {remedy}")
    return package
