"""Local programs for an image, with the Debian packages that they need."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nightloop.errors import UsageError

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_ALSO_NEEDED = ("libc6-dev",)  # compilers only recommend it, and cannot build a program without it
_ONLY_FOR_INSTALLING = {"dpkg", "debconf", "install-info"}
_DOCUMENTATION = tuple(f"/usr/share/{name}/" for name in ("doc", "man", "info", "locale", "lintian"))


@dataclass(frozen=True)
class Tools:
    programs: tuple[tuple[str, Path], ...] = ()
    """Each name with its real file."""
    packages: tuple[tuple[str, str], ...] = ()
    """Each name with its version."""

    @property
    def fingerprint(self) -> list[str]:
        programs = [f"{name} {path.stat().st_size}" for name, path in self.programs]
        return programs + [f"{name} {version}" for name, version in self.packages]

    def files(self) -> list[Path]:
        listed = _dpkg_query("--listfiles", *(name for name, _ in self.packages)) if self.packages else []
        wanted = [line for line in listed if line.startswith(("/usr/", "/lib", "/bin/", "/sbin/"))]
        paths = [Path(line) for line in wanted if not line.startswith(_DOCUMENTATION)]
        return [path for path in paths if path.is_file()]


def find_tools(names: Sequence[str]) -> Tools:
    if not names:
        return Tools()
    programs = {name: _locate(name) for name in sorted(names)}
    owners = {package for path in programs.values() for package in _owners(path)}
    return Tools(tuple(programs.items()), _with_dependencies(owners))


def _locate(name: str) -> Path:
    found = None if "/" in name else shutil.which(name, path=SYSTEM_PATH) or shutil.which(name)
    if found is None:
        raise UsageError(f"the workers need the program {name!r}, which is not on the PATH; install it")
    return Path(found).resolve()


def _owners(program: Path) -> list[str]:
    """The packages that own a program.

    One that was installed by hand has none, so only its shared libraries are copied with it.
    """
    lines = _dpkg_query("--search", str(program), str(program).removeprefix("/usr"))
    return [line.partition(":")[0] for line in lines if "diversion" not in line]


def _with_dependencies(owners: set[str]) -> tuple[tuple[str, str], ...]:
    fields = "${db:Status-Status}\t${Package}\t${binary:Package}\t${Version}\t${Pre-Depends},${Depends}"
    rows = [line.split("\t") for line in _dpkg_query("--show", f"--showformat={fields},\t${{Recommends}}\n")]
    installed = {row[1]: row[2:] for row in rows if row[0] == "installed"}
    found: dict[str, str] = {}
    waiting = list(owners & installed.keys())
    while waiting:
        full_name, version, depends, recommends = installed[waiting.pop()]
        if full_name not in found:
            found[full_name] = version
            for choices in [*depends.split(","), *(name for name in _ALSO_NEEDED if name in recommends)]:
                names = re.findall(r"(?:^|\|)\s*([a-z0-9+.-]+)", choices)
                usable = [name for name in names if name in installed and name not in _ONLY_FOR_INSTALLING]
                if usable:
                    waiting.append(usable[0])
    return tuple(sorted(found.items()))


def _dpkg_query(*arguments: str) -> list[str]:
    if not (program := shutil.which("dpkg-query")):
        return []
    result = subprocess.run([program, *arguments], capture_output=True, env={"LC_ALL": "C"}, check=False)
    return result.stdout.decode(errors="surrogateescape").splitlines()
