"""A stand-in for llama-server, with scripted replies: python stand_in_server.py PORT [QUIRK ...]

It works in the workspace, where it reads `replies.json` and adds to `starts.jsonl` and `requests.jsonl`.
"""

import json
import os
import signal
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT, QUIRKS = int(sys.argv[1]), sys.argv[2:]
KEY = "" if "ignores-key" in QUIRKS else os.environ.get("STAND_IN_KEY", "")
REPLIES = json.loads(Path("replies.json").read_bytes())


def append(name, entry):
    with Path(name).open("a", encoding="utf-8") as file:
        print(json.dumps(entry), file=file)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_loading = Path("loading").exists()
        self.answer(503 if is_loading else 200 if self.path in ("/health", "/v1/models") else 404, "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if KEY and self.headers["authorization"] != f"Bearer {KEY}":
            return self.answer(401, "{}")
        if "messages" not in json.loads(body):
            return self.answer(400, "{}")
        append("requests.jsonl", os.getpid())
        if Path("crash").exists():
            Path("crash").unlink()
            print("CUDA error: out of memory", flush=True)
            os._exit(7)
        text = REPLIES.pop(0) if len(REPLIES) > 1 else REPLIES[0]
        choice = {"index": 0, "delta": {"content": text.replace("<key>", KEY)}, "finish_reason": "stop"}
        chunk = json.dumps({"model": "small", "choices": [choice]})
        return self.answer(200, f"data: {chunk}\n\ndata: [DONE]\n\n", "text/event-stream")

    def answer(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


if "stubborn" in QUIRKS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "own-group" in QUIRKS:
    os.setpgid(0, 0)  # as under `timeout`
# vLLM, too, is several processes.
child = subprocess.Popen(["sleep", "600"], start_new_session="own-group" in QUIRKS)
start = {"pid": os.getpid(), "child": child.pid, "keeper": os.getppid(), "variables": dict(os.environ)}
append("starts.jsonl", start | {"cores": sorted(os.sched_getaffinity(0))})
print(f"loading the model, with the key {KEY}", flush=True)
if "broken" in QUIRKS:
    sys.exit("".join(f"tensor {number}\n" for number in range(500)) + "\x1b[31merror:\x1b[0m no model.gguf")
ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
