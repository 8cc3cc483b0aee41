"""The list of the lab's tools, and the one way in which a tool is called."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import orjson
from pydantic import ValidationError

from nightloop.authors.lab.contract import A, Lab, Tool, ToolError, ToolResult
from nightloop.authors.lab.tools.ask import Ask
from nightloop.authors.lab.tools.give_up import GiveUp
from nightloop.authors.lab.tools.history import History
from nightloop.authors.lab.tools.literature import Literature
from nightloop.authors.lab.tools.note import Note
from nightloop.authors.lab.tools.profile import Profile
from nightloop.authors.lab.tools.shell import Shell
from nightloop.authors.lab.tools.sweep import Sweep
from nightloop.authors.lab.tools.trial import Try
from nightloop.config.tables import did_you_mean
from nightloop.errors import MachineError
from nightloop.literature.library import Library
from nightloop.models.transports.contract import ToolSpec
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import clip, one_line
from nightloop.store.measurements import ProcessorTime

MAX_OUTPUT_BYTES = 12_000
BUSY_BELOW_SHARE = 0.8
_TIMED_TOOLS = (Try.name, Sweep.name, Profile.name)

_ALL: tuple[Tool[Any], ...] = (
    Shell(),
    Try(),
    Sweep(),
    Profile(),
    History(),
    Note(),
    Ask(),
    Literature(),
    GiveUp(),
)
TOOLS: Mapping[str, Tool[Any]] = {tool.name: tool for tool in _ALL}


def specs(names: Iterable[str]) -> tuple[ToolSpec, ...]:
    """Describe these tools to a model."""
    tools = (TOOLS[name] for name in names)
    return tuple(ToolSpec(tool.name, tool.description, tool.arguments.model_json_schema()) for tool in tools)


def find(name: str, allowed: Iterable[str]) -> Tool[Any]:
    allowed = list(allowed)
    if name not in allowed:
        name, hint = one_line(name, 60), did_you_mean(name, allowed)
        raise ToolError(f"There is no tool {name!r}.{hint} You have: {', '.join(allowed)}.")
    return TOOLS[name]


def read_arguments(tool: Tool[A], text: str) -> A:
    """Check a call's arguments. The ToolError says what is wrong with them."""
    takes = f"`{tool.name}` takes a JSON object with: {', '.join(tool.arguments.model_fields)}."
    try:
        return tool.arguments.model_validate(orjson.loads(text.strip() or "{}"))
    except orjson.JSONDecodeError as error:
        raise ToolError(f"The arguments are not valid JSON ({error}). {takes}") from error
    except ValidationError as error:
        mistakes = [f"{'.'.join(map(str, each['loc'])) or 'All'}: {each['msg']}." for each in error.errors()]
        raise ToolError(" ".join([*mistakes[:5], takes])) from error


def use(name: str, arguments: str, allowed: Iterable[str], lab: Lab) -> ToolResult:
    """Call a tool as a model asked. Whatever goes wrong comes back as text that the model can act on."""
    try:
        tool = find(name, allowed)
        if name not in _TIMED_TOOLS:
            return tool.use(read_arguments(tool, arguments), lab)
        cells_before = len(lab.bench.processor_times)
        result = tool.use(read_arguments(tool, arguments), lab)
        return replace(result, text=result.text + _if_busy(lab.bench.processor_times[cells_before:]))
    except (ToolError, BadProposal) as error:
        return ToolResult(f"Error: {error}", failed=True)
    except MachineError as error:
        return ToolResult(f"The machine failed, which says nothing about the draft: {error}", failed=True)


def outgoing_query(name: str, arguments: str, allowed: Iterable[str], library: Library) -> str | None:
    """What this call will search the literature for, if anything. It is recorded before it is sent."""
    if name != Literature.name or name not in allowed:
        return None
    try:
        return library.outgoing(read_arguments(Literature(), arguments).query)
    except ToolError:
        return None


def _if_busy(cells: list[ProcessorTime]) -> str:
    """A gain that was measured with a fraction of the compute may not hold with all of it."""
    ran, wanted = sum(cell.ran for cell in cells), sum(cell.wanted for cell in cells)
    if wanted < 1 or ran >= BUSY_BELOW_SHARE * wanted:
        return ""
    return f"\nThe machine was busy: these cells got {ran / wanted:.0%} of the processor time they wanted."


def shortened(output: str) -> str:
    """Keep both ends of a long output. Scrub it first, or half of a secret could be left."""
    return clip(output, MAX_OUTPUT_BYTES) or "(no output)"
