"""Machines on which a sandbox cannot do its job. Their messages are scripted, from public reports."""

import pytest

from nightloop.errors import MachineError
from nightloop.workers.pool import ImageSpec
from nightloop.workers.room import Place
from nightloop.workers.sandboxes import bubblewrap, docker
from tests.workers.cells import require


@pytest.mark.parametrize("switch", ["0", "1"])
@pytest.mark.parametrize(
    "said", ["setting up uid map: Permission denied", "loopback: Failed RTM_NEWADDR: Operation not permitted"]
)
def test_apparmor_is_named_only_where_it_restricts_namespaces(tmp_path, monkeypatch, said, switch):
    require("bubblewrap")
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {said}' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "switch").write_text(f"{switch}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
    obstacle = bubblewrap.diagnose()
    assert said in obstacle and ("/etc/apparmor.d/bwrap" in obstacle) == (switch == "1")


@pytest.mark.slow
def test_docker_runs_no_cell_whose_process_limit_it_dropped(monkeypatch):
    require("docker")
    notes = []
    sandbox = docker.prepare(ImageSpec(), notes.append)
    warnings = [
        "Your kernel does not support cpuset or the cgroup is not mounted. Cpuset discarded.",
        "Your kernel does not support PIDs limit capabilities or the cgroup is not mounted.",
    ]
    create = sandbox._api.create_container
    monkeypatch.setattr(
        sandbox._api,
        "create_container",
        lambda *given, **named: create(*given, **named) | {"Warnings": warnings},
    )
    with pytest.raises(MachineError, match=r"PIDs limit.*cgroup v2"):
        sandbox.start(Place(sandbox.room.cores[:1]))
    sandbox.close()
    assert notes[-1] == f"Docker warns: {warnings[0]}"
