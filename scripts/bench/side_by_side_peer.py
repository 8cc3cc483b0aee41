"""OpenEvolve's arm of side_by_side.py. A loopback server passes on its prompts and runs its programs."""

import json
import os
import statistics
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from side_by_side_arms import BYTES_PER_TOKEN, Arm, Cells, Result

from nightloop.engine.cells.instances import Instances
from nightloop.models.transports.contract import Request
from nightloop.models.transports.registry import API_PRESETS, PRESETS, open_transport
from nightloop.problem.solver import Solver

HOURS = 3600
SEED = 1
"""Every program runs each development target once, as evaluators for OpenEvolve usually do."""

RULES = """
## Rules

The solver is one Python file that defines `solve(instance, seconds, seed)`. It has {seconds:g} seconds on
one core, with no network, and can import numpy, {requirements}. It should `yield` a feasible solution
early, then each better one; the last to arrive in time is scored. Imports and an optional `warm_up()` run
before the clock starts, so call every `@numba.njit(cache=True)` function from there. Draw all randomness
from `seed`. A line of JSON numbers that it prints is shown to you. The final solver is tested on fresh
seeds and unseen instances.

`combined_score` is 100 plus the mean gain over the first program, in percent, or 0 if a run fails.
"""
EVALUATOR = """\
import json
import urllib.request

from openevolve.evaluation_result import EvaluationResult


def evaluate(path):
    with open(path) as file:
        body = json.dumps({{"source": file.read()}}).encode()
    with urllib.request.urlopen("{address}/evaluate", body) as response:
        return EvaluationResult(**json.load(response))
"""


class Peer:
    def __init__(self, cells: Cells, provider: str) -> None:
        self.result = Result()
        self._cells = cells
        self._settings = {**PRESETS, **API_PRESETS, **cells.workspace.config.providers}[provider]
        self._transport = open_transport(self._settings)
        targets = cells.problem.manifest.targets.development
        instances = Instances(cells.workspace.targets(cells.problem))
        self._tasks = [(instances.named(target).values, SEED) for target in targets]
        self._first_values: list[float] = []

    def complete(self, body: dict[str, Any]) -> dict[str, Any]:
        system, prompt = (message["content"] for message in body["messages"])
        request = Request("generation", system, prompt, self._settings.timeout_seconds, role="author")
        reply = self._transport.call(request, threading.Event())
        if reply.failure:
            raise RuntimeError(reply.failure.detail)
        self.result.replies += 1
        self.result.tokens_read += reply.input_tokens or len((system + prompt).encode()) // BYTES_PER_TOKEN
        self.result.tokens_written += reply.output_tokens or len(reply.text.encode()) // BYTES_PER_TOKEN
        return {"choices": [{"index": 0, "message": {"role": "assistant", "content": reply.text}}]}

    def evaluate(self, body: dict[str, Any]) -> dict[str, Any]:
        scores = [row[0] for row in self._cells.run([Solver.from_source(body["source"])], self._tasks)]
        if failure := next((each.failure for each in scores if each.failure), None):
            error = f"{failure.kind}: {failure.detail}"
            return {"metrics": {"combined_score": 0.0}, "artifacts": {"error": error}}
        values = [each.value for each in scores if each.value is not None]
        self._first_values = self._first_values or values
        gain = statistics.fmean(1 - new / old for new, old in zip(values, self._first_values, strict=True))
        runs = "\n".join(f"value {each.value:.8g}, counters {json.dumps(each.counters)}" for each in scores)
        return {"metrics": {"combined_score": 100 + 100 * gain}, "artifacts": {"runs": runs}}


def _server(peer: Peer) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = peer.evaluate(body) if self.path == "/evaluate" else peer.complete(body)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def _config(cells: Cells, address: str) -> dict[str, Any]:
    """There are few iterations, so one island. The programs are long, so a prompt shows fewer of them."""
    manifest = cells.problem.manifest
    rules = RULES.format(seconds=manifest.seconds, requirements=", ".join(manifest.requirements))
    return {
        "language": "python",
        "max_code_length": 200_000,
        "llm": {"api_base": address, "api_key": "unused", "models": [{"name": "m"}], "timeout": HOURS},
        "prompt": {
            "system_message": cells.problem.brief + rules,
            "num_top_programs": 1,
            "num_diverse_programs": 1,
        },
        "database": {"num_islands": 1},
        "evaluator": {"timeout": HOURS, "cascade_evaluation": False, "parallel_evaluations": 2},
    }


def run_openevolve(arm: Arm, provider: str, replies: int, program: str) -> Result:
    with closing(Cells(arm)) as cells:
        peer = Peer(cells, provider)
        with _server(peer) as server:
            address = f"http://127.0.0.1:{server.server_port}"
            files = {
                "start.py": cells.problem.starting_solver.source,
                "evaluator.py": EVALUATOR.format(address=address),
                "config.yaml": json.dumps(_config(cells, address)),
            }
            for name, text in files.items():
                (arm.folder / name).write_text(text, encoding="utf-8")
            options = ["--config", "config.yaml", "--output", "output", "--iterations", str(replies)]
            environment = {"PATH": os.environ["PATH"], "HOME": str(arm.folder)}  # it needs no key
            command = [program, "start.py", "evaluator.py", *options]
            subprocess.run(command, cwd=arm.folder, env=environment, check=True)
            server.shutdown()
    best = arm.folder / "output" / "best"
    metrics = json.loads((best / "best_program_info.json").read_bytes())["metrics"]
    peer.result.solver = (best / "best_program.py").read_text(encoding="utf-8")
    peer.result.claimed_gain = metrics["combined_score"] / 100 - 1
    peer.result.cell_seconds = cells.seconds_held
    return peer.result
