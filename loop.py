#!/usr/bin/env python3
"""`python3 loop.py ...` is `loop ...` from a fresh clone: it sets up .venv when that is needed."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "nightloop.installed"


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python meets first
        sys.exit(f"loop: nightloop needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not is_installed():
        with Path(__file__).open("rb") as lock:  # two first starts must not install over each other
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_installed():
                install()
    os.execv(PYTHON, [str(PYTHON), "-P", "-m", "nightloop", *sys.argv[1:]])


def wanted() -> str:
    """Changes when the dependencies do, or when the checkout moves."""
    inputs = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    return hashlib.sha256(b"".join([bytes(ROOT), *inputs])).hexdigest()


def is_installed() -> bool:
    return PYTHON.exists() and STAMP.exists() and STAMP.read_text(encoding="utf-8") == wanted()


def install() -> None:
    print("Installing nightloop's dependencies into .venv. This happens once.", file=sys.stderr)
    if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
        step(
            [sys.executable, "-m", "venv", "--clear", str(VENV)],
            "On Debian and Ubuntu, install python3-venv.",
        )
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    step([*pip, "--constraint", "constraints.txt", "--editable", "."], "Check the network, and try again.")
    STAMP.write_text(wanted(), encoding="utf-8")


def step(command: list[str], remedy: str) -> None:
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"loop: `python -m {command[2]}` failed. {remedy}")


if __name__ == "__main__":
    main()
