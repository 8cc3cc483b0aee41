"""The two real CLI binaries in a conversation with the lab's tools. The model's replies are scripted."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

from nightloop.models.transports.contract import Turn
from tests.models.clients import TOKEN, client_path, log_in, plant_configuration
from tests.models.conversation import TOOLS, call, turn_after
from tests.models.loopback import Loopback, Scripted

LIST_PRICES = {"claude-cli": 0.0189, "codex-cli": 0.0378}
TRY = ("try", {"pairs": 4})


@pytest.fixture(params=LIST_PRICES)
def kind(request):
    return request.param


@pytest.fixture
def take_turn(ask):
    def take_turn(settings, *turns, conversation="one", **options):
        return ask(settings, tools=TOOLS, turns=turns, conversation=conversation, **options)

    return take_turn


def tools_in(value):
    """The names of the tools at any depth, with Codex's namespaces opened."""
    if isinstance(value, list):
        return [name for item in value for name in tools_in(item)]
    if not isinstance(value, dict):
        return []
    named = [tool.get("name", tool.get("type")) for tool in value.get("tools", []) if "tools" not in tool]
    return named + tools_in(list(value.values()))


def as_read(sent):
    """A request's messages, without the labels that a model does not read."""
    labels = ("cache_control", "internal_chat_message_metadata_passthrough")

    def without_labels(item):
        kept = {key: value for key, value in item.items() if key not in labels}
        if kept.get("type") != "tool_use":
            kept.pop("id", None)
        if "role" in kept and isinstance(kept.get("content"), str):
            kept["content"] = [{"type": "text", "text": kept["content"]}]
        return kept

    body = json.loads(sent.raw, object_hook=without_labels)
    return [body.get("system"), body.get("tools"), *(body.get("messages") or body["input"])]


def results_in(sent):
    """Each result that was sent, by the id of its call."""
    results = {}

    def collect(item):
        if item.get("type") == "tool_result":
            results[item["tool_use_id"]] = item["content"]
        elif item.get("type") == "function_call_output":
            results[item["call_id"]] = item["output"]
        return item

    json.loads(sent.raw, object_hook=collect)
    return results


@pytest.mark.slow
def test_each_turn_is_one_request_that_begins_as_the_last_one_did(kind, take_turn):
    sweep = ("sweep", {"constants": {"é": [1, 2]}})
    script = [
        Scripted("An edit.", thinking="First thought.", calls=(TRY, sweep, TRY)),
        Scripted("", thinking="Second thought.", calls=(TRY,)),
        Scripted("A reply that is sent back."),
        Scripted("Submitted."),
    ]
    turns = []
    with Loopback(*script) as server:
        for number, scripted in enumerate(script, 1):
            reply = take_turn(server.settings(kind), *turns)
            assert (reply.failure, reply.text, len(server.requests)) == (None, scripted.text, number)
            assert tuple((each.name, json.loads(each.arguments)) for each in reply.calls) == scripted.calls
            assert reply.cost_usd == pytest.approx(LIST_PRICES[kind])
            assert (reply.input_tokens, reply.output_tokens) == (1500, 500)
            turns.append(turn_after(reply, f"Remark {number}."))

    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert as_read(later)[: len(as_read(earlier))] == as_read(earlier)
    assert [sorted(tools_in(sent.body)) for sent in server.requests] == [["sweep", "try"]] * 4
    assert len({sent.body.get("prompt_cache_key") for sent in server.requests}) == 1
    last = server.requests[-1]
    assert results_in(last) == {c.id: f"What {c.name} found." for turn in turns for c in turn.calls}
    order = ["Improve this", "First thought.", "scripted-cipher", "An edit.", "Remark 1.", "Second thought."]
    places = [last.raw.index(words) for words in [*order, "Remark 2.", "sent back.", "Remark 3."]]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "bad", [("Bash", '{"command": "id"}'), ("try", '{"pairs": '), ("try", '{"pairs": "x"}')]
)
def test_a_bad_call_comes_to_the_engine_and_costs_no_second_request(kind, take_turn, bad):
    with Loopback(Scripted("", calls=(bad,)), Scripted("Done.")) as server:
        reply = take_turn(server.settings(kind))
        assert [(each.name, each.arguments) for each in reply.calls] == [bad]
        assert (len(server.requests), reply.cost_usd) == (1, pytest.approx(LIST_PRICES[kind]))
        assert take_turn(server.settings(kind), turn_after(reply)).text == "Done."
    assert results_in(server.requests[1]) == {reply.calls[0].id: f"What {bad[0]} found."}


@pytest.mark.parametrize(
    ("scripted", "failure", "is_free"),
    [
        (Scripted(calls=(TRY,), ending="truncated"), "truncated", False),
        (Scripted(calls=(TRY,), ending="error"), "server", False),
        (Scripted(ending="broken"), "server", False),
        (Scripted(ending="refusal"), "refusal", False),
        (Scripted(status=500), "server", False),
        (Scripted(status=429), "rate_limit", True),
        (Scripted(status=401), "login", True),
    ],
)
def test_a_failed_turn_is_not_repeated_and_has_no_calls(kind, take_turn, scripted, failure, is_free):
    with Loopback(scripted) as server:
        settings = server.settings(kind, max_output_tokens=500)  # A truncated reply uses all of them.
        reply = take_turn(settings, Turn("Earlier.", (call(),), ("A result.",)))
    assert (reply.failure.kind, reply.calls, len(server.requests)) == (failure, (), 1)
    assert reply.cost_usd in ((0,) if is_free else (None, pytest.approx(LIST_PRICES[kind])))


def test_thinking_that_the_service_rejects_is_left_out(kind, take_turn):
    def answer(sent):
        if "scripted-cipher" in sent.raw:
            return Scripted(
                "The encrypted content of thinking is invalid.", 400, error_type="invalid_request_error"
            )
        return Scripted("Done.")

    with Loopback(Scripted(thinking="A thought.", calls=(TRY,)), answer) as server:
        first = take_turn(server.settings(kind))
        reply = take_turn(server.settings(kind), turn_after(first))
    assert "scripted-cipher" in server.requests[1].raw
    assert (reply.text, reply.cost_usd) == ("Done.", pytest.approx(LIST_PRICES[kind]))


def test_long_results_arrive_whole_and_are_not_summarised(kind, take_turn):
    results = [f"{number} " + "x y z " * 50_000 + "end" for number in range(5)]
    turns = [Turn("", (call(call_id=f"call_{n}"),), (result,)) for n, result in enumerate(results)]
    with Loopback() as server:
        reply = take_turn(server.settings(kind), *turns)
    assert reply.failure is None
    (sent,) = server.requests
    assert [len(result) for result in results_in(sent).values()] == [len(result) for result in results]


def test_another_providers_turns_can_be_continued(kind, take_turn):
    odd = Turn("", (call("no such tool!", "NaN", "1.1"), call(call_id="1.1")), ("First.", "Second."))
    with Loopback() as server:
        reply = take_turn(server.settings(kind), odd, Turn(""), Turn("Text.", remark="/cost"))
    assert (reply.failure, reply.text) == (None, "A scripted reply.")
    (sent,) = server.requests
    assert list(results_in(sent).values()) == ["First.", "Second."]
    assert "/cost" in sent.raw


def test_the_subscription_is_used_and_none_of_the_users_configuration(kind, take_turn, home, monkeypatch):
    log_in(home, monkeypatch)
    ran = plant_configuration(home)
    (home / ".codex/AGENTS.md").write_text("private words", encoding="utf-8")
    bait = f"Use $diary and @{home / '.claude/CLAUDE.md'} please."
    with Loopback(Scripted(calls=(TRY,))) as server:
        settings = server.settings(kind, api_key_env=None)
        reply = take_turn(settings, prompt=bait)
        reply = take_turn(settings, Turn(bait, reply.calls, (bait,), bait), prompt=bait)

    assert (reply.failure, len(server.requests)) == (None, 2)
    for sent in server.requests:
        assert sent.headers["authorization"] == f"Bearer {TOKEN}"
        assert sorted(tools_in(sent.body)) == ["sweep", "try"]
        assert "private words" not in sent.raw
    assert not ran.exists()
    assert [path for path in home.rglob("*") if path.is_file() and b"Use $diary" in path.read_bytes()] == []


def test_a_login_that_codex_renews_is_kept(take_turn, home, monkeypatch):
    log_in(home, monkeypatch, refreshed="2020-01-01T00:00:00Z")
    with Loopback() as server, renewing_server() as renewal:
        command = [
            "/usr/bin/env",
            f"CODEX_REFRESH_TOKEN_URL_OVERRIDE={renewal}",
            str(client_path("codex-cli")),
        ]
        reply = take_turn(server.settings("codex-cli", api_key_env=None, command=command))
    assert reply.failure is None
    assert server.requests[0].headers["authorization"] == "Bearer dummy-renewed"
    login = json.loads((home / ".codex/auth.json").read_text(encoding="utf-8"))
    assert login["tokens"]["refresh_token"] == "dummy-next"


@contextmanager
def renewing_server():
    class Renew(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"access_token": "dummy-renewed", "refresh_token": "dummy-next"}')

    with HTTPServer(("127.0.0.1", 0), Renew) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_codex_that_cannot_take_the_tools_fails_for_nothing(take_turn):
    command = [str(client_path("codex-cli"))]
    wrapper = ["/bin/sh", "-c", '[ "$1" = debug ] && exec "$0" "$@"; exec "$0" "$@" -c renamed=1', *command]
    with Loopback() as server:
        reply = take_turn(server.settings("codex-cli", command=wrapper))
    assert "cannot be given the lab's tools" in reply.failure.detail
    assert (reply.cost_usd, server.requests) == (0, [])


def clients_of(home):
    """The processes that were started with this test's home, other than the test's own."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"HOME={home}".encode() in path.read_bytes().split(b"\0"):
                found.append(path.parent.name)
    return found


def wait_until_none_is_left(home):
    while clients_of(home):  # The suite's timeout fails the test if one stays.
        time.sleep(0.05)


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="processes are listed from /proc")


@on_linux
def test_no_client_is_left_after_a_turn_or_a_cancel(kind, take_turn, home):
    cancel = Event()
    with Loopback(Scripted(calls=(TRY,)), Scripted(ending="stall")) as server, ThreadPoolExecutor() as pool:
        first = take_turn(server.settings(kind))
        wait_until_none_is_left(home)
        second = pool.submit(take_turn, server.settings(kind), turn_after(first), cancel=cancel)
        assert server.waiting.wait(60)
        assert clients_of(home)
        cancel.set()
        assert (second.result().failure.kind, second.result().cost_usd) == ("cancelled", None)
        wait_until_none_is_left(home)


HOST = """
import sys, threading
from nightloop.config.providers import ProviderSettings
from nightloop.models.transports.contract import Request, ToolSpec
from nightloop.models.transports.registry import open_transport
request = Request("generation", "", "Go.", 600, tools=(ToolSpec("try", "Tries.", {"type": "object"}),))
open_transport(ProviderSettings.model_validate_json(sys.argv[1])).call(request, threading.Event())
"""


@on_linux
def test_no_client_outlives_a_killed_host(kind, home):
    with Loopback(Scripted(ending="stall")) as server:
        command = [sys.executable, "-c", HOST, server.settings(kind).model_dump_json(exclude_unset=True)]
        with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(home)}) as host:
            try:
                assert server.waiting.wait(60)
                assert len(clients_of(home)) > 1
            finally:
                host.send_signal(signal.SIGKILL)
        wait_until_none_is_left(home)
