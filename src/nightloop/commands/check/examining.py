"""Running the examiner: on the host for a trusted problem, in a sandbox for one that nobody has read."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryFile

from pydantic import TypeAdapter, ValidationError

from nightloop.commands.check.examiner import main
from nightloop.commands.check.examiner.messages import PROGRESS, Finding, Reply, Request
from nightloop.problem.folder import Problem
from nightloop.problem.packing import pack
from nightloop.problem.solver import ENTRY, Solver
from nightloop.workers.pool import Cell, Pool

_SHARED = ("packing.py", "hooks/calling.py", "hooks/user.py")


def on_host(problem: Problem, request: Request) -> Reply:
    command = [sys.executable, "-P", "-m", main.__name__, str(problem.folder.resolve())]
    variables, packages = dict(os.environ), problem.packages_at_hand()
    if packages and packages.folder:
        variables["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(packages.folder), variables.get("PYTHONPATH")])
        )
    # A pool that the problem leaves running would keep a pipe open for ever, so the output goes to files.
    with TemporaryFile() as out, TemporaryFile() as log:
        examiner = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=out, stderr=log, env=variables, process_group=0
        )
        try:
            examiner.communicate(json.dumps(asdict(request)).encode())
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(examiner.pid, signal.SIGKILL)
            examiner.wait()
        out.seek(0)
        log.seek(0)
        return _reply(out.read(), log.read().decode(errors="replace"), f"exit status {examiner.returncode}")


def in_sandbox(pool: Pool, problem: Problem, request: Request) -> Reply:
    shipped = {
        f"{main.FOLDER_IN_SANDBOX}/{path}": (problem.folder / path).read_bytes()
        for path in problem.file_hashes
    }
    # The examiner times each call itself. This limit is for code that defeats that.
    seconds = min(60 + 5 * request.verifier_seconds, 900)
    cell = Cell(Solver({**_examiner_files(), **shipped}), pack(asdict(request)), seconds, seed=0)
    (outcome,) = pool.submit([cell]).result()
    cause = outcome.failure.detail[-300:] if outcome.failure else f"no end within {seconds:g} s"
    return _reply(outcome.answers[-1].json if outcome.answers else b"", outcome.log, cause)


def _examiner_files() -> dict[str, bytes]:
    """The examiner's source files. No __init__.py is sent, so that nothing else of nightloop is imported."""
    sources = {
        f"nightloop/commands/check/examiner/{path.name}": path
        for path in Path(main.__file__).parent.glob("[!_]*.py")
    }
    return {
        **{name: path.read_bytes() for name, path in sources.items()},
        **{f"nightloop/problem/{name}": (files("nightloop.problem") / name).read_bytes() for name in _SHARED},
        ENTRY: f"from {main.__name__} import solve\n".encode(),
    }


def _reply(answer: bytes, log: str, cause: str) -> Reply:
    try:
        return TypeAdapter(Reply).validate_json(answer)
    except ValidationError:
        _, began, rest = log.rpartition(PROGRESS)
        doing = rest.partition("\n")[0] if began else "the check"
        text = f"{doing} hangs" if "Timeout (" in rest else f"The process died during {doing} ({cause})"
        remedy = "That would stop a night. Check the input's type, length and range before any heavy work."
        return Reply([Finding("problem.py", f"{text}.", remedy)])
