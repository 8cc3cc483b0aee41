"""Calling uv, to install into a folder whatever is not installed beside nightloop."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import VERSION_PATTERN

from nightloop.config.cache import cache_folder
from nightloop.problem.packages.pip_settings import PipSettings

INSTALL_SECONDS = 3600
_MARK = "STAND-IN"
_DRAWING = re.compile(r"[\u00d7\u2500-\u25ff]")  # uv draws its causes as a tree.


class InstallFailed(Exception):
    """The message is uv's, without addresses."""


class NoSuchVersions(InstallFailed):
    """The index answered, but has no versions that fit together."""


def install(
    requirements: Sequence[Requirement], pins: Sequence[str], prefix: Path, on_note: Callable[[str], None]
) -> Path:
    """Install below the new folder `prefix`, and return the folder that holds the packages."""
    site = prefix / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    site.mkdir(parents=True)
    (prefix / "lib64").symlink_to("lib")  # Some systems put compiled packages there.
    _add_stand_ins(site)
    (prefix / "pins.txt").write_text("\n".join(["# pinned", *pins]), encoding="utf-8")
    (prefix / "wanted.txt").write_text("\n".join(map(str, requirements)), encoding="utf-8")
    _run_uv(prefix, "--dry-run")
    on_note("Installing the problem's requirements for the workers")
    _run_uv(prefix)
    for mark in list(site.glob(f"*.dist-info/{_MARK}")):
        shutil.rmtree(mark.parent)
    return site


def _add_stand_ins(site: Path) -> None:
    """Describe the packages beside nightloop, without their files, so that uv takes them as installed.

    It then fetches one of them only if another version is needed, and the index need not have them.
    """
    seen = {"nightloop"}
    for package in metadata.distributions():
        description = package.read_text("METADATA")
        # uv would stop at a version such as 1.1build1, which some system packages have.
        is_usable = description and re.fullmatch(VERSION_PATTERN, package.version or "", re.VERBOSE | re.I)
        if description and is_usable and (name := canonicalize_name(package.name)) not in seen:
            seen.add(name)
            folder = site / f"{name.replace('-', '_')}-{package.version}.dist-info"
            folder.mkdir()
            files = {"METADATA": description, _MARK: "", "RECORD": ""}
            files["RECORD"] = "".join(f"{folder.name}/{each},,\n" for each in files)
            for each, text in files.items():
                (folder / each).write_text(text, encoding="utf-8")


def _run_uv(prefix: Path, *options: str) -> None:
    from uv import find_uv_bin

    settings = PipSettings.read()
    variables = {"UV_CACHE_DIR": str(cache_folder("uv")), **os.environ, **settings.variables()}
    command = [
        find_uv_bin(),
        "pip",
        "install",
        "--quiet",
        "--color=never",
        "--no-config",
        "--no-python-downloads",
    ]
    command += ["--python", sys.executable, "--prefix", str(prefix), *settings.arguments(), *options]
    # uv splits these arguments at spaces, so they are given as URLs.
    for constraints in [(prefix / "pins.txt").as_uri(), *variables.pop("UV_CONSTRAINT", "").split()]:
        command += ["--constraints", constraints]
    command += ["--requirements", (prefix / "wanted.txt").as_uri()]
    try:
        result = subprocess.run(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=INSTALL_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InstallFailed(f"it took more than {INSTALL_SECONDS} s") from None
    if result.returncode != 0:
        report = settings.without_addresses(result.stderr.decode(errors="replace"))
        kind = NoSuchVersions if "No solution found" in report else InstallFailed
        raise kind(" ".join(_DRAWING.sub("", report).split())[-1000:])
