import pytest

from nightloop.commands.check import check_in_sandbox
from nightloop.commands.check.examiner.alterations import alterations
from nightloop.commands.check.examiner.messages import Request
from nightloop.commands.check.examining import on_host
from nightloop.config.run import RunSettings
from nightloop.errors import MachineError, UsageError
from nightloop.problem.scaffold import scaffold
from nightloop.store.workspace import Workspace
from tests.conftest import InlineToy
from tests.support import unavailable
from tests.toy import solver

# Pick three different items of five; the lightest choice is [0, 1, 2].
SOUND = """
import random, time
def load(target):
    return {"weights": [1, 2, 3, 4, sum(target.encode())]}
def evaluate(instance, solution):
    if not isinstance(solution, list) or not all(type(item) is int and 0 <= item < 5 for item in solution):
        raise ValueError("not a list of items")
    if len(solution) != 3 or len(set(solution)) != 3:
        raise ValueError("not three different items")
    return sum(instance["weights"][item] for item in solution)
sound = evaluate
"""


@pytest.fixture
def toy(tmp_path, capsys):
    toy = InlineToy(tmp_path, start=solver([0, 1, 2]), manifest="verifier_seconds = 60")
    toy.capsys = capsys
    toy.write("problems/toy/problem.py", SOUND)
    return toy


def failures(toy, *flags):
    checked = toy.loop("check", "toy", *flags)
    failed = [finding for finding in checked.json["findings"] if finding["status"] == "failed"]
    assert (checked.code, checked.json["ok"]) == (int(bool(failed)), not failed)
    assert all(finding["remedy"] in checked.stdout for finding in failed)
    return "\n".join(finding["text"] for finding in failed)


def attack(toy, body, solution="[0, 1, 2]", seconds=60):
    """Only the attack, on a verifier with that body."""
    toy.write("problems/toy/problem.py", f"{SOUND}def evaluate(instance, solution):\n    {body}\n")
    reply = on_host(Workspace(toy.root).problem("toy"), Request("min", seconds, ["a"], solution=solution))
    return "\n".join(finding.text for finding in reply.findings if finding.failed)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return sum(solution)", ["crashes", "TypeError", "line 13", "does not refuse", "NaN", "damaged"]),
        ("return sound(instance, solution) + random.random()", ["not deterministic"]),
        ("instance['weights'].reverse(); return 1", ["changes its input: the instance"]),
        ("solution.reverse(); return 1", ["changes its input: the solution"]),
        ("return 6 if solution == [0, 1, 2] else None", ["other than a number"]),
        ("return sound(instance, solution[:2])", ["no value", "not three different items"]),
    ],
)
def test_a_flawed_verifier_is_named(toy, body, expected):
    found = attack(toy, body)
    assert [words for words in expected if words not in found] == [], found


@pytest.mark.slow
def test_a_quadratic_verifier_hangs_on_a_huge_answer(toy):
    body = "isinstance(solution, list) and [solution.count(item) for item in solution]"
    assert "a huge list" in attack(toy, f"{body}; return sound(instance, solution)", seconds=0.5)


def test_a_verifier_that_kills_its_process_is_named_with_the_input(toy):
    found = attack(toy, "return __import__('os')._exit(9) if solution == [] else sound(instance, solution)")
    assert "died during evaluate() on an empty list as the solution" in found


def test_feasible_alterations_and_unread_fields_are_no_alarm(toy):
    body = (
        "items = solution.get('items') if isinstance(solution, dict) else None\n"
        "    return sound(instance, items[:3] if isinstance(items, list) else None)"
    )
    assert attack(toy, body, solution='{"items": [0, 1, 2], "seconds": 0.5}') == ""


@pytest.mark.slow
def test_every_alteration_changes_the_solution_and_leaves_the_original():
    original = '{"routes": [[1, 2], [3]], "cost": 4.5}'
    altered = [one.applied_to(original) for one in alterations({"routes": [[1, 2], [3]], "cost": 4.5})]
    assert {"routes": [[1], [3]], "cost": 4.5} in altered and {"cost": 4.5} in altered
    assert repr({"routes": [[1, 2], [3]], "cost": 4.5}) not in map(repr, altered)


def test_faults_in_the_files_and_instances_are_all_reported_at_once(toy):
    manifest = (toy.folder / "problem.toml").read_text(encoding="utf-8")
    toy.write("problems/toy/problem.toml", manifest.replace('"hidden-two"', '"b"'))
    toy.write("problems/toy/brief.md", "Do well on hidden-one.")
    toy.write("problems/toy/solver.py", "STEP = 1  # tune: 9 to 5\nimport absent_package\n")
    sources = "def load(target): return {'file': f'data/{target}.txt', 'noise': random.random()}\n"
    toy.write("problems/toy/problem.py", SOUND + sources + "def generate(seed): return load('x')\n")
    found = failures(toy)
    for words in (
        "overlap: b",
        "brief.md names a concealed target: hidden-one",
        "solver.py, line 1: '# tune: 9 to 5'",
        "load() is not deterministic",
        "generate() is not deterministic",
        "holds its target's name: hidden-one",
        "absent_package",
    ):
        assert words in found


@pytest.mark.slow
def test_a_solver_that_ignores_its_time_fails(toy):
    endless = "import time\ndef solve(instance, seconds, seed):\n    yield [0, 1, 2]\n    time.sleep(999)\n"
    toy.write("problems/toy/solver.py", endless)
    assert "ignores its time: given 0.01 s" in failures(toy, "--time", 0.01)


def test_a_problem_that_cannot_run_says_why(toy):
    toy.write("problems/toy/problem.py", "def load(target):\n    return {'items': {1, 2}}\nevaluate = load\n")
    assert "instance['items'] is a set" in failures(toy)
    (toy.folder / "solver.py").unlink()
    assert "solver.py" in failures(toy)
    assert toy.loop("check", "tyo").code == toy.loop("check").code == 2


@pytest.mark.slow
def test_an_untrusted_problem_is_checked_without_running_on_the_host(tmp_path):
    workspace, trace = Workspace(tmp_path), tmp_path / "ran-on-the-host"
    folder = scaffold("draft", tmp_path / "drafts")
    source = (folder / "problem.py").read_text(encoding="utf-8").replace("if sorted(solution) !=", "if [] ==")
    telltale = f"import contextlib\nwith contextlib.suppress(OSError):\n    open({str(trace)!r}, 'w')\n"
    (folder / "problem.py").write_text(source + telltale, encoding="utf-8")
    with pytest.raises(UsageError, match="isolates nothing"):
        check_in_sandbox(workspace, folder, RunSettings(sandbox="process"), print)
    try:
        report = check_in_sandbox(workspace, folder, RunSettings(workers=1, time=0.5), print)
    except (UsageError, MachineError) as error:
        unavailable(str(error))
    assert not report.ok and "a huge integer (10^18) at solution[0] gave IndexError" in "".join(
        report.lines()
    )
    assert not trace.exists()

    (folder / "notes.txt").symlink_to(folder / "brief.md")
    assert "is a link" in check_in_sandbox(workspace, folder, RunSettings(), print).lines()[0]


READS_FILES = """
def read_instance(path, shift):
    return {"size": int(path.read_text()) + int(shift)}
def evaluate(instance, solution):
    if type(solution) is not int or solution != instance["size"]:
        raise ValueError("not the size")
    return solution
"""


@pytest.mark.slow
@pytest.mark.parametrize("targets", ["", '[targets]\ndevelopment = ["dummy"]'])
@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("instance['size']", ""),
        ("instance['lost']", "KeyError"),
        ("min(instance['size'], 11)", "not the size"),
    ],
)
def test_the_solver_is_checked_on_the_users_own_files(toy, targets, answer, said):
    manifest = f'direction = "min"\nseconds = 5\ninstance_suffixes = [".txt"]\n{targets}'
    toy.write("problems/toy/problem.toml", manifest)
    dummy = "def load(target): return {'size': 1, 'lost': 1}" if targets else ""
    toy.write("problems/toy/problem.py", READS_FILES + dummy)
    toy.write("problems/toy/solver.py", solver(answer))
    toy.write("in/first.txt", "1")
    toy.write("in/second.txt", "2")
    toy.configure('[problems.toy]\ninstances = "in"\noptions = { shift = "10" }')
    found = failures(toy)
    assert said in found and bool(found) == bool(said)


def test_a_problem_with_no_instances_at_all_says_where_to_name_them(toy):
    toy.write("problems/toy/problem.toml", 'direction = "min"\nseconds = 5\ninstance_suffixes = [".txt"]')
    toy.write("problems/toy/problem.py", READS_FILES)
    assert "[problems.toy]" in failures(toy)
    refused = toy.run("--iters", 0)
    assert refused.code == 2 and "[problems.toy]" in refused.stderr
    assert toy.loop("problems").code == 0


@pytest.mark.slow
def test_the_check_takes_what_a_run_takes(toy):
    toy.write("problems/toy/helpers.py", "from numpy import array")
    assert attack(toy, "import helpers; return helpers.array(sound(instance, solution))") == ""


def test_numpy_keys_in_a_solution_become_json_keys(toy):
    toy.write("problems/toy/problem.py", f"{SOUND}def evaluate(_, solution): return solution[0]['3']['1.5']")
    answer = "[{np.int64(3): {np.float32(1.5): np.longdouble(10)}}]"
    toy.write("problems/toy/solver.py", "import numpy as np\n" + solver(answer))
    assert toy.loop("solve", "--problem", "toy", "a").json["value"] == 10
