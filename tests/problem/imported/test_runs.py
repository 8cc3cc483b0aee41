"""An imported task through the command line."""

import pytest

from nightloop.workers.sandboxes import bubblewrap
from tests.problem.imported.tasks import FUNCTION, PROGRAM, SHINKA, write_task
from tests.support import unavailable
from tests.toy import Toy


def test_an_evaluator_never_runs_without_a_sandbox(inline_toy, tmp_path):
    toy = inline_toy()
    toy.write("loop.toml", 'sandbox = "process"\n')
    task = write_task(tmp_path / "task", {"evaluator.py": FUNCTION})
    assert toy.loop("import", task, "--name", "t").json["ok"]
    for command in (("check", "t"), ("run", "--problem", "t"), ("solve", "--problem", "t", "train")):
        assert "does not run an imported task's evaluator" in toy.loop(*command).json["error"]
    assert toy.pool.cells == []


@pytest.mark.slow
def test_a_task_is_improved_by_a_file_and_then_in_the_lab(tmp_path):
    if obstacle := bubblewrap.diagnose():
        unavailable(obstacle)
    toy = Toy(tmp_path / "workspace")
    toy.write("loop.toml", 'sandbox = "bubblewrap"\n')
    task = write_task(tmp_path / "task", {"evaluate.py": SHINKA})
    assert toy.loop("import", task, "--name", "t").json["ok"]
    assert toy.loop("check", "t").json["ok"]
    better = toy.write("better.py", PROGRAM.replace("return 1", "return 2"))
    assert toy.loop("run", "--problem", "t", "--candidate", better).json["promoted"]

    tools = 'TOOL: shell {"command": "cat solver.py; grep -r held_[b]ack /tmp"}\nTOOL: try {"pairs": 2}'
    edit = "<<<<<<< SEARCH\n    return 2\n=======\n    return 3\n>>>>>>> REPLACE\n"
    toy.add_provider("one", generation=[f"IDEA: Guess higher.\n{edit}{tools}", "That is my candidate."])
    assert toy.loop("run", "--problem", "t", "--iters", 1, "--turns", 3).json["promoted"]
    first, told = toy.prompts("one", "generation")
    assert "aim higher" in first and "aim higher" in told.partition("Result of try")[2] and "+33.3" in told
    assert "987654" not in told and "held_back" not in told
    assert "return 3" in (toy.root / "best/t/solver.py").read_text(encoding="utf-8")
    evidence = [path.read_bytes() for path in (toy.root / "best/t/champions").glob("*/evidence.json")]
    assert [b"not independently verified" in each for each in evidence] == [True, True]
    assert toy.loop("verify").json["ok"]
