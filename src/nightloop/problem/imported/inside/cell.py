"""The `solve` of an imported task's cell: it runs the task's evaluator on the program, and reports back."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .scores import SCORE, Result, is_number, read_result, sorted_out

LIBRARY = Path(__file__).parents[1]
ROOT = LIBRARY.parent
MAX_ARTEFACT_CHARACTERS = 600
MAX_ARTEFACTS = 12
_KEYS_OF_A_RESULT = {SCORE, "status", "metrics", "error"}
_SCRIPTS = (".sh", ".py", ".json", ".yaml", ".yml", ".toml")


def solve(instance: dict[str, Any], seconds: float, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        evaluation = Evaluation(json.loads((ROOT / "task.json").read_bytes()), seed, Path(scratch))
        result = evaluation.run(instance["mode"])
    for name, text in list(result.artefacts.items())[-MAX_ARTEFACTS:]:
        print(f"{name}: {_short(evaluation.readable(text))}", file=sys.stderr)
    metrics = {name: value if math.isfinite(value) else None for name, value in result.metrics.items()}
    if metrics:  # These become the solver's counters, for which they need a line of their own.
        print(f"\n{json.dumps(metrics)}", file=sys.stderr)
    return {"seed": seed, "metrics": metrics, "error": _short(evaluation.readable(result.error))}


class Evaluation:
    def __init__(self, task: dict[str, Any], seed: int, scratch: Path) -> None:
        self._task, self._scratch = task, scratch
        self._evaluator = ROOT / "task" / task["evaluator"]
        self._program = ROOT / task["program"]
        (scratch / "processes").mkdir()
        self._variables = {
            **os.environ,
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(LIBRARY), os.environ.get("PYTHONPATH")])),
            "MPLBACKEND": "Agg",
            **task["variables"],
            "LOOP_SEED": str(seed),
            "LOOP_PROCESSES": str(scratch / "processes"),
        }

    def run(self, mode: str) -> Result:
        if self._task["interface"] == "script":
            return self._run_script(mode)
        return self._call_function() if self._task["interface"] == "function" else self._read_results()

    def readable(self, text: str) -> str:
        """Call the program by the name under which its author knows it."""
        return text.replace(str(self._program), self._program.name.removeprefix("nightloop_"))

    def _call_function(self) -> Result:
        written, thresholds = self._scratch / "result.json", json.dumps(self._task["stage_thresholds"])
        command = [sys.executable, "-m", "nightloop_inside.stages", self._evaluator, self._program]
        status = self._start([*command, thresholds, written])
        if not written.exists():
            return Result(error=f"the evaluator ended with status {status}, and gave no result")
        return Result(**json.loads(written.read_bytes()))

    def _read_results(self) -> Result:
        """What this evaluator prints is dropped, since it often prints its private metrics."""
        results, errors = self._scratch / "results", self._scratch / "errors"
        results.mkdir()
        command = [sys.executable, self._evaluator, "--program_path", self._program, "--results_dir", results]
        with errors.open("wb") as file:
            status = self._start([*command, *self._task["arguments"]], stdout=subprocess.DEVNULL, stderr=file)
        verdict, written = _object_in(results / "correct.json"), _object_in(results / "metrics.json")
        if verdict is None or (written is None and verdict.get("correct") is True):
            name = "correct.json" if verdict is None else "metrics.json"
            cause = _last_traceback(errors.read_text("utf-8", "replace"))
            return Result(error=f"the evaluator ended with status {status} and no usable {name}. {cause}")
        entries = dict(written or {})
        public = entries.pop("public") if isinstance(entries.get("public"), dict) else {}
        public.pop(SCORE, None)
        result = sorted_out({**public, **entries})
        if verdict.get("correct") is not True:
            result.error = f"the evaluator reports correct: false. {verdict.get('error') or ''}".strip()
        elif SCORE not in result.metrics:
            result.error = f"metrics.json has no number called {SCORE}"
        return result

    def _run_script(self, mode: str) -> Result:
        self._make_scripts_plain()
        self._point_at_this_folder()
        printed = self._scratch / "printed"
        with printed.open("wb") as file:
            status = self._start(["bash", self._evaluator, self._program, mode], stdout=file)
        text = printed.read_text("utf-8", "replace")
        answer = _last_object(text)
        result = read_result(answer) if answer else Result()
        if status or not answer:
            cause = result.error or text[-300:].strip()
            lack = "" if answer else ", and printed no JSON object"
            return Result(error=f"{self._evaluator.name} ended with status {status}{lack}. {cause}".strip())
        # An artefact may be called status too, and says nothing about the evaluation.
        if result.artefacts.get("status") == (word := answer.get("status")):
            result.artefacts.pop("status", None)
        if word not in (None, "success") and not is_number(word):
            result.error = (
                f"its status is {word}. {result.error or result.artefacts.get('error', '')}".strip()
            )
        return result

    def _make_scripts_plain(self) -> None:
        """A shell cannot read a byte-order mark or CRLF line ends. A script that packs a binary is left."""
        for path in {self._evaluator, *(ROOT / "task").rglob("*.sh")}:
            if path.is_file() and b"\0" not in (data := path.read_bytes()):
                path.write_bytes(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b""))

    def _point_at_this_folder(self) -> None:
        """The task names the folder of its own container, which cannot be made in a read-only sandbox."""
        if not (folder := self._task["container_folder"]):
            return
        pattern = re.compile(rb"(?<![\w/.})])" + re.escape(folder.encode()) + rb"(?![\w.-])")
        for path in self._evaluator.parent.rglob("*"):
            if path.suffix in _SCRIPTS and path.is_file():
                path.write_bytes(pattern.sub(bytes(self._evaluator.parent), path.read_bytes()))

    def _start(self, command: list[Any], **streams: Any) -> int:
        done = subprocess.run(
            command, cwd=self._evaluator.parent, env=self._variables, check=False, **streams
        )
        return done.returncode


def _object_in(path: Path) -> dict[str, Any] | None:
    """The file is read whole or not at all. A piece of one that was cut short could be a private metric."""
    try:
        found = json.loads(path.read_text("utf-8-sig", "replace"))
    except (OSError, ValueError):
        return None
    return found if isinstance(found, dict) else None


def _last_object(text: str) -> dict[str, Any] | None:
    """Find the last JSON object that starts a line and has the keys of a result, or else the last of any.

    The program may have printed something before the result, and the script may log something after it.
    """
    objects: list[dict[str, Any]] = []
    end = 0
    for start in re.finditer(r"(?m)^[ \t]*(?=\{)", text):
        if start.end() >= end:
            try:
                found, end = json.JSONDecoder().raw_decode(text, start.end())
            except ValueError:
                continue
            objects.append(found)
    results = [each for each in objects if each.keys() & _KEYS_OF_A_RESULT] or objects
    return results[-1] if results else None


def _last_traceback(errors: str) -> str:
    tracebacks = re.findall(r"(?m)^Traceback .*\n(?: .*\n)+.*|^(?: .*\n)*\S*(?:Error|: error): .*", errors)
    return str(tracebacks[-1][-300:]) if tracebacks else ""


def _short(text: str) -> str:
    text, half = text.encode(errors="replace").decode(), MAX_ARTEFACT_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]} [cut] {text[-half:]}"
