"""A night in plain sentences."""

from nightloop.night.events import Slot
from nightloop.night.record import NightSummary, SlotSummary
from nightloop.report.gains import GainWords
from nightloop.report.outline import read_outlines
from nightloop.report.resuming import resume_command
from nightloop.report.text import duration, money, one_line
from nightloop.store.workspace import Workspace


def summary_lines(night: NightSummary, workspace: Workspace) -> list[str]:
    used = f"{duration(night.seconds)}, {money(night.spent_usd)} of {money(night.budget_usd)}"
    lines = [f"{night.id}: {spoken(night.status)}; {used}."]
    lines += [slot_line(slot, workspace) for slot in night.slots]
    if night.resumable:
        lines.append(f"To go on: {resume_command(night.id)}")
    return lines


def slot_line(slot: SlotSummary, workspace: Workspace | None = None) -> str:
    if slot.status in ("waiting", "skipped"):
        return f"  {slot_label(slot)}: {slot.status}. {slot.detail}".rstrip(". ") + "."
    facts = [spoken(slot.status) + (f" ({spoken(slot.stop_reason)})" if slot.stop_reason else "")]
    if slot.promoted:
        words = _words(slot, workspace) if workspace else GainWords()
        facts.append("new champion" if slot.gain is None else f"new champion, {words.gain(slot.gain)}")
    facts += [duration(slot.seconds), money(slot.spent_usd)]
    remarks = [one_line(remark, 400) for remark in (slot.detail, *slot.attention) if remark]
    return " ".join([f"  {slot_label(slot)}: {', '.join(facts)}.", *remarks])


def _words(slot: Slot, workspace: Workspace) -> GainWords:
    runs = read_outlines(workspace, [workspace.run_folder(slot.run_id, slot.problem)]).runs
    return runs[0].words if runs else GainWords()


def slot_label(slot: Slot) -> str:
    kind = "eval-only" if slot.eval_only else slot.provider
    return f"{slot.number}. {slot.problem}" + (f" ({kind})" if kind else "")


def spoken(word: str) -> str:
    return "CHECK FAILED" if word == "check_failed" else word.replace("_", " ")
