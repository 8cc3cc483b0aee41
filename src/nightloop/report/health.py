"""How each provider did, and what to do about each way in which a call or a run can fail."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from pydantic import BaseModel, Field

from nightloop.engine.state.run_state import RunState
from nightloop.report.text import counted, money

_THINK_LESS = "Raise its max_output_tokens in loop.toml, or lower its effort."
REMEDIES = {
    "login": "Log in again or renew its key, then check it: loop doctor",
    "quota": "Add credit or raise its spending limit, wait for its quota to renew, or use another provider.",
    "unknown_model": "Correct its model in loop.toml, then check it: loop doctor",
    "rate_limit": "If this goes on, ask for a higher rate limit, or run fewer things on that account.",
    "server": "If this goes on, look at the service's status, or add a second provider.",
    "unreachable": "Check its address, the network and any proxy: loop doctor",
    "bad_request": "Check that its settings in loop.toml suit the model.",
    "timeout": "Raise its timeout_seconds in loop.toml, or lower its effort.",
    "truncated": _THINK_LESS,
    "thinking_only": _THINK_LESS,
    "empty": "If this goes on, use another model.",
    "refusal": "Reword the problem's brief and your notes, or use another model.",
}
_REMEDIES_OF_RUNS = {
    "provider_unavailable": "Check the providers: loop doctor",
    "worker_unavailable": "Check the sandbox: loop doctor",
    "check_failed": "Check the champion: loop verify --problem {problem}",
    "no_work": "Give it a working provider, a candidate or more time: loop show {run_id} --problem {problem}",
    "error": "See how far it got: loop show {run_id} --problem {problem}",
}


class Health(BaseModel):
    calls: int = 0
    failures: dict[str, int] = Field(default_factory=dict)
    candidates: int = 0
    usable: int = 0
    """The candidates that could be read, were new, and did not fail."""
    spent_usd: float = 0

    def sentence(self, provider: str) -> str:
        calls = counted(self.calls, "call")
        if self.failures:
            kinds = ", ".join(f"{count} {kind}" for kind, count in self.failures.items())
            calls += f" (failed: {kinds})"
        usable = f", {self.usable} of {counted(self.candidates, 'candidate')} usable"
        return f"{provider}: {calls}{usable if self.candidates else ''}, {money(self.spent_usd)}."


def health_of(state: RunState) -> dict[str, Health]:
    found: dict[str, Health] = defaultdict(Health)
    for call in state.conversation.calls:
        health = found[call.started.provider]
        health.calls += 1
        health.spent_usd += call.usd
        if call.failure and call.failure != "cancelled":
            health.failures[call.failure] = health.failures.get(call.failure, 0) + 1
    unusable = unusable_candidates(state)
    for one in state.candidates.values():
        if one.proposal.origin == "model":
            found[one.proposal.provider].candidates += 1
            found[one.proposal.provider].usable += one.name not in unusable
    return dict(found)


def unusable_candidates(state: RunState) -> dict[str, str]:
    """Each candidate from a model that could not take part in the race, with its provider."""
    return {
        one.name: one.proposal.provider
        for one in state.candidates.values()
        if one.proposal.origin == "model"
        and (one.proposal.refused or one.failed_cell or (one.verdict and one.verdict.status == "failed"))
    }


def added_up(runs: Iterable[Mapping[str, Health]]) -> dict[str, Health]:
    totals: dict[str, Health] = {}
    for provider, more in (item for run in runs for item in run.items()):
        total = totals.get(provider, Health())
        totals[provider] = Health(
            calls=total.calls + more.calls,
            failures=dict(Counter(total.failures) + Counter(more.failures)),
            candidates=total.candidates + more.candidates,
            usable=total.usable + more.usable,
            spent_usd=round(total.spent_usd + more.spent_usd, 8),
        )
    return totals


def failed_calls(providers: Mapping[str, Health]) -> list[str]:
    """Those that waiting cannot cure come first, because a short report may leave out the rest."""
    failures = [
        (kind, name, count) for name, each in providers.items() for kind, count in each.failures.items()
    ]
    failures.sort(key=lambda failure: failure[0] not in ("login", "quota", "unknown_model"))
    return [
        f"{counted(count, 'call')} to {name} failed ({kind}). {REMEDIES.get(kind, 'Check it: loop doctor')}"
        for kind, name, count in failures
    ]


def remedy_of_run(status: str, run_id: str, problem: str) -> str:
    """An unfinished run has none here, since resuming it is listed among the decisions."""
    return _REMEDIES_OF_RUNS.get(status, "").format(run_id=run_id, problem=problem)
