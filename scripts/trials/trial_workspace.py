"""A throwaway workspace with an instant problem, shared by the benchmarks and the trials."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nightloop.config.cache import cache_folder

INSTANT_PROBLEM = {
    "problem.toml": 'direction = "min"\nseconds = 30\n'
    '[targets]\ndevelopment = ["a", "b"]\nconfirmation = ["c"]\n',
    "problem.py": "def load(target): return {'base': 100}\ndef evaluate(i, s): return i['base'] + abs(s)\n",
}


def instant_solver(excess: object) -> str:
    return f"import numpy\n\n\ndef solve(instance, seconds, seed):\n    return {excess}\n"


@dataclass(frozen=True)
class Trial:
    root: Path

    def write(self, relative: str, text: str) -> None:
        (self.root / relative).parent.mkdir(parents=True, exist_ok=True)
        (self.root / relative).write_text(text, encoding="utf-8")

    def add_instant_problem(self) -> None:
        for name, text in {**INSTANT_PROBLEM, "solver.py": instant_solver(10)}.items():
            self.write(f"problems/instant/{name}", text)

    def add_scripted_provider(self, sources: list[str], seconds: float = 0) -> None:
        """It offers the sources in turn after so many seconds, passes every review, and logs each call."""
        for number, source in enumerate(sources, start=1):
            self.write(
                f"replies/{number}", f"IDEA: [kind: scripted] Reply {number}.\n```python\n{source}```\n"
            )
        script = (
            f'cat > "last-$LOOP_PURPOSE"; echo "$LOOP_PURPOSE" >> calls; sleep {seconds}; '
            'if [ "$LOOP_PURPOSE" = generation ]; then cat "replies/$(grep -c generation calls)"; '
            'else echo "VERDICT: pass"; fi'
        )
        command = json.dumps(["sh", "-c", script])
        self.write(
            "loop.toml",
            f'[providers.s]\nkind = "command"\nfamily = "s"\nprice.call = 0.01\ncommand = {command}\n',
        )

    def start(self, *arguments: object) -> subprocess.Popen[str]:
        """With a scrubbed environment, so that no key of the user's is within reach."""
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root / "home"),
            "NIGHTLOOP_CACHE": str(cache_folder("images").parent),
        }
        command = [sys.executable, "-P", "-m", "nightloop", *map(str, arguments), "--json"]
        with (self.root / "log").open("a", encoding="utf-8") as log:
            return subprocess.Popen(
                command, cwd=self.root, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
            )

    def loop(self, *arguments: object) -> Any:
        return json.loads(self.start(*arguments).communicate()[0])

    def events(self, run_id: str, kind: str | None = None) -> list[Any]:
        ledgers = self.root.glob(f"runs/{run_id}/*/ledger.jsonl")
        lines = [line for path in ledgers for line in path.read_bytes().split(b"\n")[:-1]]
        return [event for event in map(json.loads, lines) if kind in (None, event["type"])]


@contextmanager
def trial() -> Iterator[Trial]:
    with tempfile.TemporaryDirectory(prefix="nightloop-trial-") as folder:
        yield Trial(Path(folder))
