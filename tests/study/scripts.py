"""Scripted replies, and running a paper's notebook."""

import json
from pathlib import Path

NEW = "Nothing like it is known.\nVERDICT: new"
TRIED = "The notes have it.\nVERDICT: tried"


def direction(title, threshold=0.001):
    return f"DIRECTION: {title}\nHYPOTHESIS: {title} lowers the excess.\nTHRESHOLD: {threshold}\n"


def prose(abstract):
    return f"## Abstract\n{abstract}\n## Introduction\nExcess is bad.\n## Discussion\nIt is a toy."


PROSE = prose("We tested {{study.hypotheses}} hypotheses [@notes.md].")


def endings(finished):
    return [each["ending"] for each in finished.json["hypotheses"]]


def recompute(paper_folder, monkeypatch):
    """Runs the notebook's cells up to its figures, without the seconds that a kernel takes to start."""
    monkeypatch.chdir(paper_folder)
    names = {}
    for cell in json.loads(Path("paper.ipynb").read_bytes())["cells"]:
        source = "".join(cell["source"])
        if source == "## Figures":
            break
        if cell["cell_type"] == "code":
            exec(source, names)
    return names["recomputed"]
