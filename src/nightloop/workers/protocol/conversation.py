"""The host's side of the harness's protocol. After `hello`, any line may be the solver's forgery."""

import base64
import contextlib
import json
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from nightloop.errors import MachineError
from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.problem.solver import Solver
from nightloop.store.measurements import ProcessorTime
from nightloop.workers.pool import Answer, Cell
from nightloop.workers.processor import processor_time
from nightloop.workers.protocol import seccomp
from nightloop.workers.protocol.answers import AnswerSample
from nightloop.workers.protocol.channel import LOG_END, MB, Channel, Line, SolverFailed, now
from nightloop.workers.sandbox import Box, harness_message, max_processes, scratch_mb

MAX_ANSWER = 8 * MB
MAX_CACHE = 64 * MB
START_SECONDS = 60.0
STOP_SECONDS = 5.0

_SECCOMP = {
    with_gpu: {machine: seccomp.program(machine, with_gpu).hex() for machine in seccomp.MACHINES}
    for with_gpu in (False, True)
}
_REPORTED_KINDS = {
    "import_error",
    "warm_up",
    "build",
    "crash",
    "bad_answer",
    "memory",
    "process_limit",
    "scratch_limit",
}
_SIGNALS = {str(-number): number.name for number in signal.Signals}
_LAST_WORDS = {b"stopped", b"exited", b"done", b"failed"}


@dataclass(frozen=True)
class Terms:
    isolated: bool
    memory_mb: int
    warm_up_seconds: float
    size: CellSize = ONE_CORE


class Conversation:
    """Each is used once, to `build` or to `solve`. Both raise SolverFailed for the solver's own faults."""

    def __init__(self, box: Box, terms: Terms, cancel: threading.Event, *, build_only: bool = False) -> None:
        self.answers = AnswerSample()
        self.seconds_used = 0.0
        self._host_seconds = 0.0
        self._box = box
        self._terms = terms
        self._build_only = build_only
        self._channel = Channel(box, cancel, MAX_CACHE if build_only else MAX_ANSWER)
        self._private_folders: list[str] = []
        self._first_step = "importing it and warm_up()"

    @property
    def log(self) -> str:
        return self._without_paths(self._channel.log)

    @property
    def processor(self) -> ProcessorTime | None:
        return processor_time(self._channel.readings, self._host_seconds)

    def build(self, solver: Solver) -> bytes:
        with self._keeping_last_prints(), self._noticing_silent_end():
            self._open(solver, cache=b"", seconds=0, needs_numpy=False)
            return self._await_warm_up(b"cache").text

    def solve(self, cell: Cell, cache: bytes) -> None:
        with self._keeping_last_prints(), self._noticing_silent_end():
            self._open(cell.solver, cache, cell.seconds, cell.instance.has_arrays, cell.script)
            self._await_warm_up(b"ready")
            started = self._channel.send(
                json.dumps([cell.seconds, cell.seed]).encode(), b"\n", cell.instance.data
            )
            host_before = time.thread_time()
            try:
                self._collect_answers(started, started + cell.seconds)
            finally:
                self.seconds_used = min(now() - started, cell.seconds)
                self._host_seconds = time.thread_time() - host_before

    def _open(
        self, solver: Solver, cache: bytes, seconds: float, needs_numpy: bool, script: Solver | None = None
    ) -> None:
        if any(path.startswith("tree/") for path in solver.files):  # a program or a repository
            self._first_step = "its build"
        job = asdict(self._terms) | asdict(self._box.confinement)
        job |= {
            "files": _encoded(solver),
            "script": _encoded(script) if script else {},
            "build_only": self._build_only,
            "needs_numpy": needs_numpy,
            "seccomp": _SECCOMP[self._terms.size.gpus > 0],
            "log_end": LOG_END.decode(),
            "lifetime": 2 * START_SECONDS + self._terms.warm_up_seconds + seconds,
        }
        self._channel.send(harness_message(compiled=self._box.has_our_python))
        self._channel.send(json.dumps(job).encode())
        self._channel.send(cache)
        self._channel.send(self._channel.password)
        line = self._channel.next_line(now() + START_SECONDS)
        if line is None or line.word != b"hello":
            self._finish_log()
            cause = self.log.strip()[-500:] or (line.text.decode() if line else "it did not answer")
            raise MachineError(f"the sandbox did not start: {cause}")
        self._private_folders = sorted(json.loads(line.text), key=len, reverse=True)

    def _await_warm_up(self, word: bytes) -> Line:
        line = self._channel.next_line(now() + self._terms.warm_up_seconds)
        if line is None:
            self._stop()
            limit = self._terms.warm_up_seconds
            raise SolverFailed("warm_up", f"{self._first_step} took more than {limit:g} s")
        if line.word != word:
            raise self._failure(line)
        return line

    def _collect_answers(self, started: float, deadline: float) -> None:
        while line := self._channel.next_line(deadline):
            if line.word == b"done":
                return
            if line.word != b"answer":
                raise self._failure(line)
            self.answers.add(Answer(line.arrived - started, line.text))
        self._stop()

    def _stop(self) -> None:
        """Kill the solver, and wait for the harness to reply.

        The reply shows that the connection was alive, so any silence before it was the solver's own.
        """
        self._channel.send()
        deadline = now() + STOP_SECONDS
        with contextlib.suppress(SolverFailed):  # what it does after its time is not held against it
            while (line := self._channel.next_line(deadline)) and line.word not in _LAST_WORDS:
                pass
            if line is None:
                raise MachineError(f"the sandbox did not answer for {STOP_SECONDS:g} s")

    def _finish_log(self) -> None:
        self._channel.finish_log(now() + STOP_SECONDS)

    @contextlib.contextmanager
    def _keeping_last_prints(self) -> Iterator[None]:
        try:
            yield
        except SolverFailed:
            self._finish_log()
            raise
        self._finish_log()

    @contextlib.contextmanager
    def _noticing_silent_end(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            if self._private_folders and self._box.ran_out_of_memory():
                raise self._killed() from None
            cause = "" if self._private_folders else f": {self.log.strip()[-500:]}"
            raise MachineError(f"the sandbox ended unexpectedly{cause}") from None

    def _failure(self, line: Line) -> SolverFailed:
        text = line.text[:20_000].decode("unicode_escape", errors="replace")
        text = text.encode(errors="replace").decode()  # a lone surrogate could not be stored
        kind, _, detail = text.partition(" ")
        if line.word == b"failed" and kind in _REPORTED_KINDS:
            return SolverFailed(kind, self._without_paths(detail[-3000:] or kind) + self._limit_behind(kind))
        if line.word == b"exited" and (name := _SIGNALS.get(text)):
            return self._killed() if name == "SIGKILL" else SolverFailed("crash", f"it died of {name}")
        if line.word == b"exited":
            return SolverFailed("crash", f"its process exited early, with status {text[:20]}")
        return SolverFailed("protocol", f"it wrote {line.word[:40]!r} to the harness's channel")

    def _killed(self) -> SolverFailed:
        return SolverFailed("memory", f"it was killed, as happens at the limit of {self._terms.memory_mb} MB")

    def _limit_behind(self, kind: str) -> str:
        scratch = self._box.confinement.scratch_mb or scratch_mb(self._terms.memory_mb)
        limits = {
            "process_limit": f"{max_processes(self._terms.size)} processes and threads",
            "scratch_limit": f"{scratch} MB of files",
        }
        return f"\nA cell may have {limits[kind]}." if kind in limits else ""

    def _without_paths(self, text: str) -> str:
        for folder in self._private_folders:
            text = text.replace(f"{folder}/", "")
        return text


def _encoded(solver: Solver) -> dict[str, str]:
    return {name: base64.b64encode(data).decode() for name, data in solver.files.items()}
