"""A run's evidence is bound to the files that its hooks really used."""

import pytest

from nightloop.errors import ProblemError
from nightloop.store.ledger import Ledger
from tests.problem.test_hooks import problem_with
from tests.toy import PROBLEM, solver

HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"
RUN = ("--iters", 0, "--run-id", "r", "--development-seeds", 1)


def watched(tmp_path, body, data="base.txt"):
    problem = problem_with(tmp_path, body, HERE)
    (problem.folder / data).write_text("1000", encoding="utf-8")
    problem.watch_files()
    return problem


@pytest.mark.parametrize("data", ["base.txt", ".hidden", "records.csv", "../../elsewhere.txt"])
def test_no_value_comes_from_an_edited_file(tmp_path, data):
    problem = watched(tmp_path, f"return float((HERE / {data!r}).read_text())", data)
    assert problem.evaluate({}, 0) == 1000
    (problem.folder / data).write_text("10", encoding="utf-8")
    with pytest.raises(ProblemError, match=f"{data.split('/')[-1]} of the problem toy changed during"):
        problem.evaluate({}, 0)


def test_a_file_that_another_program_reads_is_watched_too(tmp_path):
    problem = watched(tmp_path, "return float(subprocess.check_output(['cat', HERE / 'base.txt']))")
    (problem.folder / "base.txt").unlink()
    with pytest.raises(ProblemError, match="was removed"):
        problem.evaluate({}, 0)
    (problem.folder / "base.txt").write_text("1000", encoding="utf-8")
    assert problem.evaluate({}, 0) == 1000
    (problem.folder / "override.txt").touch()
    with pytest.raises(ProblemError, match=r"override.txt of the problem toy was added"):
        problem.evaluate({}, 0)


@pytest.mark.parametrize("name", [".check", "../../check"])
def test_a_scratch_file_that_a_native_library_writes_is_the_hooks_own(tmp_path, name):
    body = (
        f"import ctypes; libc, path = ctypes.CDLL(None), HERE / {name!r};"
        "file = libc.creat(bytes(path), 0o600); libc.write(file, b'1' * solution, solution);"
        "libc.close(file); return float(path.read_text())"
    )
    problem = watched(tmp_path, body)
    assert [problem.evaluate({}, digits) for digits in (1, 2, 3)] == [1, 11, 111]


def test_the_hooks_own_caches_and_the_brief_may_change(tmp_path):
    body = (
        "(HERE / 'base.txt').write_text(str(solution)); os.system(f'echo {solution} > {HERE}/out');"
        "return float((HERE / 'base.txt').read_text()) + float((HERE / 'out').read_text())"
    )
    problem = watched(tmp_path, body)
    assert problem.evaluate({}, 1) == 2
    (problem.folder / "brief.md").write_text("New words.", encoding="utf-8")
    assert problem.evaluate({}, 20) == 40


@pytest.mark.parametrize("moment", ["Paired", "Concluded"])
def test_an_edit_stops_the_run_until_it_is_undone(inline_toy, monkeypatch, moment):
    toy, append = inline_toy(challenger=solver(5)), Ledger.append

    def append_and_edit(ledger, event):
        if type(event).__name__ == moment:
            toy.write("problems/toy/problem.py", PROBLEM + "# edited\n")
        return append(ledger, event)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "append", append_and_edit)
        stopped = toy.run(*RUN)
    assert stopped.code == 1 and "problem.py of the problem toy changed during the run" in stopped.stdout
    assert not (toy.root / "best/toy/solver.py").exists()
    toy.write("problems/toy/problem.py", PROBLEM)
    assert toy.run(*RUN).statuses == ["promoted"]
    assert toy.loop("verify").code == 0
