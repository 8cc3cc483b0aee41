"""Calling crontab and systemctl."""

import os
import subprocess

from nightloop.errors import MachineError
from nightloop.report.text import one_line

TIMEOUT_SECONDS = 30


def call(*command: str, stdin: bytes = b"", harmless: str | None = None) -> bytes:
    """Run the command and return its output. A failure raises, unless its message contains `harmless`."""
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env={**os.environ, "LC_ALL": "C"},
        )
    except FileNotFoundError:
        raise MachineError(
            f"{command[0]} is not installed. `loop schedule --help` has the choices."
        ) from None
    except subprocess.TimeoutExpired:
        raise MachineError(f"`{' '.join(command)}` did not answer in {TIMEOUT_SECONDS} s.") from None
    said = done.stderr.decode(errors="replace")
    if done.returncode and not (harmless and harmless in said):
        raise MachineError(f"`{' '.join(command)}` failed: {one_line(said, 300)}")
    return done.stdout
