import dataclasses
import re

import pytest

from tests.authors.lab.sandboxed import call, example_repository, opened_lab, toy_problem, with_files

PYTHON = """
def slow():
    return sum(i * i for i in range(300_000))

def solve(instance, seconds, seed):
    yield 9
    slow()
    print('{"rounds": 12}\\nall done')
    yield 4
"""
NUMBA = """
import numba

@numba.njit(forceinline=True)
def slow(x):
    for _ in range(1000):
        x = (x * x + 1) % 1000003
    return x

@numba.njit(cache=True)
def search(x):
    for i in range(10_000):
        x = slow(x + i)
    return x

def warm_up():
    search(1)

def solve(instance, seconds, seed):
    return search(seed)
"""
CTYPES = """
import ctypes, os, subprocess
LIBRARY = os.environ["LOOP_CACHE"] + "/search.so"
C = '''long slow(long x) {
    for (int i = 0; i < 10000000; i++) x = (x * x + 1) % 1000003;
    return x;
}'''

def warm_up():
    if not os.path.exists(LIBRARY):
        open("search.c", "w").write(C)
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "search.c", "-o", LIBRARY], check=True)

def solve(instance, seconds, seed):
    return ctypes.CDLL(LIBRARY).slow(seed)
"""
SLOW_HASH = """#include "hash.h"
unsigned hash(const char *key) {
    volatile unsigned sum = *key;
    for (int i = 0; i < 10000; i++) sum = sum * 31 + i;
    return sum;
}
"""
ISOLATED = ["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)]


def share(result, place):
    """The percentage in the first row that starts with this place."""
    row = re.search(rf"([\d.]+)%  {re.escape(place)}", result.text)
    assert row, result.text
    return float(row[1])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with opened_lab(toy_problem(tmp_path_factory.mktemp("toy")), "process", seconds=10) as opened:
        yield opened


@pytest.mark.slow
def test_python_lines_verified_values_counters_and_output(lab):
    result = call(with_files(lab, {"solver.py": PYTHON}), "profile", target="b")
    assert re.search(r"110 at [\d.]+ s, 105 at", result.text)
    assert "rounds = 12" in result.text and result.text.endswith("all done")
    assert share(result, "solver.py:3 in slow: return sum(") > 80
    assert (result.failed, result.draft) == (False, None)


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ISOLATED)
def test_numba_that_is_inlined_and_cached(sandbox, tmp_path):
    problem = toy_problem(tmp_path, start=NUMBA, manifest='requirements = ["numba"]')
    with opened_lab(problem, sandbox, seconds=10) as lab:
        result = call(lab, "profile")
    assert share(result, "slow (solver.py)") > 80
    assert share(result, "solver.py:7 in slow: x = (x * x") > 60


@pytest.mark.slow
def test_a_library_called_through_ctypes(tmp_path):
    problem = toy_problem(tmp_path, start=CTYPES, manifest='tools = ["sh", "gcc"]')
    with opened_lab(problem, "bubblewrap", seconds=10) as lab:
        assert share(call(lab, "profile"), "search.c:2 in slow: for (") > 80


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ISOLATED)
def test_a_repositorys_program(sandbox, tmp_path):
    with opened_lab(example_repository(tmp_path), sandbox, seconds=10) as lab:
        result = call(with_files(lab, {"src/hash.h": "unsigned hash();", "src/hash.c": SLOW_HASH}), "profile")
    assert share(result, "src/hash.c:4 in hash: for (") > 60
    assert '{"probes":' in result.text and "solver.py" not in result.text


@pytest.mark.slow
def test_a_solver_that_never_returns_is_sampled_for_its_time(lab):
    lab = dataclasses.replace(lab, bench=dataclasses.replace(lab.bench, seconds=2))
    endless = "def solve(instance, seconds, seed):\n    yield 1\n    while True: sum(range(1000))"
    assert share(call(with_files(lab, {"solver.py": endless}), "profile"), "solver.py:3 in solve") > 80


def test_what_goes_wrong_is_said(lab):
    crashed = call(with_files(lab, {"solver.py": "def solve(*_): 1 / 0"}), "profile")
    assert crashed.failed and "ZeroDivisionError" in crashed.text
    assert "There are: a, b." in call(lab, "profile", target="hidden-one").text
    spent = dataclasses.replace(lab, bench=dataclasses.replace(lab.bench, allowance=0))
    assert "no time left" in call(spent, "profile").text
