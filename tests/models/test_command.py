"""The command transport, and the promises about child processes that it shares with the CLIs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from nightloop.config.providers import ProviderSettings
from nightloop.models.transports.failures import MAX_REPLY_BYTES
from nightloop.models.transports.registry import open_transport
from tests.models.loopback import Loopback, Scripted

HOST = """
import sys, threading
from nightloop.config.providers import ProviderSettings
from nightloop.models.transports.registry import open_transport
from nightloop.models.transports.contract import Request
transport = open_transport(ProviderSettings.model_validate_json(sys.argv[1]))
request = Request("generation", "s", "p", 600)
threading.Thread(target=transport.call, args=(request, threading.Event())).start()
"""


def python(code, **settings):
    return ProviderSettings(kind="command", family="f", command=[sys.executable, "-ISc", code], **settings)


def as_grandchild(server, script='trap "" TERM HUP; "$@"; echo'):
    """The loopback client under a shell. The server sees its connection close when it dies."""
    client = server.settings("command").command
    return server.settings("command", command=["/bin/sh", "-c", script, "sh", *client])


def test_it_gets_the_prompt_the_purpose_and_the_users_environment_and_folder(ask, monkeypatch, home):
    monkeypatch.setenv("MINE", "kept")
    monkeypatch.chdir(home)
    code = (
        "import os, sys; print(os.environ['LOOP_PURPOSE'], os.environ['MINE'], os.getcwd(), sys.stdin.read())"
    )
    reply = ask(python(code), "Prompt.", system="System.")
    assert reply.text == f"generation kept {Path.cwd()} System.\n\nPrompt.\n"
    assert reply.cost_usd is None


def test_a_large_prompt_neither_blocks_nor_has_to_be_read(ask):
    prompt = "é" * 500_000
    assert (
        ask(ProviderSettings(kind="command", family="f", command=["/bin/cat"]), prompt, system="").text
        == prompt
    )
    assert ask(python("print('unread')"), prompt).text == "unread\n"


def test_output_is_bounded(ask):
    reply = ask(python("while True: print('x' * 9999)"))
    assert (reply.failure.kind, len(reply.text)) == ("truncated", MAX_REPLY_BYTES)

    reply = ask(python("import sys; sys.exit('x' * 9_000_000 + 'the cause')"))
    assert reply.failure.detail.startswith("the command ended with exit code 1")
    assert reply.failure.detail.endswith("the cause")
    assert len(reply.failure.detail) < 2100


def test_any_key_in_its_environment_is_redacted(ask, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "dummy-inherited-key-value")
    assert ask(python("import os; print(os.environ['SOME_API_KEY'])")).text == "[redacted]\n"


def test_a_command_that_cannot_start_is_not_charged(ask):
    settings = ProviderSettings(kind="command", family="f", command=["no-such-program"], price={"call": 1})
    assert "'no-such-program' cannot be run" in open_transport(settings).check()
    reply = ask(settings)
    assert (reply.failure.kind, reply.cost_usd) == ("unreachable", 0)


def test_cancel_kills_a_grandchild(ask):
    cancel = Event()
    with Loopback(Scripted(ending="hang")) as server, ThreadPoolExecutor() as pool:
        pool.submit(ask, as_grandchild(server), cancel=cancel)
        assert server.waiting.wait(60)
        cancel.set()
        assert server.abandoned.wait(5)


def test_what_a_command_leaves_running_is_killed_and_does_not_hold_up_the_reply(ask, home):
    script = '"$@" & until [ -e "$HOME/go" ]; do /bin/sleep 0.05; done; echo done'
    with Loopback(Scripted(ending="hang")) as server, ThreadPoolExecutor() as pool:
        call = pool.submit(ask, as_grandchild(server, script))
        assert server.waiting.wait(60)
        (home / "go").touch()
        assert (call.result().failure, call.result().text) == (None, "done\n")
        assert server.abandoned.wait(5)


@pytest.mark.parametrize("kind", ["command", "claude-cli", "codex-cli"])
def test_no_client_outlives_a_killed_host(kind, monkeypatch, home):
    monkeypatch.setenv("TMPDIR", str(home))
    with Loopback(Scripted(ending="hang")) as server:
        settings = as_grandchild(server) if kind == "command" else server.settings(kind)
        with subprocess.Popen([sys.executable, "-c", HOST, settings.model_dump_json()]) as host:
            try:
                assert server.waiting.wait(60)
                assert not server.abandoned.is_set()
            finally:
                host.kill()
        assert server.abandoned.wait(5)
