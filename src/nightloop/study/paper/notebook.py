"""The notebook that recomputes a paper. It needs Python and Matplotlib, and not nightloop."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pprint import pformat

from nightloop.study.paper.escaping import escaped
from nightloop.study.paper.subject import Subject

_INTRODUCTION = """\
This notebook recomputes every number and figure of [the paper](paper.md) from the ledgers, and fails if a \
ledger has changed or a number differs. Run it in the paper's folder. It needs Matplotlib."""

_NUMBERS = """\
ledgers = {key: read_events(*source) for key, source in SOURCES.items()}
recomputed = {
    f"{key}.{name}": value
    for key, events in ledgers.items()
    for name, value in (study_numbers if key == "study" else run_numbers)(events).items()
}
for name, stated in IN_THE_PAPER.items():
    if not math.isclose(recomputed[name], stated, rel_tol=1e-7, abs_tol=1e-12):
        raise ValueError(f"{name} is {recomputed[name]}, but the paper says {stated}")
    print(f"{name:28} {recomputed[name]:.6g}")
print(f"All {len(IN_THE_PAPER)} numbers agree with the paper.")"""

_FIGURES = """\
from IPython.display import Image, display

for key, events in ledgers.items():
    if gains := race_gains(events):
        print(key, "race")
        display(Image(race_figure(gains)))
    for name, confirmation in confirmations(events).items():
        print(key, "confirmation of", name)
        display(Image(confirmation_figure(*confirmation)))"""


def notebook(subject: Subject, paths: Mapping[str, str]) -> bytes:
    sources = {each.key: (paths[each.key], each.lines, each.hash) for each in subject.sources}
    stated = {name: number.value for name, number in subject.numbers.items()}
    cells = [
        ("markdown", f"# {escaped(subject.title)}\n\n{_INTRODUCTION}"),
        ("code", f"SOURCES = {_literal(sources)}\n\nIN_THE_PAPER = {_literal(stated)}"),
        ("markdown", "## Numbers"),
        ("code", _source_of("recompute.py")),
        ("code", _NUMBERS),
        ("markdown", "## Figures"),
        ("code", _source_of("figures.py")),
        ("code", _FIGURES),
    ]
    document = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
        "cells": [_cell(index, kind, source) for index, (kind, source) in enumerate(cells)],
    }
    return json.dumps(document, indent=1).encode() + b"\n"


def _cell(index: int, kind: str, source: str) -> dict[str, object]:
    cell = {"id": f"cell-{index}", "cell_type": kind, "metadata": {}, "source": source.splitlines(True)}
    return {**cell, "execution_count": None, "outputs": []} if kind == "code" else {**cell}


def _literal(value: object) -> str:
    return pformat(value, width=110, sort_dicts=False)


def _source_of(name: str) -> str:
    return (files("nightloop.study.paper") / name).read_text(encoding="utf-8").rstrip()
