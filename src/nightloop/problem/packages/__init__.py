"""A problem's requirements: finding them beside nightloop, and installing those that are not there."""

import shlex
import sys


def install_command(*requirements: str) -> str:
    """It names our interpreter, since the `pip` on the PATH may belong to another environment."""
    return shlex.join([sys.executable, "-m", "pip", "install", *requirements])
