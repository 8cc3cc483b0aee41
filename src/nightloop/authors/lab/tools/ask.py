"""The `ask` tool, with which one role puts a question to another."""

from pydantic import Field

from nightloop.authors.lab.contract import Arguments, Lab, ToolError, ToolResult


class AskArguments(Arguments):
    role: str = Field(description="One of the roles that you may ask.")
    question: str = Field(
        min_length=1, max_length=8000, description="It sees your draft, but not your turns."
    )


class Ask:
    name = "ask"
    description = "Put a question to another role. Its answer is paid for out of your own money."
    arguments = AskArguments

    def use(self, arguments: AskArguments, lab: Lab) -> ToolResult:
        """Only a run can pay for a model, so its lab step answers this tool without coming here."""
        raise ToolError("Other roles can only be asked during a run.")
