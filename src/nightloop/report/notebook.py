"""The lab notebook: what a model said, changed, tried, saw and spent, turn by turn."""

import re
from contextlib import suppress

import orjson

from nightloop.engine.state.conversation import Call, Exchange, LabTurn
from nightloop.engine.state.run_state import RunState
from nightloop.errors import DamagedError
from nightloop.report.text import counted, duration, money, one_line
from nightloop.search.diffs import diff
from nightloop.search.replies import parse_prose
from nightloop.store.blobs import Blobs
from nightloop.store.events.lab import ToolCall, ToolUsed
from nightloop.store.formats import Fact

# The notebook shows these parts of a reply in another way: as a diff, or as a tool call.
_EDIT = re.compile(r"^<{5,9} ?SEARCH *\n.*?(?:^>{5,9} ?REPLACE *$|\Z)", re.MULTILINE | re.DOTALL)
_FENCED = re.compile(r"^(`{3,})\w*\n(.*?)(?:^\1 *$|\Z)", re.MULTILINE | re.DOTALL)
_TOOL_LINE = re.compile(r"^TOOL: *\w+ *(?:\{.*\})? *$", re.MULTILINE)


class Spending(Fact):
    usd: float
    tokens: int
    cell_seconds: float

    @property
    def parts(self) -> list[str]:
        tokens = [f"{self.tokens:,} tokens"] if self.tokens else []
        cells = [f"{duration(max(self.cell_seconds, 1))} of cells"] if self.cell_seconds else []
        return [money(self.usd), *tokens, *cells]

    def __str__(self) -> str:
        return ", ".join(self.parts)


class Experiment(Fact):
    tool: str
    arguments: str
    output: str | None
    """It is None while the tool is at work, or if the lab ended first."""
    failed: bool = False
    diff: str = ""
    answered_in: str | None = None
    """For `ask`, the lab in which the other role worked out its answer, if it used one."""


class Entry(Fact):
    said: str
    diff: str
    experiments: list[Experiment]
    remark: str
    """What it was told when its reply could not be used, or when it reached a limit."""
    spent: Spending


class Notebook(Fact):
    id: str
    role: str
    provider: str
    candidate: str | None
    turns: list[Entry]
    spent: Spending
    """This includes failed calls, and its questions to other roles."""
    ending: str

    @property
    def summary(self) -> str:
        return f"{counted(len(self.turns), 'turn')}, {self.spent}"


def lab_name(exchange: Exchange) -> str:
    return f"lab{exchange.question.id + 1}"


def labs(state: RunState) -> list[Exchange]:
    return [each for each in state.conversation.exchanges if each.in_lab and each.calls]


def candidate_of(state: RunState, exchange: Exchange) -> str | None:
    made = (one.name for one in state.candidates.values() if one.proposal.question == exchange.question.id)
    return next(made, None)


def ending_of(state: RunState, exchange: Exchange) -> str:
    ended, candidate = exchange.lab_ended, candidate_of(state, exchange)
    if exchange.unanswered:
        return f"Got no reply: {exchange.unanswered.detail}"
    if ended is None:
        return "The run ended first." if state.concluded else "Not finished."
    if ended.how == "gave_up":
        return f"Gave up: {ended.detail}"
    if ended.how == "cut_short":
        return f"Cut short, so its draft was submitted as it stood: {ended.detail}"
    if ended.detail:
        return f"Its last reply could not be used: {ended.detail}"
    return f"Submitted {candidate or 'its draft'}." if exchange.task.proposes else "Gave its answer."


def call_in_words(call: ToolCall) -> str:
    """A command or a note is shown as it was written, without the quoting of JSON."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(values := orjson.loads(call.arguments or "{}"), dict):
            if all(isinstance(value, str) for value in values.values()):
                return ": ".join(values.values())
            return ", ".join(f"{key} = {orjson.dumps(value).decode()}" for key, value in values.items())
    return call.arguments


def doing(exchange: Exchange) -> str:
    """What a lab is at now, in a few words."""
    turn = exchange.turns[-1] if exchange.turns else None
    if turn and not turn.ended and turn.next_tool:
        return f"turn {len(exchange.turns)}, {one_line(turn.next_tool.name, 20)}"
    return f"turn {len(exchange.turns) + 1}, thinking"


def notebook_of(blobs: Blobs, state: RunState, exchange: Exchange) -> Notebook:
    entries, draft = [], exchange.question.parents[0]
    for turn in exchange.turns:
        entries.append(_entry(blobs, state, turn, draft))
        draft = turn.draft
    return Notebook(
        id=lab_name(exchange),
        role=exchange.role,
        provider=exchange.provider,
        candidate=candidate_of(state, exchange),
        turns=entries,
        spent=_spending(state, exchange.calls, state.conversation.asked_by(exchange), _results(exchange)),
        ending=ending_of(state, exchange),
    )


def _entry(blobs: Blobs, state: RunState, turn: LabTurn, before: str) -> Entry:
    conversation, experiments, draft = state.conversation, [], turn.taken.draft
    for call, result in zip(turn.reply.calls, turn.results, strict=False):
        asked = None if result.answers is None else conversation.exchanges[result.answers]
        experiments.append(
            Experiment(
                tool=call.name,
                arguments=call_in_words(call),
                output=_text(blobs, result.output),
                failed=result.failed,
                diff=_diff(blobs, draft, result.draft),
                answered_in=lab_name(asked) if asked and asked.in_lab and asked.calls else None,
            )
        )
        draft = result.draft
    for call in turn.reply.calls[len(turn.results) :]:
        experiments.append(Experiment(tool=call.name, arguments=call_in_words(call), output=None))
    questions = [conversation.exchanges[each.answers] for each in turn.results if each.answers is not None]
    changes, ended = _diff(blobs, before, turn.taken.draft), turn.ended
    return Entry(
        said=_words(parse_prose(_text(blobs, turn.reply.reply)), was_applied=bool(changes)),
        diff=changes,
        experiments=experiments,
        remark=ended.remark if ended and (ended.faulty or ended.limit) else "",
        spent=_spending(state, [conversation.calls[turn.reply.call]], questions, turn.results),
    )


def _words(reply: str, *, was_applied: bool) -> str:
    """An edit that failed stays in the text, because no diff shows it."""
    if was_applied:
        reply = _EDIT.sub("", reply)
        reply = _FENCED.sub(
            lambda code: code[0] if code[2].strip() and "def solve(" not in code[2] else "", reply
        )
    return re.sub(r"\n{3,}", "\n\n", _TOOL_LINE.sub("", reply)).strip()


def _spending(state: RunState, calls: list[Call], asked: list[Exchange], results: list[ToolUsed]) -> Spending:
    conversation = state.conversation
    others = [_spending(state, each.calls, conversation.asked_by(each), _results(each)) for each in asked]
    tokens = sum(call.ended.input_tokens + call.ended.output_tokens for call in calls if call.ended)
    return Spending(
        usd=sum(call.usd for call in calls) + sum(each.usd for each in others),
        tokens=tokens + sum(each.tokens for each in others),
        cell_seconds=sum(each.cell_seconds for each in results) + sum(each.cell_seconds for each in others),
    )


def _results(exchange: Exchange) -> list[ToolUsed]:
    return [result for turn in exchange.turns for result in turn.results]


def _text(blobs: Blobs, digest: str | None) -> str:
    try:
        return blobs.text(digest)
    except DamagedError:
        return "(This text is missing or damaged.)"


def _diff(blobs: Blobs, before: str, after: str) -> str:
    if before == after:
        return ""
    try:
        return re.sub("\r\n?", "\n", diff(blobs.solver(before), blobs.solver(after)))
    except DamagedError:
        return "@@ This draft is missing or damaged. @@"
