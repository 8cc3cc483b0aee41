"""loop.py, with a scripted pip."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

NO_WHEEL = "ERROR: No matching distribution found for orjson>=3.10"


def launch(folder, pinned, unpinned):
    for name in ("loop.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    python = folder / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.with_name("pip").touch()
    python.write_text(
        f'#!/bin/sh\ncase "$*" in *constraints*) said="{pinned}";; *install*) said="{unpinned}";; esac\n'
        'echo "$said" >&2; [ -z "$said" ]\n'
    )
    python.chmod(0o755)
    return subprocess.run([sys.executable, folder / "loop.py"], capture_output=True, text=True, check=False)


def test_pins_that_this_python_lacks_give_way_to_newer_versions(tmp_path):
    result = launch(tmp_path, NO_WHEEL, "")
    assert result.returncode == 0 and "Trying the newest" in result.stderr


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (NO_WHEEL, "no build of orjson for Python 3."),
        ("Failed to build orjson", "no build of orjson for Python 3."),
        (f"WARNING: Retrying (Retry(total=0))\n{NO_WHEEL}", "Check the network"),
        ("No space left on device", "disk is full"),
    ],
)
def test_a_failed_install_names_its_cause(tmp_path, said, cause):
    result = launch(tmp_path, NO_WHEEL if "build" in said else said, said)
    assert result.returncode == 1 and cause in result.stderr.splitlines()[-1]
