"""A server on 127.0.0.1 that plays scripted replies in the Messages, Responses and Chat Completions formats.

    with Loopback(Scripted("first reply"), Scripted(status=429)) as server:
        transport = open_transport(server.settings("anthropic"))

The last reply repeats. In place of a reply, give a function from the `Received` request to one.
"""

import json
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from nightloop.config.providers import ProviderSettings
from tests.models import wire
from tests.models.clients import client_path

KEY_VARIABLE = "LOOPBACK_KEY"
KEY = "dummy-loopback-key-0123456789"


@dataclass(frozen=True)
class Scripted:
    text: str = "A scripted reply."
    """The reply, or the error's message."""
    status: int = 200
    ending: str = "complete"
    """Or: truncated, refusal, broken (closes early), error (an error event), stall (stops in mid-stream),
    hang (sends nothing), tool_call (asks to run `text` in a shell)."""
    thinking: str = ""
    calls: tuple[tuple[str, dict | str], ...] = ()
    """Native tool calls: each has a name, and arguments as a dict or as raw text. For the Responses API,
    a name such as "space/name" is a function in a namespace. A command prints them as TOOL lines."""
    error_type: str = "api_error"
    headers: dict[str, str] = field(default_factory=dict)
    resets_at: int | None = None
    model: str | None = None
    usage: bool = True
    """Reports 1,500 input tokens (300 read from a cache, 200 written to one) and 500 output tokens."""


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]
    raw: str

    @property
    def body(self):
        return json.loads(self.raw)


class Loopback(ThreadingHTTPServer):
    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = list(script) or [Scripted()]
        self.requests = []
        self.waiting = threading.Event()
        """Set when a hang or a stall begins."""
        self.abandoned = threading.Event()
        """Set when the client closes the connection that it was waiting on."""
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def settings(self, kind, **overrides):
        """Settings that point a transport here. The caller sets KEY_VARIABLE, and a temporary HOME."""
        anthropic = kind in ("claude-cli", "anthropic")
        values = {
            "kind": kind,
            "family": "anthropic" if anthropic else "openai",
            "model": "claude-opus-5" if anthropic else "gpt-6-astra",
            "base_url": self.url if anthropic else f"{self.url}/v1",
            "api_key_env": KEY_VARIABLE,
        }
        if kind == "command":
            client = Path(__file__).with_name("command_client.py")
            values["command"] = [sys.executable, "-IS", str(client), str(self.server_port)]
        elif kind.endswith("-cli"):
            values["command"] = [str(client_path(kind))]
        return ProviderSettings(**values | overrides)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return reply(request) if callable(reply) else reply

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._begin(426, {"content-length": "0"})  # Makes Codex give up on WebSockets at once.

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"])).decode("utf-8")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path.partition("?")[0], headers, raw)
        reply = self.server.answer(request)
        if reply.status != 200:
            self._send_error(reply)
        elif reply.ending != "hang":
            self._begin(200, {"content-type": "text/event-stream", **reply.headers})
            self.wfile.write(wire.stream(request, reply).encode("utf-8"))
        if reply.ending in ("hang", "stall"):
            self._wait_for_client_to_leave()

    def _send_error(self, reply):
        error = {"type": reply.error_type, "code": reply.error_type, "message": reply.text}
        if reply.resets_at:
            error["resets_at"] = reply.resets_at
        body = json.dumps({"type": "error", "error": error}).encode("utf-8")
        headers = {"content-type": "application/json", "content-length": str(len(body))}
        self._begin(reply.status, headers | reply.headers)
        self.wfile.write(body)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _wait_for_client_to_leave(self):
        self.server.waiting.set()
        try:
            self.rfile.read(1)
        finally:
            self.server.abandoned.set()

    def log_message(self, *_):
        pass
