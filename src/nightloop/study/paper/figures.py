"""A paper's figures, as PNG. This file is copied into the notebook, so it imports nothing from nightloop."""

import io
from collections.abc import Mapping, Sequence
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

BLUE, GREY = "#2563a8", "#777777"


def race_figure(gains: Mapping[str, Sequence[float]]) -> bytes:
    figure = Figure(figsize=(7, 1.5 + 0.28 * len(gains)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color=GREY, linewidth=1)
    for row, each in enumerate(gains.values()):
        axes.plot(each, [row] * len(each), "o", color=BLUE, alpha=0.35, markersize=5)
        axes.plot(fmean(each), row, "|", color="black", markersize=14, markeredgewidth=2)
    axes.set_yticks(range(len(gains)), list(gains))
    axes.set(ylim=(len(gains) - 0.5, -0.5), xlabel="Gain over the champion (right is better)")
    axes.set_title("The race: each pair, and the mean", loc="left")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _png(figure)


def confirmation_figure(gains: Sequence[float], evidence: Sequence[float], needed: float) -> bytes:
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    pairs = range(1, len(gains) + 1)
    left.axhline(0, color=GREY, linewidth=1)
    left.plot(pairs, gains, "o", color=BLUE, markersize=4)
    left.set_title("The confirmation: gain", loc="left")
    left.yaxis.set_major_formatter(PercentFormatter(1))
    right.axhline(needed, color=GREY, linestyle="--", linewidth=1)
    right.semilogy(pairs, evidence, color=BLUE)
    right.set_title("Evidence (dashed: needed)", loc="left")
    for axes in (left, right):
        axes.set_xlabel("Fresh pair")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return _png(figure)


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=130, metadata={"Software": None})
    return file.getvalue()
