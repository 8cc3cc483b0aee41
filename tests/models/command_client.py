"""A user's `command` provider: asks the loopback server, and reports failures by exit code."""

import json
import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(sys.argv[1]))
body = {"model": os.environ["LOOP_MODEL"], "prompt": sys.stdin.buffer.read().decode("utf-8")}
headers = {"authorization": os.environ["LOOPBACK_KEY"]}
try:
    connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
except ConnectionRefusedError:
    sys.exit(69)
response = connection.getresponse()
answer = response.read().decode("utf-8")
if response.status != 200:
    print(answer, file=sys.stderr)
    sys.exit({401: 77, 429: 75}.get(response.status, 1))

reason = None
for line in answer.splitlines():
    if line.startswith("data: {"):
        for choice in json.loads(line.removeprefix("data: ")).get("choices", []):
            text = choice["delta"].get("content") or ""
            for call in choice["delta"].get("tool_calls", []):
                function = call["function"]
                text += f"\nTOOL: {function['name']} " if "name" in function else function["arguments"]
            sys.stdout.buffer.write(text.encode("utf-8"))
            reason = choice["finish_reason"]
sys.exit({"stop": 0, "tool_calls": 0, "length": 65}.get(reason, 1))
