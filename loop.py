#!/usr/bin/env python3
"""`python3 loop.py ...` is `loop ...` from a fresh clone: it sets up .venv when that is needed."""

import fcntl
import hashlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "nightloop.installed"
NO_NETWORK = re.compile(r"Retrying \(|Could not fetch URL|ConnectionError|ProxyError|SSLError|timed out")
NOT_BUILT = re.compile(r"Failed to build|subprocess-exited-with-error|metadata-generation-failed")
NO_VERSION = re.compile(r"No matching distribution|ResolutionImpossible|requires a different Python")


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
        make_venv()
    failure = pip_install("--only-binary", ":all:", "--constraint", "constraints.txt")
    if failure and lacks_a_package(failure):
        print(
            f"Some of the tested versions are not built for {this_python()}. Trying the newest ones.",
            file=sys.stderr,
        )
        failure = pip_install("--prefer-binary")
    if failure:
        sys.exit(f"{failure}\nloop: `python -m pip` failed. {explain(failure)}")
    STAMP.write_text(wanted(), encoding="utf-8")


def make_venv() -> None:
    command = [sys.executable, "-m", "venv", "--clear", str(VENV)]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode:
        sys.exit("loop: `python -m venv` failed. On Debian and Ubuntu, install python3-venv.")


def pip_install(*options: str) -> str:
    """Return what pip said if it failed."""
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    command += [*options, "--editable", "."]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == 0:
        return ""
    return (done.stdout + done.stderr).strip() or "pip gave no reason."


def lacks_a_package(failure: str) -> bool:
    """pip also says that it found no version when it could not reach the index."""
    return bool(NO_VERSION.search(failure)) and not NO_NETWORK.search(failure)


def explain(failure: str) -> str:
    if "No space left" in failure:
        return "The disk is full. Make room, and try again."
    if NO_NETWORK.search(failure):
        return "It could not reach the package index. Check the network, and try again."
    if NO_VERSION.search(failure) or NOT_BUILT.search(failure):
        named = re.search(r"(?:No matching distribution found for|Failed to build) '?([\w.-]+)", failure)
        return (
            f"The package index has no build of {named[1] if named else 'a package named above'} for "
            f"{this_python()}. Delete .venv and start with another Python, such as `python3.13 loop.py`."
        )
    return "Its reason is above."


def this_python() -> str:
    return f"Python {sys.version_info[0]}.{sys.version_info[1]} on {platform.system()} {platform.machine()}"


if __name__ == "__main__":
    main()
