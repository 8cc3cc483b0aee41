"""A server on 127.0.0.1 whose bytes a test writes itself, for servers that differ from the makers'."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from nightloop.config.providers import ProviderSettings
from tests.models.loopback import KEY_VARIABLE

STOP = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def counted(prompt, reply=5):
    return {"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": reply}}


def events(*chunks, done=True):
    lines = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]
    return 200, "text/event-stream", lines + (["data: [DONE]\n\n"] if done else [])


def as_json(body, status=200):
    return status, "application/json", [json.dumps(body)]


def refusal(status, message, **more):
    return as_json({"error": {"message": message, **more}}, status)


ANSWER = events(delta(content="answer"), STOP)


@contextmanager
def serving(answer, pages=None, **overrides):
    """Yields the settings and a list of the requests for a reply. `pages` has the JSON of other paths."""
    bodies, pages = [], pages or {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(*(as_json(pages[self.path]) if self.path in pages else refusal(404, "Not Found")))

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if self.path in pages:
                return self.do_GET()
            bodies.append(body)
            return self.send(*(answer(body) if callable(answer) else answer))

        def send(self, status, content_type, pieces):
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.end_headers()
            with suppress(ConnectionError):
                for piece in pieces:
                    self.wfile.write(piece.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        values = {
            "kind": "openai-compatible",
            "family": "local",
            "model": "m",
            "base_url": f"http://127.0.0.1:{server.server_port}/v1",
            "api_key_env": KEY_VARIABLE,
        }
        try:
            yield ProviderSettings(**values | overrides), bodies
        finally:
            server.shutdown()
