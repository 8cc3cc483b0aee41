"""Where things are inside an image."""

import sys
from pathlib import Path

PYTHON = "/opt/python/bin/python3"
LIBRARIES = "/opt/python/lib"
PACKAGES = "/opt/packages"
RUST = "/opt/rust"
STDLIB = f"/opt/python/{sys.platlibdir}/python{sys.version_info.major}.{sys.version_info.minor}"
IMAGE_VARIABLES = {
    "PATH": "/opt/python/bin:/usr/local/bin:/usr/bin:/bin",
    "LD_LIBRARY_PATH": LIBRARIES,
    "PYTHONHOME": "/opt/python",
    "PYTHONPATH": PACKAGES,
}


def inside(root: Path, path: str) -> Path:
    return root / path.lstrip("/")


def lay_out(root: Path) -> None:
    """Every layer starts with these folders and links, so that /lib and /usr/lib are one place in all."""
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
