"""Comparing the arms of a rotation by confirmed gain per dollar, from the nights' records alone."""

from collections import Counter, defaultdict

from pydantic import BaseModel

from nightloop.night.record import NightSummary, SlotSummary, read_nights
from nightloop.report.text import counted, money, percent
from nightloop.store.workspace import Workspace

FEW_PROMOTIONS = 5


class Arm(BaseModel):
    """Gains on different problems are not alike, so an arm belongs to one."""

    problem: str
    provider: str
    slots: int
    promotions: int
    gain: float
    spent_usd: float
    gain_per_dollar: float | None
    """None if it spent nothing."""

    def line(self) -> str:
        rate = "no spend" if self.gain_per_dollar is None else f"{percent(self.gain_per_dollar)} per dollar"
        return (
            f"{self.problem}, {self.provider}: {rate} ({percent(self.gain)} for {money(self.spent_usd)}; "
            f"{counted(self.promotions, 'promotion')} in {counted(self.slots, 'slot')})"
        )


class ProviderComparison(BaseModel):
    arms: list[Arm]
    nights: int
    left_out: dict[str, int]
    """How many nights, by reason."""
    uncredited: int
    """Promotions that no arm earned."""

    def lines(self) -> list[str]:
        if not self.nights and not self.left_out:
            return ['No night has rotated providers yet. Give a slot rotate = ["first", "second", "paired"].']
        lines = [f"Confirmed gain per dollar, over {counted(self.nights, 'night')}:"]
        lines += [f"  {arm.line()}" for arm in self.arms]
        reasons = ", ".join(f"{reason}: {count}" for reason, count in self.left_out.items())
        left_out = counted(sum(self.left_out.values()), "night")
        lines.append(f"Left out: {left_out} ({reasons})." if reasons else "No night was left out.")
        if self.uncredited:
            lines.append(
                f"Credited to no arm: {counted(self.uncredited, 'promotion')}, "
                "such as that of a bundled solver, which no arm proposed."
            )
        if any(arm.promotions < FEW_PROMOTIONS for arm in self.arms):
            lines.append(
                f"Too few to rank: an arm has under {FEW_PROMOTIONS} promotions, "
                "so one lucky night can reverse the order."
            )
        if self.arms:
            lines.append("These are totals, not a test. Gains get harder as the champion improves.")
        return lines


def compare_providers(workspace: Workspace) -> ProviderComparison:
    records, faults = read_nights(workspace)
    nights = [record.summary() for record in records]
    fair = [night for night in nights if _trials(night) and _flaw(night) is None]
    trials = [slot for night in fair for slot in _trials(night)]
    wins = [slot for night in nights for slot in night.slots if slot.promoted]
    by_arm: dict[tuple[str, str | None], list[SlotSummary]] = defaultdict(list)
    for trial in trials:
        by_arm[trial.problem, trial.provider].append(trial)
    arms = [_arm(slots, wins) for slots in by_arm.values()]
    return ProviderComparison(
        arms=sorted(arms, key=lambda arm: (arm.problem, -(arm.gain_per_dollar or 0), arm.provider)),
        nights=len(fair),
        left_out=Counter([*filter(None, map(_flaw, nights)), *["unreadable"] * len(faults)]),
        uncredited=sum(win.promoted and not any(_earned(each, win) for each in trials) for win in trials),
    )


def _trials(night: NightSummary) -> list[SlotSummary]:
    """A slot that paid for nothing useful counts against its arm. One that never began does not."""
    return [slot for slot in night.slots if slot.rotate and (slot.cells or slot.spent_usd or slot.fell_back)]


def _flaw(night: NightSummary) -> str | None:
    trials = _trials(night)
    if any(slot.overridden for slot in trials):
        return "override"
    if any(slot.fell_back for slot in trials):
        return "fallback"
    return None if all(slot.final for slot in trials) else "unfinished"


def _earned(trial: SlotSummary, win: SlotSummary) -> bool:
    beside_the_arm = {"bundled", "file", "tuner"} - {trial.provider}
    return win.proposed_in == trial.run_id and win.proposed_by not in beside_the_arm


def _arm(trials: list[SlotSummary], wins: list[SlotSummary]) -> Arm:
    gains = [win.gain or 0 for win in wins if any(_earned(trial, win) for trial in trials)]
    spent = sum(trial.spent_usd for trial in trials)
    return Arm(
        problem=trials[0].problem,
        provider=trials[0].provider or "",
        slots=len(trials),
        promotions=len(gains),
        gain=sum(gains),
        spent_usd=round(spent, 8),
        gain_per_dollar=sum(gains) / spent if spent else None,
    )
