"""What pip calls to build this package (PEP 517). It needs no other package, and so no network."""

import base64
import csv
import hashlib
import io
import os
import shutil
import subprocess
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

_SETTINGS = tomllib.loads(Path("pyproject.toml").read_text("utf-8-sig"))
_PROJECT, _OURS = _SETTINGS["project"], _SETTINGS["tool"]["champion"]
_NAME = f"{_PROJECT['name'].lower()}-{_PROJECT['version']}"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    tag = "py3-none-any"
    with tempfile.TemporaryDirectory() as draft:
        package = Path(draft, _OURS["package"])
        shutil.copytree(package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
        for path in package.glob("champion/**/*"):
            path.chmod(0o755)  # as when it was measured
        if command := _OURS.get("build"):
            _build_program(command, package / "champion/tree")
            _as_plain_files(package / "champion/tree")
            tag = f"py3-none-{sysconfig.get_platform().replace('-', '_').replace('.', '_')}"
        info = Path(draft, f"{_NAME}.dist-info")
        info.mkdir()
        (info / "METADATA").write_text(_description(), "utf-8")
        about = f"Wheel-Version: 1.0\nGenerator: nightloop\nRoot-Is-Purelib: {str(not command).lower()}\n"
        (info / "WHEEL").write_text(f"{about}Tag: {tag}\n", "utf-8")
        _zip(Path(draft), Path(wheel_directory, f"{_NAME}-{tag}.whl"), f"{info.name}/RECORD")
    return f"{_NAME}-{tag}.whl"


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(Path(sdist_directory, f"{_NAME}.tar.gz"), "w:gz") as archive:
        for path in ("pyproject.toml", "README.md", "constraints.txt", "backend", _OURS["package"]):
            archive.add(path, f"{_NAME}/{path}")
        description = _description().encode()
        entry = tarfile.TarInfo(f"{_NAME}/PKG-INFO")
        entry.size = len(description)
        archive.addfile(entry, io.BytesIO(description))
    return f"{_NAME}.tar.gz"


def _build_program(command: str, folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        if b"\0" in path.read_bytes():  # As in a cell, a library that was built by hand counts as old.
            os.utime(path, (1e9, 1e9))
    variables = {**os.environ, "LOOP_CACHE": str(folder.parent)}
    if status := subprocess.run(["sh", "-c", command], cwd=folder, env=variables, check=False).returncode:
        needs = f" It needs these programs: {', '.join(_OURS['tools'])}." if _OURS["tools"] else ""
        raise SystemExit(f"The champion's build, `{command}`, exited with status {status}.{needs}")


def _as_plain_files(folder: Path) -> None:
    """A wheel holds neither a link nor an empty folder, and the program may need those of its build."""
    for link in [path for path in folder.rglob("*") if path.is_symlink() and path.is_dir()]:
        target = link.resolve()
        if target.is_relative_to(folder.resolve()) and not link.parent.resolve().is_relative_to(target):
            link.unlink()
            shutil.copytree(target, link, symlinks=True)
    for parent, folders, names in os.walk(folder):
        if not folders and not names:
            Path(parent, ".keep").touch()


def _description() -> str:
    fields = [
        "Metadata-Version: 2.2",
        f"Name: {_PROJECT['name']}",
        f"Version: {_PROJECT['version']}",
        f"Summary: {_PROJECT['description']}",
        f"Requires-Python: {_PROJECT['requires-python']}",
        *(f"Requires-Dist: {each}" for each in _PROJECT["dependencies"]),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", Path("README.md").read_text("utf-8")])


def _zip(folder: Path, wheel: Path, record_name: str) -> None:
    record = io.StringIO()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            name, data = path.relative_to(folder).as_posix(), path.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            csv.writer(record).writerow([name, f"sha256={digest}", len(data)])
            archive.write(path, name)
        archive.writestr(record_name, f"{record.getvalue()}{record_name},,\r\n")
