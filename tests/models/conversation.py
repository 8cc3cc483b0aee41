"""Tools and turns for the tests of conversations."""

from pydantic import BaseModel, Field

from nightloop.models.transports.contract import ToolSpec, Turn
from nightloop.store.events.lab import ToolCall


class _Try(BaseModel):
    pairs: int = Field(8, description="How many pairs to run.")
    targets: list[str] | None = None


class _Sweep(BaseModel):
    constants: dict[str, list[int | float]]


TOOLS = (
    ToolSpec("try", "Compares the draft with its parent.", _Try.model_json_schema()),
    ToolSpec("sweep", "Varies constants.", _Sweep.model_json_schema()),
)


def call(name="try", arguments="{}", call_id="call_1"):
    return ToolCall(id=call_id, name=name, arguments=arguments)


def turn_after(reply, remark="You have 3 turns left."):
    """The turn that the engine would make of this reply."""
    results = tuple(f"What {each.name} found." for each in reply.calls)
    return Turn(reply.text, reply.calls, results, remark, reply.thinking)
