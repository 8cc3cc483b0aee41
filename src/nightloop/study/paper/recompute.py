"""A paper's numbers, worked out again from the raw cell values in its ledgers.

This file is copied into the notebook, so it imports nothing from nightloop and reads events as plain JSON.
"""

import hashlib
import json
import math
from pathlib import Path
from statistics import fmean, pvariance, stdev
from typing import Any

Json = dict[str, Any]


def read_events(path: str, lines: int, last_hash: str) -> list[Json]:
    """Returns the first `lines` events, provided that they are the ones that the paper was built from."""
    raw_lines, digest = Path(path).read_bytes().splitlines(keepends=True)[:lines], ""
    for raw in raw_lines:
        digest = hashlib.sha256(digest.encode() + raw.partition(b",")[2]).hexdigest()
    if digest != last_hash:
        raise ValueError(f"{path} has changed since the paper was built")
    return [json.loads(raw) for raw in raw_lines]


def of_type(events: list[Json], kind: str) -> list[Json]:
    return [event for event in events if event["type"] == kind]


def gain(metric: Json, champion: float | None, candidate: float | None) -> float:
    """The gain is infinite if only one side has an answer."""
    if champion is None:
        return 0.0 if candidate is None else math.inf
    if candidate is None:
        return -math.inf
    improvement = champion - candidate if metric["direction"] == "min" else candidate - champion
    size = max(abs(champion), abs(candidate))
    return 0.0 if abs(improvement) <= metric["resolution"] * size else improvement / (metric["scale"] or size)


def bounded(gains: list[float], cap: float | None = None) -> list[float]:
    """An infinite gain counts as the cap, which in a race follows from the other gains."""
    measured = [each for each in gains if math.isfinite(each)]
    if cap is None and any(measured):
        spread = stdev(measured) if len(measured) > 1 else 0.0
        cap = max(2 * spread, 1.5 * abs(fmean(measured)), -1.8 * min(measured))
    return [each if math.isfinite(each) else math.copysign(cap or 0.05, each) for each in gains]


def race_gains(events: list[Json]) -> dict[str, list[float]]:
    """Returns each candidate's gains, up to the first pair that is incomplete or in which it failed."""
    cells = {(each["candidate"], each["position"]): each["cell"] for each in of_type(events, "raced")}
    champion = {
        (each["position"], each["cell"]["host_class"]): each["cell"]["value"]
        for each in of_type(events, "raced")
        if each["candidate"] == "champion"
    }
    found = {}
    for name in (proposed["candidate"] for proposed in of_type(events, "proposed")):
        gains: list[float] = []
        while (cell := cells.get((name, len(gains)))) and not cell["failure"]:
            if (place := (len(gains), cell["host_class"])) not in champion:
                break
            gains.append(gain(events[0]["metric"], champion[place], cell["value"]))
        if gains:
            found[name] = bounded(gains)
    return found


def confirmations(events: list[Json]) -> dict[str, tuple[list[float], list[float], float]]:
    """Returns each finalist's gains up to the decision, the evidence after each, and the evidence needed."""
    used = {each["candidate"]: each["decision"]["pairs"] for each in of_type(events, "decided")}
    found = {}
    for opened in of_type(events, "confirmation_opened"):
        name, plan = opened["candidate"], opened["plan"]
        drawn = [each["pair"] for each in of_type(events, "paired") if each["candidate"] == name]
        pairs = sorted([*opened["carried"], *drawn], key=lambda pair: pair["index"])[: used.get(name, 0)]
        values = [(pair["champion"]["value"], pair["candidate"]["value"]) for pair in pairs]
        if gains := bounded([gain(events[0]["metric"], *both) for both in values], plan["cap"]):
            found[name] = (gains, evidence(gains, plan), 1 / plan["alpha"])
    return found


def evidence(gains: list[float], plan: Json) -> list[float]:
    """Returns the evidence score after each pair.

    The score starts at 1, divided equally into one part for each stake. Each pair raises or lowers every
    part, in proportion to the pair's gain and that part's stake. The score is the sum of the parts.
    """
    stakes = plan["stakes"]
    parts, path = [1 / len(stakes)] * len(stakes), []
    for each in gains:
        outcome = max(-1, min(1, each / plan["cap"]))
        parts = [min(part * (1 + stake * outcome), 1e300) for part, stake in zip(parts, stakes, strict=True)]
        path.append(math.fsum(parts))
    return path


def interval_radius(gains: list[float]) -> float:
    """Returns half the width of the 95% interval from a sequential t-test, with a prior worth two pairs."""
    weight = len(gains) + 2
    shrink = (0.05**2 * 2 / weight) ** (1 / len(gains))
    return math.sqrt(pvariance(gains) * weight * (1 - shrink) / (weight * shrink - 2))


def run_numbers(events: list[Json]) -> dict[str, float]:
    frozen = events[0]
    usd = {each["call"]: each["reserved_usd"] for each in of_type(events, "call_started")}
    usd |= {each["call"]: each["cost_usd"] for each in of_type(events, "call_ended")}
    numbers = {
        "seconds": frozen["seconds"],
        "targets": len(frozen["targets"]),
        "spent": sum(usd.values()),
        "alpha": frozen["settings"]["alpha"],
        "threshold": frozen["settings"]["min_effect"],
        "candidates": len(of_type(events, "proposed")),
    }
    for name, gains in race_gains(events).items():
        numbers |= {f"{name}.race_gain": fmean(gains), f"{name}.race_pairs": len(gains)}
    for name, (gains, path, needed) in confirmations(events).items():
        numbers |= {f"{name}.gain": fmean(gains), f"{name}.pairs": len(gains)}
        numbers |= {f"{name}.evidence": path[-1], f"{name}.needed": needed}
        if len(gains) >= 6:  # With fewer pairs the interval has no bounds.
            radius = interval_radius(gains)
            numbers |= {f"{name}.low": fmean(gains) - radius, f"{name}.high": fmean(gains) + radius}
    reruns = [each["cell"] for each in of_type(events, "measured") if each["purpose"] == "evaluation"]
    for index, target in enumerate(frozen["targets"], start=1):
        values = [cell["value"] for cell in reruns if cell["draw"]["target"] == target]
        if answered := [value for value in values if value is not None]:
            numbers[f"t{index}.value"] = fmean(answered)
    return numbers


def study_numbers(events: list[Json]) -> dict[str, float]:
    [registered] = of_type(events, "registered")
    endings = [each["ending"] for each in of_type(events, "tested")]
    kinds = ("confirmed", "refuted", "inconclusive", "broken_harness", "out_of_budget")
    alpha = math.fsum(
        [*(each["alpha"] for each in registered["hypotheses"]), registered.get("second_alpha", 0)]
    )
    counts = {kind: endings.count(kind) for kind in kinds}
    return {"alpha": alpha, "hypotheses": len(registered["hypotheses"]), **counts}
