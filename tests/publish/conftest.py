import os
import subprocess

import pytest

from tests.toy import solver


@pytest.fixture(autouse=True)
def scrubbed_environment(tmp_path, monkeypatch):
    """No credential or git setting of whoever runs the tests. `tmp_path/bin` is for stand-in programs."""
    for name in [name for name in os.environ if not name.startswith(("PYTEST_", "NIGHTLOOP_"))]:
        monkeypatch.delenv(name)
    for folder in ("home", "bin"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}")


@pytest.fixture
def promoted(inline_toy):
    toy = inline_toy(challenger=solver(5))
    assert toy.run("--iters", 0).json["promoted"]
    return toy


@pytest.fixture
def approved(promoted):
    assert promoted.loop("approve", "--problem", "toy", "--yes").code == 0
    return promoted


@pytest.fixture
def git():
    def run(folder, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        done = subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)
        return done.stdout.decode().strip()

    return run


@pytest.fixture
def remote(tmp_path, git):
    git(tmp_path, "init", "--bare", "--initial-branch=trunk", "remote.git")
    return tmp_path / "remote.git"
