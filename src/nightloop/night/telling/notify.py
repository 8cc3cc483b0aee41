"""Telling the user's own command how the night went."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from nightloop.night.record import NightSummary
from nightloop.report.text import one_line

TIMEOUT_SECONDS = 60


def notify(command: Sequence[str], summary: NightSummary, folder: Path) -> str | None:
    """Run the command with the summary as JSON on stdin.

    Return what went wrong, if anything. A failure here never changes the night's result.
    """
    program = command[0]
    try:
        done = subprocess.run(
            [Path(program).expanduser() if program.startswith("~/") else program, *command[1:]],
            input=summary.model_dump_json().encode() + b"\n",
            cwd=folder,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except OSError as error:
        return f"The notify command {program} could not start: {error.strerror}."
    except subprocess.TimeoutExpired:
        return f"The notify command {program} was ended after {TIMEOUT_SECONDS} s."
    said = one_line(done.stderr.decode(errors="replace"), 300)
    return f"The notify command {program} exited with {done.returncode}. {said}" if done.returncode else None
