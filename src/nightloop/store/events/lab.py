"""What a ledger records of a conversation in the lab. None of it ever counts as evidence.

A turn is one reply and what follows from it. Its events come in this order: the call that got the reply,
`TurnTaken`, a `ToolStarted` and a `ToolUsed` for each tool, and then `TurnEnded`.
"""

from typing import Literal

from nightloop.store.formats import Fact
from nightloop.store.searches import Search


class ToolCall(Fact):
    id: str
    """The model's own name for this call, which the result must carry."""
    name: str
    arguments: str
    """The JSON text as the model wrote it. It may be invalid."""


class TurnTaken(Fact):
    """A reply has been read, and its edits have been applied to the draft."""

    type: Literal["turn_taken"] = "turn_taken"
    question: int
    call: int
    draft: str
    fault: str = ""
    """Why the reply could not be used. Its tools are then not run."""
    idea: str = ""
    kind: str = ""


class ToolStarted(Fact):
    type: Literal["tool_started"] = "tool_started"
    question: int
    tool: str
    query: str | None = None
    """For `literature`, the words that are about to be searched for."""


class ToolUsed(Fact):
    """The result of the next tool call of the question's latest turn."""

    type: Literal["tool_used"] = "tool_used"
    question: int
    output: str
    """The blob with the text that the model is sent."""
    draft: str
    failed: bool = False
    cell_seconds: float = 0
    answers: int | None = None
    """For `ask`, the question whose answer this is."""
    search: Search | None = None
    """For `literature`, what each source answered."""


class TurnEnded(Fact):
    type: Literal["turn_ended"] = "turn_ended"
    question: int
    remark: str
    """What the model is told after the tools' results, such as how much it has left."""
    limit: str | None = None
    """The limit that was reached, if one was. The next reply is then the last."""
    faulty: bool = False
    """The reply could not be applied, or the draft could not be submitted."""


class LabEnded(Fact):
    type: Literal["lab_ended"] = "lab_ended"
    question: int
    how: Literal["submitted", "gave_up", "cut_short"]
    """If it was cut short, no more replies could be had, and the draft was submitted as it stood."""
    detail: str = ""


LabEvent = TurnTaken | ToolStarted | ToolUsed | TurnEnded | LabEnded
