"""A server on this machine. It is a stand-in, and its replies are scripted."""

import os
import socket
import threading
from types import SimpleNamespace

import psutil
import pytest

import nightloop
from nightloop.store.control import Control
from nightloop.store.workspace import Workspace
from tests.night.nights import EVAL_ONLY, night, slot, statuses
from tests.study.scripts import NEW, PROSE, direction
from tests.toy import proposal, solver, wait_until


@pytest.mark.slow
def test_a_server_answers_a_run_and_is_gone_afterwards_and_its_key_is_nowhere(served, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-of-another")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{unused.getsockname()[1]}")
    model = served()
    model.reply(f"{proposal(solver(5))}My key is <key>.\nVERDICT: pass")
    done = model.run()
    assert (done.code, done.statuses, done.json["spent_usd"]) == (0, ["promoted"], 0)
    assert "can take processor time from timed cells" in done.stderr
    [start] = model.starts
    assert (model.alive, model.folders) == ([], [])

    variables, root = start["variables"], model.toy.root
    assert (variables["CUDA_VISIBLE_DEVICES"], variables.get("OPENAI_API_KEY")) == ("1", None)
    key = variables["STAND_IN_KEY"]
    assert len(key) >= 32 and key not in f"{done.stdout} {done.stderr} {os.environ}"
    holders = [path.name for path in root.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
    assert holders == ["starts.jsonl"]
    log = root / ".nightloop/servers/local.log"
    assert "with the key [redacted]" in log.read_text(encoding="utf-8")
    assert log.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_nights_slots_share_one_server(served):
    model = served()
    model.toy.configure(slot(iters=1) + EVAL_ONLY + slot(iters=1))
    assert statuses(night(model.toy, "--json"))[:2] == ["completed", "completed"]
    assert all(model.toy.events(run, "call_ended")[0]["reply"] for run in ("n-1", "n-3"))
    assert (len(model.starts), model.alive) == (1, [])


@pytest.mark.slow
def test_a_study_and_its_runs_share_one_server(served):
    model = served()
    model.toy.write("question/PROBLEM_STATEMENT.md", "# Less excess\n\nProblem: toy\n")
    model.toy.write("question/references/notes.md", "Descent has not been tried.")
    model.reply("GAP: What counts as success?", direction("Descend"), NEW, proposal(solver(20)), PROSE)
    done = model.toy.loop("study", model.toy.root / "question", "--iters", 1, "--json")
    assert done.json["status"] == "completed", done.stdout
    assert list(model.toy.root.glob("runs/*/toy/candidates/c1"))
    assert (len(model.starts), model.alive) == (1, [])


@pytest.mark.slow
def test_python_gets_a_server_and_a_new_key_for_each_run(served):
    model = served()
    for _ in range(2):
        nightloop.run("toy", iters=1, workspace=model.toy.root)
        assert model.alive == []
    assert len({each["variables"]["STAND_IN_KEY"] for each in model.starts}) == 2
    assert set(model.lines("requests.jsonl")) == {each["pid"] for each in model.starts}


def test_what_asks_no_model_starts_nothing(served, monkeypatch):
    monkeypatch.setattr("nightloop.commands.doctor.diagnose", lambda name: None)
    model = served()
    model.toy.configure(EVAL_ONLY)
    assert model.run("--dry-run").json["obstacles"] == []
    assert "a run will start its server on this machine" in model.toy.loop("doctor").stdout
    assert statuses(night(model.toy, "--json")) == ["completed"]
    model.toy.run("--iters", 0)
    model.toy.run("--provider", "tuner")
    assert not (model.toy.root / ".nightloop/servers").exists()


@pytest.mark.slow
def test_a_failed_start_shows_the_end_of_the_log_asks_nobody_else_and_can_be_resumed(served):
    model = served("broken")
    model.toy.add_provider("paid", family="local", generation=[proposal(solver(5))])
    done = model.run()
    assert (done.code, done.json["status"], done.json["resumable"]) == (1, "provider_unavailable", True)
    assert (
        "tensor 499\nerror: no model.gguf\nnightloop: the server ended with status 1" in done.json["detail"]
    )
    assert "tensor 400" not in done.json["detail"]
    assert (model.alive, model.folders, model.toy.events("r", "call_started")) == ([], [], [])

    model.toy.configure(slot(iters=1))
    assert "error: no model.gguf" in night(model.toy).stderr

    model.toy.write("loop.toml", model.settings.replace('"broken"', '"mended"'))
    assert model.run().statuses == ["promoted"]


def test_what_a_server_has_put_in_the_background_is_gone_afterwards(served):
    model = served("broken", "own-group")
    assert model.run().json["status"] == "provider_unavailable"
    assert (len(model.starts), model.alive) == (1, [])


@pytest.mark.slow
def test_a_server_that_dies_is_started_again_and_no_paid_provider_stands_in(served, monkeypatch):
    monkeypatch.setattr("nightloop.models.routing.BACK_OFF_SECONDS", ())
    monkeypatch.setattr("nightloop.models.routing.RETRY_SECONDS", (0.3,))
    model = served()
    model.toy.add_provider("paid", family="local", generation=[proposal(solver(5))])
    model.toy.write("crash", "")
    done = model.run()
    assert done.statuses == ["promoted"]
    assert "CUDA error: out of memory" in done.stderr
    assert {call["provider"] for call in model.toy.events("r", "call_started")} == {"local"}
    assert (len(model.starts), model.alive) == (2, [])


@pytest.mark.slow
def test_a_server_that_only_stands_in_starts_when_it_is_needed(served):
    model = served()
    model.toy.add_provider("first", family="local", generation=[proposal(solver(8))])
    assert model.toy.run("--provider", "first", "--iters", 1, "--json").statuses == ["promoted"]
    assert model.starts == []
    model.toy.write(
        "loop.toml", model.settings.rpartition("command = ")[0] + 'command = ["./no-such-program"]'
    )
    assert model.run("--provider", "first").statuses == ["promoted"]
    assert (len(model.starts), model.alive) == (1, [])


def test_a_server_that_never_gets_ready_is_given_up(served):
    model = served(serve="ready_minutes = 0.005")
    model.toy.write("loading", "")
    assert "after ready_minutes = 0.005" in model.run().json["detail"]
    assert (model.alive, model.folders) == ([], [])


@pytest.mark.parametrize(("request_", "status"), [("pause", "paused"), ("stop", "no_work")])
def test_a_pause_or_a_stop_ends_the_wait_and_the_server(served, request_, status):
    model = served()
    model.toy.write("loading", "")
    ask = getattr(Control(Workspace(model.toy.root)), request_)
    threading.Thread(target=lambda: wait_until(lambda: model.starts) and ask()).start()
    assert model.run().json["status"] == status
    assert (len(model.starts), model.alive) == (1, [])


@pytest.mark.slow
def test_a_server_without_a_key_may_listen_on_loopback_alone(served, monkeypatch):
    model = served(serve="")
    assert model.run().statuses == ["promoted"]
    assert "STAND_IN_KEY" not in model.starts[0]["variables"]

    # No test opens a port to the network, so the system's table of sockets is changed in its place.
    real = psutil.net_connections
    everywhere = lambda kind: [  # noqa: E731
        SimpleNamespace(status=each.status, laddr=("0.0.0.0", each.laddr.port)) for each in real(kind)
    ]
    monkeypatch.setattr(psutil, "net_connections", everywhere)
    assert "listens beyond loopback, on 0.0.0.0" in model.run("--run-id", "open").json["detail"]
    assert model.alive == []


def test_a_missing_program_is_named_by_a_dry_run_and_by_a_run(served):
    model = served()
    model.toy.write(
        "loop.toml", model.settings.partition("command = ")[0] + 'command = ["no-llama", "{port}"]'
    )
    assert "'no-llama' was not found" in model.run("--dry-run").json["obstacles"][0]
    assert "cannot run no-llama: No such file" in model.run().json["detail"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_a_server_with_cores_of_its_own_shares_none_with_cells(served, monkeypatch):
    model, cores, seen = served(serve="cores = 1"), sorted(os.sched_getaffinity(0)), []

    def open_pool(*arguments, **options):
        seen.extend(sorted(os.sched_getaffinity(0)))
        return model.toy.pool

    monkeypatch.setattr("nightloop.engine.cells.isolation.open_pool", open_pool)
    assert "timed cells" not in model.run().stderr
    assert (seen, model.starts[0]["cores"]) == (cores[:-1], cores[-1:])
    assert sorted(os.sched_getaffinity(0)) == cores
