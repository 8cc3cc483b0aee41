"""What becomes of a server whose owner is killed. The server and Slurm's commands are stand-ins."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from nightloop.models.serving.folder import ServerFolder
from nightloop.models.serving.servers import end_left_servers
from nightloop.store.workspace import Workspace
from tests.toy import finish, wait_until

OWNER = """
from pathlib import Path
from nightloop.models.serving import server, servers
from nightloop.store.workspace import Workspace

server.LEASE_SECONDS = {lease}
workspace = Workspace(Path.cwd())
with servers.serving(workspace, print):
    servers.open_servers().reach(workspace.config.providers, lambda: False)
    input()
"""
IN_SLURM = 'key_env = "STAND_IN_KEY"\nslurm = {}'


@pytest.fixture
def start_owner():
    owners = []

    def start(model, lease=600):
        command = [sys.executable, "-c", OWNER.format(lease=lease)]
        owners.append(subprocess.Popen(command, cwd=model.toy.root, stdin=subprocess.PIPE))
        wait_until(lambda: model.starts)
        return owners[-1]

    yield start
    for owner in owners:
        kill(owner)


def kill(process):
    process.kill()
    process.communicate()


def test_a_server_here_ends_with_its_owner_and_not_before(served, start_owner, tmp_path):
    model = served()
    owner = start_owner(model)
    shutil.copytree(model.toy.root, tmp_path / "copy")
    for root in (model.toy.root, tmp_path / "copy"):
        end_left_servers(Workspace(root), print)
    assert len(model.alive) == 3
    kill(owner)
    wait_until(lambda: not model.alive)


@pytest.mark.slow
def test_a_server_that_leaves_its_process_group_is_ended_all_the_same(served, start_owner):
    model = served("own-group")
    kill(start_owner(model))
    wait_until(lambda: not model.alive)

    owner = start_owner(model)
    wait_until(lambda: len(model.starts) == 2)
    owner.send_signal(signal.SIGSTOP)
    os.kill(model.starts[1]["keeper"], signal.SIGKILL)
    kill(owner)
    assert model.starts[1]["child"] in model.alive
    end_left_servers(Workspace(model.toy.root), print)
    assert (model.alive, model.folders) == ([], [])


@pytest.mark.slow
def test_a_server_that_lost_its_keeper_too_is_ended_by_its_id_and_a_stranger_is_not(
    served, start_owner, monkeypatch
):
    monkeypatch.setattr("nightloop.models.serving.here.GRACE_SECONDS", 0.5)
    model = served("stubborn")
    owner, workspace = start_owner(model), Workspace(model.toy.root)
    owner.send_signal(signal.SIGSTOP)
    os.kill(model.starts[0]["keeper"], signal.SIGKILL)
    kill(owner)
    assert model.starts[0]["pid"] in model.alive

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        [left], reused = ServerFolder.all(workspace), ServerFolder.new(workspace)
        reused.write(left.read().model_copy(update={"folder": reused.path, "group": stranger.pid}))
        reused.release()
        assert "left by an earlier command" in model.toy.loop("stop").stderr
        wait_until(lambda: not model.alive)
        assert stranger.poll() is None
    assert not reused.path.exists()


@pytest.mark.slow
def test_a_job_that_nobody_comes_back_for_ends_itself(served, slurm, start_owner):
    model = served(serve=IN_SLURM)
    owner = start_owner(model, lease=3)
    [order] = model.toy.root.glob(".nightloop/servers/*/order.json")
    touched = order.stat().st_mtime_ns
    wait_until(lambda: order.stat().st_mtime_ns != touched)
    kill(owner)
    wait_until(lambda: not model.alive)
    assert not (slurm / "cancelled").exists()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_run_that_is_ended_by_a_signal_is_resumed_and_leaves_no_job(served, slurm, ending):
    model = served(serve=IN_SLURM)
    loading = model.toy.write("loading", "")
    arguments = ("run", "--problem", "toy", "--iters", 1, "--run-id", "r", "--json")
    run = model.toy.start(*arguments, PATH=os.environ["PATH"])
    wait_until(lambda: model.starts)
    run.send_signal(ending)
    finish(run)
    assert bool(model.alive) == (ending == signal.SIGKILL)
    loading.unlink()
    model.toy.pool.environment = replace(model.toy.pool.environment, image=model.toy.events("r")[0]["image"])
    assert model.run().statuses == ["promoted"]
    assert (len(model.starts), model.alive, model.folders) == (2, [], [])
