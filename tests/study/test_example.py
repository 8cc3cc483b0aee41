"""examples/study/run, with real sandboxes, a real kill and a real Jupyter kernel."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT


@pytest.mark.slow
def test_the_example_goes_from_a_statement_to_a_notebook_that_executes(tmp_path, monkeypatch):
    import matplotlib

    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "HOME": str(tmp_path / "home"),
        "NIGHTLOOP_CACHE": os.environ.get("NIGHTLOOP_CACHE") or str(Path.home() / ".cache" / "nightloop"),
        "MPLCONFIGDIR": matplotlib.get_cachedir(),
    }
    command = [ROOT / "examples" / "study" / "run", tmp_path / "played"]
    ended = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=280)
    assert ended.returncode == 0, ended.stderr
    result = json.loads(ended.stdout.splitlines()[-1])
    assert [each["ending"] for each in result["hypotheses"]] == ["confirmed", "refuted"]

    played = (tmp_path / "played").rename(tmp_path / "moved")
    [killed] = played.glob("runs/*-h1/workshop/ledger.jsonl")
    assert '"type":"resumed"' in killed.read_text(encoding="utf-8")
    assert "too many jobs" in (played / "problems" / "workshop" / "problem.py").read_text(encoding="utf-8")
    for path in filter(Path.is_file, (played / "question").rglob("*")):
        assert str(tmp_path).encode() not in path.read_bytes(), path

    paper = played / "question" / "paper"
    text = (paper / "paper.md").read_text(encoding="utf-8")
    for expected in ("A model wrote the prose", "**Confirmed.**", "**Refuted.**", "Many random restarts"):
        assert expected in text
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(paper / "paper.ipynb", as_version=4)
    nbformat.validate(notebook)
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": paper}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("numbers agree with the paper" in output.get("text", "") for output in outputs)
    redrawn = {base64.b64decode(output.data["image/png"]) for output in outputs if "data" in output}
    assert len(redrawn) == 3
    assert redrawn == {path.read_bytes() for path in (paper / "figures").iterdir()}
