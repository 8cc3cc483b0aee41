"""A problem's hooks run in a process of their own, and behave alike for every command."""

import gc
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nightloop.errors import ProblemError, UsageError
from nightloop.problem.folder import Problem
from nightloop.problem.hooks.process import MAX_PROCESSES
from nightloop.problem.packing import pack
from tests.toy import Toy, start_loop, wait_until

HEAD = "import os, signal, subprocess, sys, time\ndef load(target): return {'size': 3}\n"


def problem_with(folder, body, head="", manifest="", **files):
    toy = Toy(folder, manifest=manifest)
    toy.write("problems/toy/problem.py", f"{HEAD}{head}\ndef evaluate(instance, solution):\n    {body}\n")
    for name, text in files.items():
        toy.write(f"problems/toy/{name}.py", text)
    return Problem(toy.folder)


def is_gone(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text(encoding="utf-8").rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def test_a_hook_may_use_signals_whichever_thread_calls_it(tmp_path):
    problem = problem_with(tmp_path, "signal.signal(signal.SIGALRM, print); return solution")
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: problem.evaluate({}, n), range(50))) == list(range(50))


def test_whatever_a_hook_prints_goes_to_stderr(tmp_path, capfd):
    body = "print('python'); ctypes.CDLL(None).puts(b'from C'); os.system('echo child'); return 1"
    problem_with(tmp_path, body, head="import ctypes\nprint('importing')").evaluate({}, 1)
    out, err = capfd.readouterr()
    assert (out, sorted(err.splitlines())) == ("", ["child", "from C", "importing", "python"])


def test_plain_and_relative_imports_work_here_and_in_a_spawned_pool(tmp_path):
    head = (
        "import multiprocessing, helpers, random\nfrom . import random as ours\nf = helpers.f\n"
        "def own(x): return x + ours.ONE + random.randrange(1)"
    )
    body = "with multiprocessing.get_context('spawn').Pool(1) as p: return p.apply(f, p.map(own, [4]))"
    problem = problem_with(tmp_path, body, head, helpers="def f(x): return 2 * x", random="ONE = 1")
    assert problem.evaluate({}, 0) == 10
    assert not list(problem.folder.rglob("*.pyc"))


def test_two_problems_keep_their_own_helpers(tmp_path):
    problems = [
        problem_with(tmp_path / str(n), "return helpers.N", "import helpers", helpers=f"N = {n}")
        for n in (1, 2)
    ]
    assert [problem.evaluate({}, 0) for problem in problems] == [1, 2]


def test_a_hang_is_killed_with_its_children_and_the_next_call_works(tmp_path):
    body = (
        "return sum(range(10**12)) if solution else os.spawnlp(1, 'sleep', 'sleep', '99') + instance['size']"
    )
    problem = problem_with(tmp_path, body, manifest="verifier_seconds = 1")
    instance = problem.hooks.call("load", "a")
    child = problem.evaluate(instance, 0) - 3
    with pytest.raises(ProblemError, match=r"evaluate\(\) did not return within 1 s"):
        problem.evaluate(instance, 1)
    wait_until(lambda: is_gone(child), 20)
    assert problem.evaluate(instance, 0) > 0


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "SIGSEGV"),
        ("os._exit(7)", "exit status 7"),
        ("sys.exit(3)", r"SystemExit: 3 \(problem.py, line 5\)"),
        ("return input()", "EOFError"),
    ],
)
def test_a_crash_is_named(tmp_path, body, said):
    with pytest.raises(ProblemError, match=said):
        problem_with(tmp_path, body).evaluate({}, 0)


def test_a_crash_on_import_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"cannot be imported.*exit status 4"):
        problem_with(tmp_path, "pass", head="os._exit(4)").evaluate({}, 0)


def test_a_busy_hook_dies_with_the_host(tmp_path):
    note = tmp_path / "pid"
    problem_with(tmp_path, f"os.symlink(str(os.getpid()), {str(note)!r}); sum(range(10**12))")
    (tmp_path / "one.json").write_text("1", encoding="utf-8")
    with start_loop(tmp_path, "score", "--problem", "toy", "a", "one.json") as host:
        wait_until(note.is_symlink)
        os.kill(host.pid, signal.SIGKILL)
    wait_until(lambda: is_gone(note.readlink().name), 20)


OWN_TYPES = """
import collections, threading
Point = collections.namedtuple("Point", "x y")
class Refusal(ValueError):
    def __init__(self, a, b): super().__init__(f"{a} and {b}")
def load(target):
    global loaded
    loaded = {"point": Point(1, 2), "weights": collections.defaultdict(lambda: 5, a=1)}
    return loaded
def generate(seed): return {"lock": threading.Lock()}
def read_solution(path, instance): return Point(threading.Lock(), 4), None
def release_check(*_): raise Refusal(1, 2)
"""


def test_hooks_get_their_own_objects_back(tmp_path):
    body = "assert instance is loaded; return instance['point'].y + instance['weights']['new'] + solution.y"
    problem = problem_with(tmp_path, body, OWN_TYPES)
    instance = problem.hooks.call("load", "a")
    assert pack(instance) == pack({"point": [1, 2], "weights": {"a": 1}})
    solution, _ = problem.hooks.call("read_solution", tmp_path, instance)
    assert problem.evaluate(instance, solution) == 11
    with pytest.raises(ValueError, match=r"instance\['lock'\] is a lock"):
        pack(problem.hooks.call("generate", 1))
    with pytest.raises(ValueError, match=r"^1 and 2$"):
        problem.hooks.call("release_check")


def test_an_instance_is_freed_when_the_host_drops_it(tmp_path):
    head = "freed = []\nclass Big(dict):\n    def __del__(self): freed.append(1)\ndef load(_): return Big()"
    problem = problem_with(tmp_path, "return len(freed)", head)
    instance = problem.hooks.call("load", "a")
    assert problem.evaluate(instance, 0) == 0
    del instance
    gc.collect()
    assert problem.evaluate({}, 0) == 1


def test_idle_processes_do_not_pile_up(tmp_path):
    first = problem_with(tmp_path, "return os.getpid()")
    pid = first.evaluate({}, 0)
    others = [Problem(first.folder) for _ in range(MAX_PROCESSES)]
    assert all(other.evaluate({}, 0) for other in others)
    wait_until(lambda: is_gone(pid), 20)
    assert first.evaluate({}, 0) != pid


@pytest.mark.filterwarnings("error")
def test_numpy_numbers_are_numbers(tmp_path):
    head = "import numpy as np, fractions"
    problem = problem_with(tmp_path, "return eval(solution)", head)
    kinds = ["np.float32", "np.float16", "np.longdouble", "np.uint8", "np.array", "fractions.Fraction"]
    assert [problem.evaluate({}, f"{kind}(10)") for kind in kinds] == [10] * len(kinds)
    for wrong in ("np.True_", "np.array(True)", "np.array([1, 2])", "np.complex64(1)", "np.ma.masked"):
        with pytest.raises(ProblemError, match="not a number"):
            problem.evaluate({}, wrong)
