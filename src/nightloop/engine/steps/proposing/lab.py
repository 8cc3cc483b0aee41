"""Taking the turns of each conversation in the lab: apply the reply's edits, run its tools, and answer."""

from nightloop.authors.lab import toolbox
from nightloop.authors.lab.contract import Lab, ToolError, ToolResult
from nightloop.authors.lab.tools.ask import Ask
from nightloop.engine.lab import limits
from nightloop.engine.lab.requests import conversation_name
from nightloop.engine.lab.submission import submitted
from nightloop.engine.lab.yardstick import yardstick
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange, LabTurn
from nightloop.engine.steps.proposing.asking import Addressee, ask
from nightloop.models.guard import PromptRefused
from nightloop.models.roles import QUESTION
from nightloop.problem.solver import sha256
from nightloop.search import prompts
from nightloop.search.diffs import changed_paths
from nightloop.search.proposal import BadProposal
from nightloop.search.replies import parse_prose
from nightloop.search.replies.drafts import edited, has_bare_fence
from nightloop.search.replies.parsing import stated_idea
from nightloop.store.best.titles import Credit
from nightloop.store.events import CallEnded
from nightloop.store.events.lab import LabEnded, ToolCall, ToolStarted, ToolUsed, TurnEnded, TurnTaken

MOST_FAULTS_IN_A_ROW = 3
MOST_TOOLS_IN_A_TURN = 10
_FREE_TOOLS = ("note", "give_up")  # these still work in the last reply


def advance(run: Run) -> None:
    for exchange in run.state.conversation.open():
        if not exchange.in_lab or exchange.lab_ended or run.experiments.is_running(exchange.question.id):
            continue
        if reply := exchange.new_reply:
            _take_turn(run, exchange, reply)
        elif exchange.turns and not exchange.turns[-1].ended:
            _go_on(run, exchange, exchange.turns[-1])


def _end_lab(run: Run, exchange: Exchange, ending: LabEnded) -> None:
    run.record(ending)
    run.models.end(conversation_name(run, exchange))


def _take_turn(run: Run, exchange: Exchange, reply: CallEnded) -> None:
    text, draft, fault = run.folder.blobs.text(reply.reply), run.solvers.get(exchange.draft), ""
    idea, kind = stated_idea(text)
    if reply.failure:
        fault = f"{reply.failure}: {reply.detail}"
    elif exchange.task.proposes or reply.calls:  # Code in a reviewer's final answer is only a quotation.
        try:
            draft = edited(text, draft, shape=run.setup.problem.shape)
        except BadProposal as error:
            fault = f"{error.kind}: {error}"
    digest, fault = run.folder.blobs.put_solver(draft), run.setup.guard.storable(fault)
    run.record(
        TurnTaken(
            question=exchange.question.id, call=reply.call, draft=digest, fault=fault, idea=idea, kind=kind
        )
    )


def _go_on(run: Run, exchange: Exchange, turn: LabTurn) -> None:
    last_tool = turn.reply.calls[len(turn.results) - 1] if turn.results else None
    if last_tool and last_tool.name == "give_up" and not turn.results[-1].failed:
        reason = toolbox.read_arguments(toolbox.TOOLS["give_up"], last_tool.arguments).reason
        _end_lab(run, exchange, LabEnded(question=exchange.question.id, how="gave_up", detail=reason[:2000]))
    elif turn.next_tool is None:
        _end_turn(run, exchange, turn)
    elif reason := _reason_to_skip(exchange, turn, turn.next_tool):
        _record_result(run, exchange, ToolResult(f"Not run, because {reason}.", failed=True))
    elif turn.next_tool.name == "ask":
        _ask_another_role(run, exchange, turn.next_tool)
    else:
        _start_tool(run, exchange, turn.next_tool)


def _reason_to_skip(exchange: Exchange, turn: LabTurn, call: ToolCall) -> str | None:
    if turn.taken.fault:
        return "your reply could not be applied"
    if _is_last(exchange) and call.name not in _FREE_TOOLS:
        return "this was your last reply"
    if len(turn.results) >= MOST_TOOLS_IN_A_TURN:
        return f"one reply may use only {MOST_TOOLS_IN_A_TURN} tools"
    return None


def _is_last(exchange: Exchange) -> bool:
    return any(turn.ended and turn.ended.limit for turn in exchange.turns)


def _start_tool(run: Run, exchange: Exchange, call: ToolCall) -> None:
    question, left = exchange.question, limits.left(run, exchange)
    identity = f"{run.frozen.uid}/{question.id}/{len(exchange.turns)}/{len(exchange.turns[-1].results)}"
    history, storable = run.past.history, run.setup.guard.storable
    family = run.frozen.models[exchange.provider].family
    credit = Credit(provider=exchange.provider, idea="a draft that was tried in the lab", family=family)
    bench = run.experiments.bench(left.cell_seconds, left.seconds, credit)
    name, digest = yardstick(run.state, exchange)
    lab = Lab(
        parent=run.solvers.get(question.parents[0]),
        draft=run.solvers.get(exchange.draft),
        bench=bench,
        known=run.development.snapshot(run.state.iterations),
        seed=int(sha256(identity.encode())[:7], 16),
        keep_note=lambda text: history.keep_note(identity, storable(text)),
        library=run.setup.library,
        against=(name, run.solvers.get(digest)),
    )
    query = toolbox.outgoing_query(call.name, call.arguments, question.tools, run.setup.library)
    run.record(ToolStarted(question=question.id, tool=call.name, query=query))
    run.experiments.start(
        question.id,
        bench,
        lambda: toolbox.use(call.name, call.arguments, question.tools, lab),
        lambda result: _record_result(run, exchange, result, cell_seconds=bench.seconds_spent),
    )


def _ask_another_role(run: Run, exchange: Exchange, call: ToolCall) -> None:
    """The question becomes one of the run's own, and its answer becomes the tool's result."""
    asked = next((each for each in run.state.conversation.asked_by(exchange) if not each.used), None)
    if asked is None:
        try:
            _put_question(run, exchange, call)
        except (ToolError, PromptRefused) as error:
            _record_result(run, exchange, ToolResult(f"Error: {error}", failed=True))
    elif asked.answer and not asked.answer.failure:
        answer = ToolResult(parse_prose(run.folder.blobs.text(asked.answer.reply)))
        _record_result(run, exchange, answer, answers=asked.question.id)
    elif trouble := asked.answer or asked.unanswered:
        silence = ToolResult(f"The {asked.role} gave no answer: {trouble.detail}", failed=True)
        _record_result(run, exchange, silence, answers=asked.question.id)


def _put_question(run: Run, exchange: Exchange, call: ToolCall) -> None:
    toolbox.find(call.name, exchange.question.tools)
    arguments = toolbox.read_arguments(Ask(), call.arguments)
    asker = run.setup.roles.get(exchange.role)  # loop.toml may have changed before a resume
    allowed = asker.may_ask if asker else ()
    if arguments.role not in allowed:
        raise ToolError(f"You may not ask {arguments.role[:60]!r}. You may ask: {', '.join(allowed)}.")
    if limits.has_spent_its_share(run, exchange):
        raise ToolError("You have no money left to ask with.")
    scrub, draft = run.setup.guard.scrub, run.solvers.get(exchange.draft)
    solver = run.setup.problem.solver_in(draft)
    if not solver.files:  # The author has deleted its solver, so the parent is all that there is to show.
        solver = run.solvers.get(run.state.conversation.origin(exchange).question.parents[0])
    shown = run.setup.guard.scrubbed_solver(solver)
    ask(
        run,
        QUESTION,
        [Addressee(exchange.provider, arguments.role)],
        lambda briefing: prompts.question_prompt(briefing, scrub(arguments.question), shown),
        asked_by=exchange.question.id,
        parents=(exchange.draft,),
    )


def _record_result(
    run: Run, exchange: Exchange, result: ToolResult, cell_seconds: float = 0, answers: int | None = None
) -> None:
    guard, blobs = run.setup.guard, run.folder.blobs
    output = toolbox.shortened(guard.scrub(guard.storable(result.text)))
    run.record(
        ToolUsed(
            question=exchange.question.id,
            output=blobs.put(output.encode()),
            draft=blobs.put_solver(result.draft) if result.draft else exchange.draft,
            failed=result.failed,
            cell_seconds=round(cell_seconds, 3),
            answers=answers,
            search=result.search,
        )
    )


def _end_turn(run: Run, exchange: Exchange, turn: LabTurn) -> None:
    """A reply with no tool call submits the draft. If that cannot be done, its author may put it right."""
    number, fault = exchange.question.id, turn.taken.fault
    if not fault and not turn.reply.calls and exchange.task.proposes:
        fault = _fault_in_draft(run, exchange)
    if _is_last(exchange) or _is_hopeless(exchange, fault) or not (fault or turn.reply.calls):
        _end_lab(run, exchange, LabEnded(question=number, how="submitted", detail=fault))
        return
    limit = limits.limit_reached(run, exchange)
    lines = [_news(run, exchange, turn, fault), limits.cell_time_used(turn), _outlook(run, exchange, limit)]
    remark = run.setup.guard.scrub("\n".join(filter(None, lines)))
    run.record(TurnEnded(question=number, remark=remark, limit=limit, faulty=bool(fault)))


def _fault_in_draft(run: Run, exchange: Exchange) -> str:
    try:
        submitted(run, exchange)
    except BadProposal as error:
        return run.setup.guard.storable(f"{error.kind}: {error}")
    return ""


def _is_hopeless(exchange: Exchange, fault: str) -> bool:
    """A first reply that is cut off or refused would be so again, at the same price."""
    *earlier, latest = exchange.turns[-MOST_FAULTS_IN_A_ROW:]
    if not earlier:
        return latest.reply.failure is not None
    faulty = [turn for turn in earlier if turn.ended and turn.ended.faulty]
    return bool(fault) and len(faulty) + 1 >= MOST_FAULTS_IN_A_ROW


def _news(run: Run, exchange: Exchange, turn: LabTurn, fault: str) -> str:
    if turn.taken.fault:
        return f"Your reply could not be applied, so the draft is as it was before it. {fault}"
    if fault:
        return f"Your reply had no tool call, but the draft cannot be submitted. {fault}"
    before = exchange.turns[-2].draft if len(exchange.turns) > 1 else exchange.question.parents[0]
    changed = changed_paths(run.solvers.get(before), run.solvers.get(turn.taken.draft))
    if changed:
        return f"Your edits were applied to {', '.join(changed)}."
    if has_bare_fence(run.folder.blobs.text(turn.reply.reply)):
        return "The draft is unchanged. To change it, write a SEARCH/REPLACE block or a whole file."
    return ""


def _outlook(run: Run, exchange: Exchange, limit: str | None) -> str:
    if limit is None:
        return str(limits.left(run, exchange))
    what = (
        "Make any final edits, and the draft is submitted" if exchange.task.proposes else "Give your answer"
    )
    if "give_up" in exchange.question.tools:
        what += ", unless you call `give_up`"
    return (
        f"You have reached your limit of {limit}. Your next reply is the last, and can run nothing. {what}."
    )
