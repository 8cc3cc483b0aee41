"""Comparing the providers of a rotation by confirmed gain per dollar, from the nights' records alone."""

from collections import Counter, defaultdict

from pydantic import BaseModel, Field

from nightloop.night.record import NightSummary, SlotSummary, read_nights
from nightloop.report.text import counted, money, percent
from nightloop.store.formats import Fact
from nightloop.store.workspace import Workspace

FEW_PROMOTIONS = 5


class ProviderTotal(BaseModel):
    """One provider's results on one problem. Gains on different problems cannot be compared."""

    problem: str
    provider: str
    slots: int
    promotions: int
    gain: float
    spent_usd: float
    gain_per_dollar: float | None
    """It is None if the provider spent nothing."""

    def line(self) -> str:
        rate = "no spend" if self.gain_per_dollar is None else f"{percent(self.gain_per_dollar)} per dollar"
        return (
            f"{self.problem}, {self.provider}: {rate} ({percent(self.gain)} for {money(self.spent_usd)}; "
            f"{counted(self.promotions, 'promotion')} in {counted(self.slots, 'slot')})"
        )


class ProviderComparison(Fact):
    providers: list[ProviderTotal] = Field(alias="arms")
    nights: int
    left_out: dict[str, int]
    """The number of nights that were left out for each reason."""
    uncredited: int
    """The number of promotions that no rotated provider earned."""

    def lines(self) -> list[str]:
        if not self.nights and not self.left_out:
            return ['No night has rotated providers yet. Give a slot rotate = ["first", "second", "paired"].']
        lines = [f"Confirmed gain per dollar, over {counted(self.nights, 'night')}:"]
        lines += [f"  {total.line()}" for total in self.providers]
        reasons = ", ".join(f"{reason}: {count}" for reason, count in self.left_out.items())
        left_out = counted(sum(self.left_out.values()), "night")
        lines.append(f"Left out: {left_out} ({reasons})." if reasons else "No night was left out.")
        if self.uncredited:
            lines.append(
                f"Credited to no provider: {counted(self.uncredited, 'promotion')}, "
                "such as that of a bundled solver, which no provider proposed."
            )
        if any(total.promotions < FEW_PROMOTIONS for total in self.providers):
            lines.append(
                f"Too few to rank: a provider has under {FEW_PROMOTIONS} promotions, "
                "so one lucky night can reverse the order."
            )
        if self.providers:
            lines.append("These are totals, not a test. Gains get harder as the champion improves.")
            lines.append("A sum of confirmed steps flatters. `loop report` has the measured total progress.")
        return lines


def compare_providers(workspace: Workspace) -> ProviderComparison:
    records, faults = read_nights(workspace)
    nights = [record.summary() for record in records]
    fair = [night for night in nights if _trials(night) and _flaw(night) is None]
    trials = [slot for night in fair for slot in _trials(night)]
    wins = [slot for night in nights for slot in night.slots if slot.promoted]
    by_provider: dict[tuple[str, str | None], list[SlotSummary]] = defaultdict(list)
    for trial in trials:
        by_provider[trial.problem, trial.provider].append(trial)
    totals = [_total(slots, wins) for slots in by_provider.values()]
    left_out = Counter(flaw for night in nights if (flaw := _flaw(night)))
    if faults:
        left_out["unreadable"] = len(faults)
    return ProviderComparison(
        providers=sorted(
            totals, key=lambda total: (total.problem, -(total.gain_per_dollar or 0), total.provider)
        ),
        nights=len(fair),
        left_out=left_out,
        uncredited=sum(win.promoted and not any(_earned(each, win) for each in trials) for win in trials),
    )


def _trials(night: NightSummary) -> list[SlotSummary]:
    """The rotated slots that began. One that paid for nothing useful still counts against its provider."""
    return [slot for slot in night.slots if slot.rotate and (slot.cells or slot.spent_usd or slot.fell_back)]


def _flaw(night: NightSummary) -> str | None:
    trials = _trials(night)
    if any(slot.overridden for slot in trials):
        return "override"
    if any(slot.fell_back for slot in trials):
        return "fallback"
    return None if all(slot.final for slot in trials) else "unfinished"


def _earned(trial: SlotSummary, win: SlotSummary) -> bool:
    other_authors = {"bundled", "file", "tuner"} - {trial.provider}
    return win.proposed_in == trial.run_id and win.proposed_by not in other_authors


def _total(trials: list[SlotSummary], wins: list[SlotSummary]) -> ProviderTotal:
    gains = [win.gain or 0 for win in wins if any(_earned(trial, win) for trial in trials)]
    spent = sum(trial.spent_usd for trial in trials)
    return ProviderTotal(
        problem=trials[0].problem,
        provider=trials[0].provider or "",
        slots=len(trials),
        promotions=len(gains),
        gain=sum(gains),
        spent_usd=round(spent, 8),
        gain_per_dollar=sum(gains) / spent if spent else None,
    )
