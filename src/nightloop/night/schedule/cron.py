"""One line of the user's crontab. Every other line is kept byte for byte."""

import os

from nightloop.errors import UsageError
from nightloop.night.schedule.job import Job
from nightloop.night.schedule.tools import call

LONGEST_COMMAND = 990
"""Debian's cron takes about 1,000 bytes."""


def text(job: Job) -> str:
    command = job.command.replace("%", r"\%") + f" # {job.name}"  # to cron, a bare % is a line break
    if len(os.fsencode(command)) > LONGEST_COMMAND:
        raise UsageError(
            f"The line would be too long for cron, at {len(command)} characters. "
            "Use --systemd, or unset PYTHONPATH and LD_LIBRARY_PATH and put them in a wrapper script."
        )
    return f"{job.start.minute} {job.start.hour} * * * {command}"


def install(job: Job) -> None:
    _write([*_without(job.name, _read()), os.fsencode(text(job))])


def remove(name: str) -> bool:
    lines = _read()
    others = _without(name, lines)
    if others != lines:
        _write(others)
    return others != lines


def _without(name: str, lines: list[bytes]) -> list[bytes]:
    return [line for line in lines if not line.rstrip().endswith(f" # {name}".encode())]


def _read() -> list[bytes]:
    """Read the crontab's lines.

    A missing crontab is empty. Any other failure raises, so that we never overwrite one that we could not
    read.
    """
    table = call("crontab", "-l", harmless="no crontab for")
    return table.removesuffix(b"\n").split(b"\n") if table else []


def _write(lines: list[bytes]) -> None:
    call("crontab", "-", stdin=b"".join(line + b"\n" for line in lines))
