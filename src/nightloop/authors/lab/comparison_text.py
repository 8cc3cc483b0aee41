"""A comparison as short plain text, which people and models both read."""

from collections.abc import Mapping, Sequence

from nightloop.authors.lab.comparison import Comparison, FailedCell, Side
from nightloop.search.quoting import as_data
from nightloop.stats.settling import FEWEST_TO_FORECAST

MAX_CAUSE_BYTES = 3000


def describe(comparison: Comparison, solver: str, against: str) -> str:
    """`solver` and `against` are what to call the two sides."""
    names: Mapping[Side, str] = {"solver": solver, "against": against}
    if comparison.finding == "failed":
        parts = [f"The comparison stopped, because {solver} failed."]
    elif comparison.targets and all(each.against is None for each in comparison.targets.values()):
        answered = sum(each.solver is not None for each in comparison.targets.values())
        parts = [
            f"No gain was measured, because {against} had no value in any pair. "
            f"There were values for {solver} on {answered} of {len(comparison.targets)} targets.",
            _counters(comparison, names),
        ]
    else:
        parts = [_summary(comparison, names), _targets(comparison, names), _counters(comparison, names)]
    for side, name in names.items():
        if failures := [failure for failure in comparison.failures if failure.side == side]:
            count = f"{len(failures)} of {comparison.pairs} cells of {name} failed."
            parts.append(f"{count} The first: {describe_failure(failures[0])}")
    return "\n\n".join(parts)


def describe_failure(failure: FailedCell, limit: int = MAX_CAUSE_BYTES) -> str:
    lines = [f"{failure.kind} on {failure.target} with seed {failure.seed}.", as_data(failure.detail, limit)]
    if failure.log.strip():
        lines += ["Its log ends:", as_data(failure.log[-limit:], limit)]
    return "\n".join(lines)


def percent(gain: float) -> str:
    """Three significant digits, because problems differ a thousandfold in the gains that matter."""
    return f"{100 * gain:+.0f}%" if abs(gain) >= 1 else f"{100 * gain:+.3g}%"


def span(interval: tuple[float, float] | None) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}" if interval else "-"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _summary(comparison: Comparison, names: Mapping[Side, str]) -> str:
    gain = f"Gain of {names['solver']} over {names['against']}: {percent(comparison.gain)}"
    size = f"pairs: {comparison.pairs}, at {comparison.seconds:g} s a cell"
    if comparison.pairs > 1:
        size = f"95% interval {span(comparison.interval)}; {size}"
    lines = [f"{gain} ({size}).", _conclusion(comparison, names["solver"])]
    if comparison.pairs < comparison.pairs_asked:
        lines.append(f"Cut short: there was time for {comparison.pairs} of {comparison.pairs_asked} pairs.")
    if comparison.solver_hash == comparison.against_hash:
        lines.append("The two solvers are the same, so this measures only noise.")
    for side, count in comparison.unanswered.items():
        if count:
            lines.append(f"In {count} of its cells, {names[side]} found nothing.")
    if comparison.failures or any(comparison.unanswered.values()):
        lines.append("A pair in which only one side has a value counts as a large gain for that side.")
    return "\n".join(lines)


def _conclusion(comparison: Comparison, solver: str) -> str:
    if comparison.finding in ("better", "worse"):
        return f"Settled: {solver} is {comparison.finding} on these targets."
    if comparison.finding == "tie":
        return "They tie in every pair."
    if comparison.pairs_to_settle:
        return f"Not settled. A gain of this size takes about {comparison.pairs_to_settle} pairs to show."
    if comparison.pairs < FEWEST_TO_FORECAST:
        return "Not settled, and these are too few pairs to tell how many it would take."
    return "Not settled, and the gain is so near zero that more pairs are unlikely to help."


def _targets(comparison: Comparison, names: Mapping[Side, str]) -> str:
    rows = [["target", "pairs", "gain", "95% interval", *names.values()]]
    for name, each in comparison.targets.items():
        values = _number(each.solver), _number(each.against)
        rows.append([name, str(each.pairs), percent(each.gain), span(each.interval), *values])
    return table(rows)


def _counters(comparison: Comparison, names: Mapping[Side, str]) -> str:
    if not comparison.counters:
        return 'No counters. A solver reports them by printing a line such as {"iterations": 81200}.'
    rows = [["counter (mean)", *names.values(), "ratio"]]
    for name, each in comparison.counters.items():
        rows.append([name, _number(each.solver), _number(each.against), _number(each.ratio, digits=3)])
    return table(rows)


def _number(value: float | None, digits: int = 8) -> str:
    return "-" if value is None else f"{value:.{digits}g}"
