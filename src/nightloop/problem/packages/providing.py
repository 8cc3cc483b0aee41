"""Giving a problem its packages. Those that have to be installed are kept in the cache, and used again."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from packaging.utils import canonicalize_name

from nightloop.config.cache import cache_folder, remove_long_unused
from nightloop.errors import MachineError, UsageError
from nightloop.files import write_atomically
from nightloop.problem.packages import install_command
from nightloop.problem.packages.finding import Packages, Unmet, find_packages, pins_in, wanted
from nightloop.problem.packages.installer import INSTALL_SECONDS, InstallFailed, install
from nightloop.problem.solver import sha256


def at_hand(requirements: Sequence[str], pins: Sequence[str] = ()) -> Packages | None:
    """The packages, if nothing has to be installed for them."""
    with suppress(Unmet):
        return _find(requirements, pins)
    return None


def missing_from(requirements: Sequence[str], pins: Sequence[str] = ()) -> list[str]:
    """The requirements for which something has to be installed."""
    try:
        return [] if at_hand(requirements, pins) else [each for each in requirements if not at_hand([each])]
    except UsageError:  # Whoever goes on to install them is told what is wrong.
        return list(requirements)


def provide(
    requirements: Sequence[str],
    pins: Sequence[str] = (),
    on_note: Callable[[str], None] = lambda note: None,
    extra: str | None = None,
) -> Packages:
    """Find the packages, or install them. `pins` are versions installed earlier, kept wherever possible."""
    try:
        return _find(requirements, pins)
    except Unmet as error:
        unmet = error
    if linked := next((each for each in wanted(requirements) if each.url), None):
        raise UsageError(
            f"the requirement {linked.name!r} has an address, which would reach evidence and prompts; "
            "give only its name, and put the address in pip's setting find-links"
        )
    cache = cache_folder("packages")
    try:
        with FileLock(cache / f"{_key(requirements)}.lock", timeout=INSTALL_SECONDS):
            return at_hand(requirements, pins) or _install(requirements, pins, on_note)
    except OSError as error:
        raise MachineError(f"could not install the problem's requirements in {cache}: {error}") from error
    except (InstallFailed, Unmet) as error:
        needed = f"nightloop[{extra}]" if extra else f"{unmet.requirement.name}{unmet.requirement.specifier}"
        raise UsageError(
            f"{unmet}, and uv could not install it ({str(error).rstrip('.')}). Check `requirements` in "
            f"problem.toml and pip's settings, or install it beside nightloop with: {install_command(needed)}"
        ) from None


def _find(requirements: Sequence[str], pins: Sequence[str]) -> Packages:
    if pins and _folder(pins).is_dir():
        return _find_in(_folder(pins), requirements)
    try:
        packages = find_packages(requirements)
    except Unmet:
        if pins or not (note := _last_choice(requirements)).exists():
            raise
        return _find(requirements, note.read_text("utf-8").split())
    for pinned in wanted(pins)[1:]:
        version = packages.versions.get(canonicalize_name(pinned.name))
        if version and not pinned.specifier.contains(version, prereleases=True):
            raise Unmet(pinned, version)
    return packages


def _find_in(folder: Path, requirements: Sequence[str]) -> Packages:
    packages = find_packages(requirements, folder)
    with suppress(OSError):  # a cluster's workers may not be allowed to write there
        os.utime(folder)
    return packages


def _install(requirements: Sequence[str], pins: Sequence[str], on_note: Callable[[str], None]) -> Packages:
    cache = cache_folder("packages")
    # A pin gives way to a requirement that now asks for another version.
    asked = {canonicalize_name(each.name): each.specifier for each in wanted(requirements)}
    versions = {
        canonicalize_name(name): version for name, _, version in (pin.partition("==") for pin in pins)
    }
    kept = [
        f"{name}=={version}"
        for name, version in versions.items()
        if name not in asked or asked[name].contains(version, prereleases=True)
    ]
    with tempfile.TemporaryDirectory(dir=cache, prefix="draft-") as draft:
        try:
            site = install(wanted(requirements), kept, Path(draft, "pinned"), on_note)
        except InstallFailed:
            if not kept:
                raise
            site = install(wanted(requirements), (), Path(draft, "free"), on_note)
        chosen = pins_in(site)
        try:
            site.rename(_folder(chosen))
        except OSError:
            if not _folder(chosen).is_dir():  # Otherwise other requirements led to the same packages.
                raise
    packages = _find_in(_folder(chosen), requirements)
    if chosen:
        write_atomically(_last_choice(requirements), "\n".join(chosen).encode())
        on_note(f"Installed {', '.join(chosen)}")
    remove_long_unused(cache)
    return packages


def _folder(pins: Sequence[str]) -> Path:
    return cache_folder("packages") / _key(pins)


def _last_choice(requirements: Sequence[str]) -> Path:
    """The file that lists what was last installed for these requirements."""
    return cache_folder("packages") / f"{_key(requirements)}.txt"


def _key(lines: Sequence[str]) -> str:
    python = [sys.implementation.cache_tag, sys.platform, platform.machine(), *platform.libc_ver()]
    return sha256("\n".join([*python, *sorted(lines)]).encode())[:32]
