"""Local programs for an image, with the Debian packages that they need."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nightloop.errors import UsageError
from nightloop.workers.image.rust import Toolchain, toolchain_of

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
    rust: Toolchain | None = None

    @property
    def fingerprint(self) -> list[str]:
        programs = [f"{name} {path.stat().st_size}" for name, path in self.programs]
        rust = [self.rust.version] if self.rust else []
        return programs + [f"{name} {version}" for name, version in self.packages] + rust

    @property
    def folders(self) -> list[Path]:
        """Where the programs are on this machine."""
        return [
            *([self.rust.folder / "bin"] if self.rust else []),
            *(path.parent for _, path in self.programs),
        ]


def find_tools(names: Sequence[str]) -> Tools:
    if not names:
        return Tools()
    programs = {name: _locate(name) for name in sorted(names)}
    toolchains = {name: found for name, path in programs.items() if (found := toolchain_of(name, path))}
    if toolchains:
        others = {name: path for name, path in programs.items() if name not in toolchains}
        programs = dict(sorted({"cc": _locate("cc"), **others}.items()))  # Rust links with it.
    owners = _owners(programs.values())
    return Tools(tuple(programs.items()), _with_dependencies(owners), next(iter(toolchains.values()), None))


def files_of(package: str) -> list[Path]:
    """Its files, its links to folders, and the links by which Debian's alternatives choose its libraries."""
    listed = _dpkg_query("--listfiles", package)
    wanted = [line for line in listed if line.startswith(("/usr/", "/lib", "/bin/", "/sbin/"))]
    paths = [Path(line) for line in wanted if not line.startswith(_DOCUMENTATION)]
    files = [path for path in paths if path.is_file() or (path.is_symlink() and path.is_dir())]
    real = {path.resolve() for path in files if ".so" in path.name}
    return files + [link for link in _chosen_libraries() if link.resolve() in real]


@cache
def _chosen_libraries() -> list[Path]:
    links = (path for path in Path("/usr/lib").glob("*-linux-*/*.so*") if path.is_symlink())
    return [link for link in links if link.readlink().is_relative_to("/etc/alternatives")]


def _locate(name: str) -> Path:
    cargo_home = os.environ.get("CARGO_HOME") or "~/.cargo"  # It is not on the PATH of a scheduled night.
    path = os.pathsep.join([SYSTEM_PATH, *os.get_exec_path(), str(Path(cargo_home, "bin").expanduser())])
    found = None if "/" in name else shutil.which(name, path=path)
    if found is None:
        raise UsageError(f"the workers need the program {name!r}, which is not on the PATH; install it")
    return Path(found).resolve()


def _owners(programs: Iterable[Path]) -> set[str]:
    """The packages that own the programs.

    One that was installed by hand has none, so only its shared libraries are copied with it.
    """
    paths = [path for program in map(str, programs) for path in (program, program.removeprefix("/usr"))]
    return {line.partition(":")[0] for line in _dpkg_query("--search", *paths) if "diversion" not in line}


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
