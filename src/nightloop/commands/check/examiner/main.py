"""The examiner starts in one of two ways: as a solver in a sandbox, or as a program on the host."""

import base64
import contextlib
import json
import os
import resource
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nightloop.commands.check.examiner import sources
from nightloop.commands.check.examiner.calls import Subject
from nightloop.commands.check.examiner.messages import Finding, Reply, Request
from nightloop.commands.check.examiner.verifier import Attack
from nightloop.problem.hooks.calling import missing_hooks

FOLDER_IN_SANDBOX = "checked"
HOST_MEMORY_BYTES = 8 << 30


def examine(folder: Path, request: Request) -> Reply:
    warnings.simplefilter("ignore")  # overflows are the point
    subject = Subject(folder, request.verifier_seconds)
    if not subject.imported.returned:
        text = f"problem.py cannot be imported: {subject.imported.cause}"
        return Reply([Finding("problem.py", text, "Correct it.")])
    if missing := missing_hooks(subject.has):
        remedy = "Define evaluate(instance, solution), and load(target) or read_instance(path)."
        return Reply([Finding("problem.py", f"It does not define {' or '.join(missing)}.", remedy)])
    loaded = sources.load(subject, request, request.targets[0])
    try:
        instance = sources.packed(loaded, sources.call_for(request, request.targets[0]))
    except sources.Unusable as error:
        return Reply([error.finding])
    if request.solution is None:
        return Reply(list(sources.findings(subject, request)), base64.b64encode(instance.data).decode())
    return Reply(list(Attack(subject, loaded.value, request.solution, request.direction).findings()))


def solve(instance: dict[str, Any], seconds: float, seed: int) -> dict[str, Any]:
    return asdict(examine(Path(FOLDER_IN_SANDBOX).resolve(), Request(**instance)))


def main() -> None:
    with contextlib.suppress(ValueError, OSError):  # a huge answer must not take the machine with it
        resource.setrlimit(resource.RLIMIT_DATA, (HOST_MEMORY_BYTES, HOST_MEMORY_BYTES))
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as host:
        os.dup2(2, 1)  # the problem may print
        json.dump(asdict(examine(Path(sys.argv[1]), Request(**json.load(sys.stdin)))), host)
    os._exit(0)  # or leave a thread running


if __name__ == "__main__":
    main()
