"""The `give_up` tool, which ends a conversation with a lesson and no candidate."""

from pydantic import Field

from nightloop.authors.lab.contract import Arguments, Lab, ToolResult
from nightloop.search.lines import GAVE_UP


class GiveUpArguments(Arguments):
    reason: str = Field(min_length=1, description="What you tried, and what the experiments showed.")


class GiveUp:
    name = "give_up"
    description = (
        "End without a candidate, because nothing that you tried helps. Later authors see the reason."
    )
    arguments = GiveUpArguments

    def use(self, arguments: GiveUpArguments, lab: Lab) -> ToolResult:
        lab.keep_note(GAVE_UP + arguments.reason)
        return ToolResult("Nothing is submitted, and your reason is kept for later authors.")
