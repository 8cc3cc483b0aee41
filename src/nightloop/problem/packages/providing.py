"""Giving a problem its packages. Those that have to be installed are kept in the cache, and used again."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from nightloop.config.cache import cache_folder, remove_long_unused
from nightloop.errors import MachineError, UsageError
from nightloop.files import write_atomically
from nightloop.problem.packages import install_command
from nightloop.problem.packages.finding import Packages, Unmet, find_packages, pins_in, wanted
from nightloop.problem.packages.installer import INSTALL_SECONDS, InstallFailed, NoSuchVersions, install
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
    if packages := _installed_earlier(requirements, pins):
        return packages
    try:
        packages = find_packages(requirements)
        _require_pins(packages, pins)
    except Unmet:
        note = _last_choice(requirements, pins)
        chosen = note.read_text("utf-8").split() if note.exists() else []
        if earlier := _installed_earlier(requirements, chosen):
            return earlier
        raise
    return packages


def _installed_earlier(requirements: Sequence[str], pins: Sequence[str]) -> Packages | None:
    if not pins or not (folder := _folder(pins)).is_dir():
        return None
    try:
        packages = find_packages(requirements, folder)
    except Unmet:
        return None
    with suppress(OSError):  # A cluster's workers may not be allowed to write there.
        os.utime(folder)
    return packages if packages.versions.keys() & _versions(pins).keys() else None


def _require_pins(packages: Packages, pins: Sequence[str]) -> None:
    for name, pinned in _versions(pins).items():
        if (version := packages.versions.get(name, pinned)) != pinned:
            raise Unmet(Requirement(f"{name}=={pinned}"), version)


def _install(requirements: Sequence[str], pins: Sequence[str], on_note: Callable[[str], None]) -> Packages:
    cache = cache_folder("packages")
    # A pin gives way to a requirement that now asks for another version.
    asked = {str(canonicalize_name(each.name)): each.specifier for each in wanted(requirements)}
    kept = [
        f"{name}=={version}"
        for name, version in _versions(pins).items()
        if name not in asked or asked[name].contains(version, prereleases=True)
    ]
    with tempfile.TemporaryDirectory(dir=cache, prefix="draft-") as draft:
        try:
            site, has_pins = install(wanted(requirements), kept, Path(draft, "pinned"), on_note), True
        except NoSuchVersions:
            if not kept:
                raise
            site, has_pins = install(wanted(requirements), (), Path(draft, "free"), on_note), False
        if not (chosen := pins_in(site)):
            return find_packages(requirements)
        try:
            site.rename(_folder(chosen))
        except OSError:
            if not _folder(chosen).is_dir():  # Otherwise other requirements led to the same packages.
                raise
    on_note(f"Installed {', '.join(chosen)}")
    if has_pins:  # A run that needs its own versions should ask for them again next time.
        write_atomically(_last_choice(requirements, pins), "\n".join(chosen).encode())
    else:
        on_note("The versions that earlier runs had could not all be kept")
    os.utime(_folder(chosen))
    remove_long_unused(cache)
    return find_packages(requirements, _folder(chosen))


def _versions(pins: Sequence[str]) -> dict[str, str]:
    return {canonicalize_name(name): version for name, _, version in (pin.partition("==") for pin in pins)}


def _folder(pins: Sequence[str]) -> Path:
    return cache_folder("packages") / _key(pins)


def _last_choice(requirements: Sequence[str], pins: Sequence[str]) -> Path:
    """The file that lists what was last installed when this was asked for."""
    return cache_folder("packages") / f"{_key([*requirements, *pins])}.txt"


def _key(lines: Sequence[str]) -> str:
    python = [sys.implementation.cache_tag, sys.platform, platform.machine(), *platform.libc_ver()]
    return sha256("\n".join([*python, *sorted(lines)]).encode())[:32]
