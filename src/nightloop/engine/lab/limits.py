"""What a conversation in the lab has left. A question to another role spends from its asker's share."""

import math
from dataclasses import dataclass

from nightloop.engine.lab.requests import next_request
from nightloop.engine.run import Run
from nightloop.engine.state.conversation import Exchange, LabTurn
from nightloop.models.roles import REVIEWER
from nightloop.store.budget import ROUNDING_USD

TURN_BYTES = 16_000
"""About how much one more turn adds to a request."""


@dataclass(frozen=True)
class Left:
    replies: int
    usd: float
    cell_seconds: float
    seconds: float

    def __str__(self) -> str:
        parts = [f"{self.replies} replies", f"${self.usd:.2f}", f"{self.cell_seconds:.0f} s of cell time"]
        if math.isfinite(self.seconds):
            parts.append(f"{self.seconds:.0f} s until the deadline")
        return f"You have left: {', '.join(parts)}."


def left(run: Run, exchange: Exchange) -> Left:
    conversation = run.state.conversation
    origin = conversation.origin(exchange)
    usd = min(run.settings.lab_budget - conversation.usd_of(origin), run.models.budget.left())
    own_seconds = 60 * run.settings.lab_minutes - conversation.cell_seconds_of(origin)
    return Left(
        replies=exchange.question.turns - len(exchange.turns),
        usd=max(usd, 0),
        cell_seconds=max(min(own_seconds, run.clock.gpu_cells_to_race() * run.clock.cell_seconds()), 0),
        seconds=max(seconds_for_lab(run, origin.task.proposes), 0),
    )


def cell_time_used(turn: LabTurn) -> str:
    """An author cannot guess what an experiment costs, because compiling may take most of it."""
    used = zip(turn.reply.calls, turn.results, strict=False)
    costs = [f"{call.name} {result.cell_seconds:.0f} s" for call, result in used if result.cell_seconds]
    return f"Cell time used: {', '.join(costs)}." if costs else ""


def seconds_for_lab(run: Run, proposes: bool) -> float:
    """The lab must leave time for its candidate to be raced, and for a finalist to be confirmed."""
    if run.state.confirming or run.state.winner:
        return 0
    workers = run.jobs.workers()
    return run.clock.left_to_propose(workers) if proposes else run.clock.left_to_race(workers)


def has_spent_its_share(run: Run, exchange: Exchange) -> bool:
    conversation = run.state.conversation
    spent = conversation.usd_of(conversation.origin(exchange))
    return spent > 0 and spent >= run.settings.lab_budget - ROUNDING_USD


def limit_reached(run: Run, exchange: Exchange) -> str | None:
    """Name the limit that makes the next reply the last, if there is one."""
    remaining = left(run, exchange)
    if remaining.replies <= 1:
        return "replies"
    if has_spent_its_share(run, exchange) or not _can_pay_for_two_replies(run, exchange):
        return "money"
    if (
        remaining.cell_seconds < 2 * run.frozen.seconds
        and remaining.cell_seconds < 60 * run.settings.lab_minutes
    ):
        return "cell time"
    if remaining.seconds <= run.clock.reply_seconds():
        return "time"
    return None


def kept_for_review(run: Run, prompt_bytes: int) -> float:
    """The money that proposing must leave unspent. A short run has no finalist, and so no review."""
    if run.frozen.is_short:
        return 0.0
    return run.models.review_cost(prompt_bytes) * (1 + len(run.setup.roles[REVIEWER].panel))


def _can_pay_for_two_replies(run: Run, exchange: Exchange) -> bool:
    """Each other lab that is between calls must still be able to pay for its own last reply."""
    request = next_request(run, exchange, exchange.provider, math.inf)
    reply = run.models.worst_case(exchange.provider, request.size + TURN_BYTES, exchange.task)
    if run.settings.call_budget and reply > run.settings.call_budget + ROUNDING_USD:
        return False
    waiting = sum(each.in_lab and not each.in_flight for each in run.state.conversation.open())
    proposes = run.state.conversation.origin(exchange).task.proposes
    keep = kept_for_review(run, len(request.prompt.encode())) if proposes else 0
    return run.models.budget.fits((waiting + 1) * reply + keep)
