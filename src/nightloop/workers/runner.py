"""Running cells in a sandbox, synchronously. A pool adds the queue and the threads."""

import contextlib
import platform
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from pathlib import Path

from nightloop.errors import MachineError
from nightloop.problem.solver import Solver, sha256
from nightloop.workers.compile_cache import CompileCaches, FailedBuild
from nightloop.workers.gpus.finding import require_present
from nightloop.workers.pool import Cell, Failure, Outcome
from nightloop.workers.protocol.answers import defect
from nightloop.workers.protocol.channel import SolverFailed, now
from nightloop.workers.protocol.conversation import Conversation, Terms
from nightloop.workers.room import Place
from nightloop.workers.sandbox import Sandbox, harness_source

WARM_UP_SECONDS = 180.0


class Runner:
    """One runner can safely be shared between threads."""

    def __init__(
        self,
        sandbox: Sandbox,
        memory_mb: int,
        warm_up_seconds: float = WARM_UP_SECONDS,
        on_note: Callable[[str], None] = lambda note: None,
    ) -> None:
        self.sandbox = sandbox
        self.host = platform.node()
        self._room = room = sandbox.room
        self.host_class = f"{host_class()} with {room.gpus[0].kind}" if room.gpus else host_class()
        self._on_note = on_note
        self._has_waited = False
        self._terms = Terms(sandbox.environment.isolated, memory_mb, warm_up_seconds, room.size)
        self._caches = CompileCaches(
            f"{sandbox.environment} {self.host_class} {room.size} {sha256(harness_source().encode())}"
        )

    def run(self, cells: Sequence[Cell], cancel: threading.Event) -> list[Outcome]:
        """Run them in order in one place. Raises MachineError, or CancelledError once `cancel` is set."""
        try:
            with self._room.claim(cancel, self._note_waiting) as place:
                return [self._run_cell(cell, place, cancel) for cell in cells]
        except OSError as error:
            raise MachineError(f"could not run a cell: {error}") from error

    def _note_waiting(self) -> None:
        if not self._has_waited:
            self._has_waited = True
            self._on_note("Another nightloop process is using the GPUs, so cells take turns with its cells")

    def _check(self, place: Place) -> None:
        self.sandbox.check()
        require_present(place.gpus)

    def _run_cell(self, cell: Cell, place: Place, cancel: threading.Event) -> Outcome:
        if cancel.is_set():
            raise CancelledError
        began = now()
        cache = self._caches.get(cell.solver, lambda: self._build(cell.solver, place, cancel), cancel)
        failure = None
        if isinstance(cache, FailedBuild):
            if cell.script is None:
                return Outcome(
                    (), 0, cache.failure, 0.0, now() - began, cache.log, self.host, self.host_class
                )
            failure, cache = cache.failure, b""
        box = self.sandbox.start(place)
        conversation = Conversation(box, self._terms, cancel)
        try:
            conversation.solve(cell, cache)
        except SolverFailed as failed:
            self._check(place)
            failure = failed.failure
        finally:
            box.discard()
        checked = [(answer, defect(answer)) for answer in conversation.answers.kept]
        return Outcome(
            answers=tuple(answer for answer, why in checked if not why),
            answer_count=conversation.answers.count,
            failure=failure or next((Failure("bad_answer", why) for _, why in checked if why), None),
            seconds_used=conversation.seconds_used,
            seconds_held=now() - began,
            log=conversation.log,
            host=self.host,
            host_class=self.host_class,
            processor=conversation.processor,
        )

    def _build(self, solver: Solver, place: Place, cancel: threading.Event) -> bytes | FailedBuild:
        box = self.sandbox.start(place)
        conversation = Conversation(box, self._terms, cancel, build_only=True)
        try:
            return conversation.build(solver)
        except SolverFailed as failed:
            self._check(place)
            return FailedBuild(failed.failure, conversation.log)
        finally:
            box.discard()


def host_class() -> str:
    """The processor's make and model."""
    with contextlib.suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        facts = {}
        for line in lines:
            key, colon, value = line.partition(":")
            if not colon:  # the end of the first processor's entry
                break
            facts[key.strip()] = value.strip()
        model = " ".join(facts.get(key, "") for key in ("cpu family", "model", "CPU implementer", "CPU part"))
        return " ".join(f"{platform.machine()} {facts.get('model name', '')} {model}".split())
    return f"{platform.machine()} {platform.processor()}".strip()
