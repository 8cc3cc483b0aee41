"""What an image is made from, and the id that follows from that."""

import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path

from nightloop.problem.packages.providing import provide
from nightloop.problem.solver import sha256
from nightloop.workers.image.tools import Tools, find_tools
from nightloop.workers.pool import ImageSpec

# Raise this if the same recipe would measure differently. Stored runs then cannot be resumed.
_LAYOUT_VERSION = 2
# Raise this for any other change to an image's files. Cached images and layers are then built again.
CONTENTS_VERSION = 5


@dataclass(frozen=True)
class Recipe:
    packages: tuple[metadata.Distribution, ...]
    tools: Tools
    installed_in: Path | None = None
    """The folder of the packages that are not beside nightloop."""

    @classmethod
    def of(cls, spec: ImageSpec, on_note: Callable[[str], None] = lambda note: None) -> "Recipe":
        """Raises UsageError for a tool that is missing, or a package that cannot be installed."""
        tools = find_tools(spec.tools)
        packages = provide(() if spec.image else spec.requirements, spec.pins, on_note)
        return cls(packages.distributions, tools, packages.folder)

    @cached_property
    def id(self) -> str:
        facts = [str(_LAYOUT_VERSION), *python_facts(), *map(fingerprint, self.packages)]
        return sha256("\n".join([*facts, *self.tools.fingerprint]).encode())[:32]

    @property
    def name(self) -> str:
        """The name under which the built image is cached, as a folder and in Docker."""
        return f"{self.id}-{CONTENTS_VERSION}"

    @property
    def base(self) -> "Recipe":
        """The part that every problem needs."""
        return Recipe(tuple(each for each in self.packages if each.name.lower() == "numpy"), Tools())


def python_facts() -> list[str]:
    return [sys.version, sys.platform, platform.machine(), *platform.libc_ver()]


def fingerprint(package: metadata.Distribution) -> str:
    """Its files' hashes, without the entries that depend on where or how it was installed."""
    entries = (package.read_text("RECORD") or "").splitlines()
    own = [entry for entry in entries if not any(mark in entry for mark in ("../", ".dist-info/", ".pyc,"))]
    return "\n".join([package.name, package.version, *sorted(own)])
