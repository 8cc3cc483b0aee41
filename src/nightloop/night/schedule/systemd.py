"""A timer and a service of the user's own systemd."""

import os
from pathlib import Path

from nightloop.errors import MachineError
from nightloop.files import write_atomically
from nightloop.night.schedule.job import Job
from nightloop.night.schedule.tools import call

# KillMode=mixed lets the night end its own workers. Restart resumes a night that was killed.
_SERVICE = """\
[Unit]
Description=nightloop's night

[Service]
ExecStart=/bin/sh -c "{command}"
KillMode=mixed
Restart=on-abnormal
RestartSec=60
"""
_TIMER = """\
[Unit]
Description=Start nightloop's night

[Timer]
OnCalendar=*-*-* {start:%H:%M}:00
AccuracySec=1s

[Install]
WantedBy=timers.target
"""
_ESCAPES = str.maketrans({"%": "%%", "$": "$$", '"': '\\"'})


def units(job: Job) -> dict[str, str]:
    return {
        f"{job.name}.service": _SERVICE.format(command=job.command.translate(_ESCAPES)),
        f"{job.name}.timer": _TIMER.format(start=job.start),
    }


def text(job: Job) -> str:
    return "\n".join(f"# {_folder() / name}\n{unit}" for name, unit in units(job).items()).rstrip()


def install(job: Job) -> None:
    try:
        _systemctl("daemon-reload")
    except MachineError as error:
        raise MachineError(f"{error} Nothing was installed. Without --systemd, cron is used.") from None
    for name, unit in units(job).items():
        write_atomically(_folder() / name, unit.encode())
    _systemctl("daemon-reload")
    _systemctl("enable", f"{job.name}.timer")
    _systemctl("restart", f"{job.name}.timer")


def remove(name: str) -> bool:
    """Remove the timer and the service. A night that is already running goes on."""
    timer = _folder() / f"{name}.timer"
    if not timer.exists():
        return False
    _systemctl("disable", "--now", timer.name)
    timer.with_suffix(".service").unlink(missing_ok=True)
    timer.unlink(missing_ok=True)
    _systemctl("daemon-reload")
    return True


def _folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user")


def _systemctl(*arguments: str) -> None:
    call("systemctl", "--user", *arguments)
