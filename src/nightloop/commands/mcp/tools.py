"""The three tools that stand in for a reply's edits and its end: `read`, `write` and `submit`."""

from dataclasses import dataclass

from pydantic import Field

from nightloop.authors.lab.contract import Arguments, Lab, ToolError, ToolResult
from nightloop.models.guard import Guard
from nightloop.problem.shapes import Shape
from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import MAX_SOURCE_BYTES
from nightloop.search.memory import MAX_SENTENCE_BYTES, OTHER_KIND
from nightloop.search.proposal import Proposal
from nightloop.search.quoting import one_line
from nightloop.search.replies.parsing import check_proposal
from nightloop.store.outside import Submissions

MAX_PATH_BYTES = 240


class ReadArguments(Arguments):
    path: str | None = Field(None, description="Leave it out for the only file, or for a list of the files.")


class Read:
    name = "read"
    description = "Read a file of the draft, whole."
    arguments = ReadArguments

    def use(self, arguments: ReadArguments, lab: Lab) -> ToolResult:
        files = lab.draft.files
        if not arguments.path and len(files) != 1:
            return ToolResult("\n".join(f"{path} ({len(files[path])} bytes)" for path in sorted(files)))
        path = (arguments.path or next(iter(files))).removeprefix("./")
        if path not in files:
            listed = one_line(", ".join(sorted(files)), 2000)
            raise ToolError(f"The draft has no file {one_line(path, 200)!r}. It has: {listed}.")
        return ToolResult(files[path].decode(errors="replace"))


class WriteArguments(Arguments):
    path: str = Field(description="A relative path in the draft, such as solver.py.")
    text: str = Field(max_length=MAX_SOURCE_BYTES, description="The file's whole new content.")


class Write:
    name = "write"
    description = "Create or replace a file of the draft. For a small edit, `shell` is shorter."
    arguments = WriteArguments

    def use(self, arguments: WriteArguments, lab: Lab) -> ToolResult:
        path, data = arguments.path.removeprefix("./"), arguments.text.encode()
        is_plain = path.isprintable() and len(path.encode()) <= MAX_PATH_BYTES
        if not is_plain or {"", ".", ".."} & set(path.split("/")):
            raise ToolError(f"{one_line(path, 200)!r} is not a plain relative path, such as solver.py.")
        for other in lab.draft.files:
            if other.startswith(f"{path}/") or path.startswith(f"{other}/"):
                raise ToolError(f"{path} cannot be written, because the draft has the file {other}.")
        return ToolResult(f"Wrote {len(data)} bytes to {path}.", Solver({**lab.draft.files, path: data}))


class SubmitArguments(Arguments):
    idea: str = Field(pattern=r"\S", description="One sentence that says what you changed.")


@dataclass
class Submit:
    submissions: Submissions
    guard: Guard
    shape: Shape

    name = "submit"
    description = "Hand in the draft. The next run races it, and promotes it if fresh pairs confirm its gain."
    arguments = SubmitArguments

    def use(self, arguments: SubmitArguments, lab: Lab) -> ToolResult:
        idea = one_line(self.guard.scrub(arguments.idea), MAX_SENTENCE_BYTES)
        solver = lab.bench.solver_in(lab.draft)
        check_proposal(Proposal(idea, OTHER_KIND, solver), lab.parent, shape=self.shape)
        if not self.guard.may_show(solver):
            raise ToolError("The code may not name a concealed target, a secret or a local path.")
        is_new = self.submissions.add(solver, lab.parent, idea)
        return ToolResult(
            f"The solver {solver.hash[:12]} {'is submitted' if is_new else 'was already submitted'}. "
            f"The next run races it: loop run --problem {lab.known.briefing.problem}"
        )
