"""A drafted problem: checked in a real sandbox, and never run on the host before its approval."""

import pytest

from nightloop.errors import NightloopError
from nightloop.files import read_tree
from nightloop.report.terminal.progress import Silent
from nightloop.store.workspace import Workspace
from nightloop.study.asking import Unusable
from nightloop.study.conduct import conduct
from nightloop.study.replies import read_files
from nightloop.study.steps import approval
from nightloop.workers.sandboxes import diagnose
from tests.study.scripts import NEW, direction
from tests.support import ROOT, unavailable
from tests.toy import Toy

DRAFT = (ROOT / "examples" / "study" / "replies" / "draft-2.md").read_text(encoding="utf-8")


@pytest.fixture
def toy(tmp_path):
    if obstacle := diagnose("bubblewrap"):
        unavailable(obstacle)
    toy = Toy(tmp_path / "workspace")
    toy.write("question/PROBLEM_STATEMENT.md", "Problem: workshop\n")
    return toy


def advance(toy):
    flags = {"sandbox": "bubblewrap", "checkpoint": True}
    return conduct(Workspace(toy.root), toy.root / "question", flags, Silent())


@pytest.mark.slow
def test_only_the_approved_bytes_ever_run_on_the_host(toy, tmp_path):
    marker, folder, workspace = tmp_path / "imported", toy.root / "question", Workspace(toy.root)
    telltale = (
        f"import os, random\nif os.path.isdir({str(tmp_path)!r}):\n    open({str(marker)!r}, 'w').close()"
    )
    toy.add_provider(
        "author", draft=[DRAFT.replace("import random", telltale)], directions=[direction("Sort")]
    )
    toy.add_provider("critic", attack=["No hole.\nVERDICT: pass"], novelty=[NEW])
    assert advance(toy).next.startswith("loop approve --study ")
    assert advance(toy).checkpoint == "approval"
    assert (len(toy.prompts("critic", "attack")), toy.prompts("author", "attack")) == (1, [])
    first = approval.pending(workspace, folder)
    assert "  def evaluate(instance, solution):" in first.lines()
    approval.approve(workspace, folder, first.digest)

    with (folder / "draft" / "workshop" / "problem.py").open("a", encoding="utf-8") as file:
        file.write("# edited\n")
    with pytest.raises(NightloopError, match="edited since its check"):
        approval.pending(workspace, folder)
    assert advance(toy).checkpoint == "approval"
    with pytest.raises(NightloopError, match="changed since it was shown"):
        approval.approve(workspace, folder, first.digest)
    assert not marker.exists()
    assert not (toy.root / "problems" / "workshop").exists()

    second = approval.pending(workspace, folder)
    approval.approve(workspace, folder, second.digest)
    assert advance(toy).checkpoint == "directions"
    assert read_tree(toy.root / "problems" / "workshop") == second.files
    assert marker.exists()


def test_a_draft_that_never_passes_stops_after_three_rounds_and_cannot_be_approved(toy):
    toy.add_provider("author", draft=[DRAFT.replace('"min"', '"down"')])
    for _ in range(2):
        result = advance(toy)
        assert (result.status, "'down'" in result.detail) == ("check_failed", True)
    assert ["FAILED" in prompt for prompt in toy.prompts("author", "draft")] == [False, True, True]
    with pytest.raises(NightloopError, match="nothing to approve"):
        approval.pending(Workspace(toy.root), toy.root / "question")


@pytest.mark.parametrize("path", ["../../problems/toy/problem.py", "/problem.py", "challengers/fast.py"])
def test_a_draft_holds_no_other_path(path):
    with pytest.raises(Unusable, match="holds only"):
        read_files(f"{DRAFT}\nFILE: {path}\n```python\npass\n```\n")
