"""The pieces that need no sandbox."""

import itertools
import os
import tempfile
import threading

import numpy as np
import pytest

from nightloop.config.cache import cache_folder
from nightloop.problem.packing import pack
from nightloop.problem.solver import Solver
from nightloop.workers import compile_cache
from nightloop.workers.compile_cache import CompileCaches
from nightloop.workers.cores import claim_cores
from nightloop.workers.pool import Answer
from nightloop.workers.protocol.answers import AnswerSample, defect
from nightloop.workers.remains import is_dead, owner


def test_equal_instances_pack_to_equal_bytes():
    grid = np.arange(6).reshape(2, 3)
    packed = pack({"a": grid, "b": (1, np.float64(2))})
    assert packed == pack({"b": [1, 2.0], "a": np.asfortranarray(grid.astype(">i8"))})
    assert packed.hash != pack({"a": grid.reshape(3, 2), "b": [1, 2.0]}).hash
    assert packed.has_arrays
    assert not pack({"arrays": []}).has_arrays


@pytest.mark.parametrize("value", [{1}, b"", np.array([None]), {1: 2}, float("nan"), 1j])
def test_packing_names_the_key_of_what_cannot_travel(value):
    with pytest.raises(ValueError, match=r"instance\['outer'\]\[0\]\['inner'\]"):
        pack({"outer": [{"inner": value}]})


def test_kept_answers_are_spread_over_the_run():
    sample = AnswerSample()
    for step in range(1001):
        sample.add(Answer(step, b"1"))
    times = [answer.seconds for answer in sample.kept]
    assert (len(times), times[0], times[-1]) == (12, 0, 1000)
    assert max(later - earlier for earlier, later in itertools.pairwise(times)) < 200


@pytest.mark.parametrize("text", [b"1e999", b"[NaN]", b"", b'"\xff"', b"[" * 65 + b"]" * 65, b"[" * 10**6])
def test_defective_answers(text):
    assert defect(Answer(0, text))


def test_brackets_inside_strings_are_not_nesting():
    assert defect(Answer(0, b'["\\"' + b"[" * 100 + b'"]')) is None


def test_a_core_is_shared_only_when_none_is_free(tmp_path):
    with claim_cores([3, 5], 1, tmp_path) as first:
        with claim_cores([3, 5], 1, tmp_path) as second, claim_cores([3, 5], 1, tmp_path) as third:
            assert (first, second, third) == ((3,), (5,), (3,))
        with claim_cores([3, 5], 1, tmp_path) as freed:
            assert freed == (5,)


def test_only_a_process_that_we_can_look_up_counts_as_dead():
    table = owner().partition(".")[0]
    beyond_any_pid = 2**22 + 1
    assert is_dead(f"{table}.{beyond_any_pid}")
    assert not any(map(is_dead, [owner(), f"elsewhere.{beyond_any_pid}", "nonsense"]))


def test_an_unwritable_cache_gives_way_to_a_temporary_one(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert cache_folder("images") == tmp_path / f"nightloop-cache-{os.getuid()}" / "images"


def stored_or(built, name="a", scope="image"):
    solver = Solver.from_source(f"def warm_up(): {name}")
    return CompileCaches(scope).get(solver, lambda: built, threading.Event())


def test_a_compile_cache_is_reused_by_later_runs_on_the_same_image_unless_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path))
    assert (stored_or(b"first"), stored_or(b"second")) == (b"first", b"first")
    [path] = cache_folder("compiled").iterdir()
    assert stored_or(b"other", scope="another image") == b"other"
    path.write_bytes(path.read_bytes()[:-1])
    assert stored_or(b"third") == b"third"


def test_compile_caches_are_bounded_in_total(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_CACHE", str(tmp_path))
    monkeypatch.setattr(compile_cache, "MAX_TOTAL_BYTES", 2500)
    for name in "abcd":
        stored_or(bytes(1000), name)
    assert len(list(cache_folder("compiled").iterdir())) == 2
