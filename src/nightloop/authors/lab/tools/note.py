"""The `note` tool, which keeps a finding for later authors."""

from pydantic import Field

from nightloop.authors.lab.contract import Arguments, Lab, ToolResult

MAX_NOTE_CHARACTERS = 1000


class NoteArguments(Arguments):
    text: str = Field(
        min_length=1, max_length=MAX_NOTE_CHARACTERS, description="What you found, with figures."
    )


class Note:
    name = "note"
    description = (
        "Keep a short finding for later authors on this problem, so that they need not find it again."
    )
    arguments = NoteArguments

    def use(self, arguments: NoteArguments, lab: Lab) -> ToolResult:
        lab.keep_note(arguments.text)
        return ToolResult("The note is kept.")
