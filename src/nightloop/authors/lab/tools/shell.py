"""The `shell` tool, which runs an author's command in the sandbox."""

import base64
import re
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np
from pydantic import Base64Bytes, BaseModel, Field

from nightloop.authors.lab.contract import Arguments, Lab, ToolError, ToolResult
from nightloop.authors.lab.tools.kept_files import (
    MAX_ADDED_FILES,
    MAX_ADDED_KB,
    MAX_FILE_KB,
    TOO_LARGE,
    with_changes,
)
from nightloop.authors.lab.tools.scripts import answer_in, script
from nightloop.problem.packing import PackedInstance, pack
from nightloop.problem.solver import Solver
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import clip, one_line
from nightloop.workers.pool import Cell, Outcome

MAX_SECONDS = 180
MAX_INSTANCES_BYTES = 64 * 2**20

_SECONDS_TO_REPORT = 3
_MOST_FILES_NAMED = 12
_NO_TIME = "There is no time left for a command. Submit your draft, or give up."
_NOTHING_TO_BUILD = Solver.from_source("")
# Reading or editing a file should not wait for a compiler. A command that this misses compiles for itself.
_MAY_RUN_THE_DRAFT = re.compile(r"python|\b(ba)?sh\b|\./|LOOP_CACHE")
_LEFT_OUT = {"fixed": "not editable, or built", "large": TOO_LARGE, "special": "not a plain file"}


class ShellArguments(Arguments):
    command: str = Field(min_length=1, max_length=500_000, description="It may have several lines.")


class _Report(BaseModel):
    status: int | None
    """It is None if the time ran out."""
    output: Base64Bytes
    written: dict[str, Base64Bytes] = Field(max_length=1000)
    deleted: set[str]
    left_out: dict[str, Literal["fixed", "large", "special"]]


class Shell:
    name = "shell"
    description = (
        f"Run a shell command in the draft's folder, in a cell, for at most {MAX_SECONDS} s. It has "
        "python with the solver's libraries, the usual Unix tools, a compiler only if the problem uses one, "
        "and no network. In Python, `from lab import TARGETS, instance, run` gives the development targets' "
        "names, `instance(name)` as solve() gets it, and `run(name, seconds, seed)`, which returns the last "
        "solution of the draft, unverified. For example: "
        '`python -c "import lab; print(lab.run(lab.TARGETS[0], seconds=1))"`. '
        "For a repository, the folder is the whole tree, built as the draft was before the command: run "
        "its benchmark commands directly. Each call starts a fresh sandbox. Only changes to text files in "
        f"the folder are kept, your own scripts included: {MAX_FILE_KB} KB a file, and {MAX_ADDED_FILES} new "
        f"files and {MAX_ADDED_KB} KB in all. What warm_up() compiled before the command is in "
        "$LOOP_CACHE, and is reused until the solver changes. "
        "To learn whether the draft is better, use `try`."
    )
    arguments = ShellArguments

    def use(self, arguments: ShellArguments, lab: Lab) -> ToolResult:
        notes = []
        try:
            solver = lab.bench.solver_in(lab.draft)
        except BadProposal as objection:
            solver = lab.parent
            notes.append(f"Before this command: {objection} Anything that was built is the parent's.")
        instances = _bundle(lab.bench.targets_with_starts())
        # The spare second is for the time that passes before the bench looks at its deadline.
        seconds = min(MAX_SECONDS, lab.bench.seconds_left() - _SECONDS_TO_REPORT - 1)
        if seconds < 1:
            raise ToolError(_NO_TIME)
        finished = lab.bench.run([[_cell(arguments.command, solver, instances, seconds, lab)]])
        if not finished:
            raise ToolError(_NO_TIME)
        return _result(finished[0][0], seconds, notes, lab)


def _bundle(targets: Mapping[str, PackedInstance]) -> PackedInstance:
    """Pack the instances that fit as one. It is the same for each command, so a cluster sends it once."""
    fitting: dict[str, object] = {}
    room = MAX_INSTANCES_BYTES
    for number, each in enumerate(targets.values()):
        if len(each.data) <= room:
            room -= len(each.data)
            # A problem's own image need not have NumPy, unless its instances hold arrays.
            fitting[str(number)] = (
                np.frombuffer(each.data, np.uint8) if each.has_arrays else each.data.decode()
            )
    return pack(fitting)


def _cell(command: str, solver: Solver, instances: PackedInstance, seconds: float, lab: Lab) -> Cell:
    runnable = (lab.bench.shown_in_shell or lab.bench.runnable)(solver)
    is_tree = "plan.json" in runnable.files and all(f"tree/{path}" in runnable.files for path in solver.files)
    if runnable == solver and not _MAY_RUN_THE_DRAFT.search(command):
        runnable, solver = _NOTHING_TO_BUILD, _NOTHING_TO_BUILD
    order = {
        "command": command,
        "seconds": seconds,
        "is_tree": is_tree,
        "draft": {path: base64.b64encode(data).decode() for path, data in lab.draft.files.items()},
        "absent": sorted(solver.files.keys() - lab.draft.files.keys()),
        "targets": list(lab.bench.targets),
        "cell_seconds": lab.bench.seconds,
    }
    return Cell(runnable, instances, seconds + _SECONDS_TO_REPORT, lab.seed, script("shell", order))


def _result(outcome: Outcome, seconds: float, notes: list[str], lab: Lab) -> ToolResult:
    report = answer_in(outcome, _Report)
    if report is None:
        cause = clip(outcome.failure.detail, 500) if outcome.failure else "it did not report back"
        ending = f"[The sandbox ended: {cause}. No change to a file was kept.]"
        return ToolResult(f"{outcome.log}\n{ending}".lstrip("\n"), failed=True)
    if outcome.failure:
        notes.append(f"Before this command, the draft did not build: {clip(outcome.failure.detail, 800)}")
    draft, refused = with_changes(lab.draft, lab.parent, report.written, report.deleted)
    refused |= {path: _LEFT_OUT[why] for path, why in report.left_out.items()}
    changed = [path for path, data in draft.files.items() if lab.draft.files.get(path) != data]
    notes += _listed("Kept", changed)
    notes += _listed("Deleted", sorted(lab.draft.files.keys() - draft.files.keys()))
    notes += _listed("Not kept", [f"{one_line(path, 80)} ({why})" for path, why in refused.items()])
    if report.status is None:
        notes.append(f"Stopped at the time limit of {seconds:.0f} s.")
    elif report.status:
        notes.append(f"Exit status {report.status}.")
    lines = [report.output.decode(errors="replace").removesuffix("\n"), *(f"[{note}]" for note in notes)]
    text = "\n".join(filter(None, lines))
    return ToolResult(text, None if draft == lab.draft else draft, failed=report.status != 0)


def _listed(label: str, entries: Collection[str]) -> list[str]:
    named = list(entries)[:_MOST_FILES_NAMED]
    if len(entries) > len(named):
        named.append(f"and {len(entries) - len(named)} more")
    return [f"{label}: {', '.join(named)}."] if named else []
