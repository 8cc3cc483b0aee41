"""`loop export`. The real pip installs each package, and a Python that cannot see nightloop calls it."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy
import pytest

from nightloop.commands.export.contents import Export
from nightloop.files import write_tree
from nightloop.problem.manifest import Manifest
from nightloop.problem.solver import Solver
from nightloop.store.best.champions import Champion
from nightloop.store.evidence import Provenance
from tests.toy import solver
from tests.workers.cells import eventually


def export(toy, out, name="shipped"):
    return toy.loop("export", "--problem", "toy", "--out", out, "--name", name)


@pytest.fixture
def promoted(inline_toy):
    toy = inline_toy(
        challenger="import numpy\n" + solver("5 + seed % 2"), manifest='requirements = ["orjson"]'
    )
    assert toy.run("--run-id", "r").statuses == ["promoted"]
    return toy


def package(folder, name, files, **manifest):
    """The export of a champion with these files."""
    source = Solver({path: textwrap.dedent(text).encode() for path, text in files.items()})
    champion = Champion(
        Path("0001-0123456789ab"), Provenance(problem="p", candidate_hash=source.hash), source
    )
    manifest = Manifest(direction="min", seconds=30, instance_suffixes=(".txt",), **manifest)
    write_tree(folder, Export(name, champion, None, manifest, "").files())
    return folder


def install(folder, site):
    command = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"]
    return subprocess.run([*command, "--target", site, folder], capture_output=True, text=True, check=False)


def call(site, code, *more_paths):
    """With -S there are no site-packages, and so no nightloop."""
    paths = os.pathsep.join(map(str, (site, *more_paths)))
    variables = {"PATH": os.defpath, "PYTHONPATH": paths, "HOME": str(site / "home"), "TMPDIR": str(site)}
    command = [sys.executable, "-S", "-c", textwrap.dedent(code)]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=200, check=False)


PACKAGES = Path(numpy.__file__).parents[1]


@pytest.mark.slow
def test_a_promoted_champion_is_installed_and_called(promoted, tmp_path):
    out, site = tmp_path / "new folder/out", tmp_path / "site"
    promoted.write("problems/toy/problem.toml", "edited = 'since'")
    result = export(promoted, out).json
    assert result["requirements"][1] == f"numpy=={numpy.__version__}"
    # This comes before pip, which leaves compiled files that name the folder.
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert b"hidden-one" not in written and str(tmp_path).encode() not in written
    assert install(out, site).returncode == 0
    assert f"Requires-Dist: {result['requirements'][0]}" in next(site.glob("*/METADATA")).read_text("utf-8")
    code = "import json, shipped; print(json.dumps([shipped.solve({}, 30, 3), shipped.PROVENANCE]))"
    solution, provenance = json.loads(call(site, code, PACKAGES).stdout)
    stored = json.loads((promoted.root / "best/toy/confirmation.json").read_bytes())
    assert solution == 6
    assert all(provenance[key] == stored[key] for key in ("candidate_hash", "evidence_hash", "decision"))


@pytest.mark.parametrize(
    "damaged", ["evidence.json", "solver/solver.py", "problem/problem.toml", "solutions/*"]
)
def test_a_damaged_champion_is_refused(promoted, tmp_path, damaged):
    path = next(promoted.root.glob(f"best/toy/champions/0001-*/{damaged}"))
    path.write_bytes(path.read_bytes() + b" ")
    refused = export(promoted, tmp_path / "out")
    assert refused.code == 1 and path.name in refused.stderr and not (tmp_path / "out").exists()


def test_bad_arguments_are_named_and_write_nothing(promoted, inline_toy, tmp_path):
    for name in ("my-solver", "class", "json", "numpy", "orjson", "../x", ""):
        refused = export(promoted, tmp_path / "out", name)
        assert refused.code == 2 and "--name" in refused.stderr
    for out in (promoted.root, promoted.root / "loop.toml", promoted.folder / "out"):
        assert "--out" in export(promoted, out).stderr
    assert "Nothing has been promoted" in export(inline_toy("other"), tmp_path / "out").stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("manifest", "advice"),
    [
        ('[imported]\ninterface = "function"\nprogram = "p.py"\nevaluator = "e.py"', "a whole program"),
        (
            '[repository]\npath = "."\neditable = ["a"]\n[benchmarks.b]\ncommand = "b"\nhost_timed = true',
            "merge it",
        ),
    ],
)
def test_a_problem_with_no_solve_says_where_its_champion_is(inline_toy, tmp_path, manifest, advice):
    toy = inline_toy()
    toy.write("problems/toy/problem.toml", f"seconds = 1\n{manifest}")
    refused = export(toy, tmp_path / "out")
    assert refused.code == 2 and advice in refused.stderr


def test_a_failed_write_leaves_nothing(promoted, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert "No space left" in export(promoted, tmp_path / "new/out").stderr
    assert not (tmp_path / "new").exists()


def test_after_a_rollback_the_starting_solver_is_exported_as_such(promoted, tmp_path):
    promoted.loop("rollback", "--problem", "toy")
    (tmp_path / "empty").mkdir()
    assert "no evidence" in export(promoted, tmp_path / "empty").stdout
    assert (tmp_path / "empty/shipped/champion/solver.py").read_text("utf-8") == solver(10)


def test_two_packages_with_the_same_module_names_share_a_process(tmp_path):
    for name in ("one", "two"):
        entry = "import helper\ndef solve(given, seconds, seed): return helper.NAME, open('d').read(), given"
        package(tmp_path / name, name, {"solver.py": entry, "helper.py": f"NAME = {name!r}", "d": name})
    code = (
        "import one, two; one.warm_up(); print(two.solve({'b': (1,), 'a': 2}), one.solve({}), one.solve({}))"
    )
    done = call(tmp_path / "one", code, tmp_path / "two")
    assert done.stdout == "['two', 'two', {'a': 2, 'b': [1]}] ['one', 'one', {}] ['one', 'one', {}]\n"
    assert not list(tmp_path.glob("one/one-*"))


def test_a_module_may_have_the_name_of_one_of_pythons_own(tmp_path):
    entry = "from platform import BEST\ndef solve(instance, seconds, seed): return BEST"
    package(tmp_path, "own", {"solver.py": entry, "platform.py": "BEST = 3"})
    assert call(tmp_path, "import own; print(own.solve({}))").stdout == "3\n"


@pytest.mark.slow
def test_a_binary_that_was_built_by_hand_is_built_again(tmp_path):
    commands = {"build": "test excess -nt product && cp excess product; true", "command": "cat product"}
    out = package(tmp_path / "out", "built", {"excess": "3\n", "product": "10\0\n"}, solver=commands)
    assert install(out, tmp_path / "site").returncode == 0
    assert call(tmp_path / "site", "import built; print(built.solve({}))").stdout == "3\n"


NEVER_ENDS = """
    import subprocess, time
    def solve(instance, seconds, seed):
        print("noise")
        if instance.get("answers"):
            yield 0
            yield subprocess.Popen(["sleep", "600"]).pid
        if instance.get("crashes"):
            raise KeyError("oops")
        time.sleep(600)
"""


@pytest.mark.slow
def test_the_time_limit_ends_the_solver_and_its_children(tmp_path):
    site = package(tmp_path, "slow", {"solver.py": NEVER_ENDS})
    pid = int(call(site, "import slow; print(slow.solve({'answers': True}, 2, 0))").stdout)
    assert pid and not Path(f"/proc/{pid}").exists()
    assert "NoSolution: The solver found no" in call(site, "import slow; slow.solve({}, 0.01)").stderr


def test_a_crash_is_raised_unless_there_is_a_solution(tmp_path):
    site = package(tmp_path, "slow", {"solver.py": NEVER_ENDS})
    raised = call(site, "import slow; slow.solve({'crashes': True})")
    assert "SolverFailed" in raised.stderr and "KeyError: 'oops'" in raised.stderr
    warned = call(site, "import slow; print(slow.solve({'crashes': True, 'answers': True}))")
    assert int(warned.stdout) and "RuntimeWarning" in warned.stderr


def test_the_solver_dies_with_its_caller(tmp_path):
    entry = """
        import os
        def solve(instance, seconds, seed):
            open(instance["note"], "w").write(str(os.getpid()))
            os.kill(instance["caller"], 9)
            while True: pass
    """
    site = package(tmp_path, "busy", {"solver.py": entry})
    call(site, f"import os, busy; busy.solve(dict(caller=os.getpid(), note={str(tmp_path / 'pid')!r}))")
    assert eventually(lambda: not Path("/proc", (tmp_path / "pid").read_text("utf-8")).exists())


def test_what_warm_up_makes_is_kept_and_a_start_is_passed_on(tmp_path):
    entry = """
        import os, uuid
        MADE = os.environ["LOOP_CACHE"] + "/made"
        def warm_up():
            if not os.path.exists(MADE):
                open(MADE, "w").write(uuid.uuid4().hex)
        def solve(instance, seconds, seed, start):
            return [open(MADE).read(), start]
    """
    site = package(tmp_path, "warm", {"solver.py": entry}, goal="solution")
    first, second = json.loads(
        call(site, "import json, warm; print(json.dumps([warm.solve({}), warm.solve({}, start=4)]))").stdout
    )
    assert first == [second[0], None] and second[1] == 4


@pytest.mark.slow
def test_numba_compiles_once_and_arrays_come_back_as_lists(tmp_path):
    entry = """
        import numba, numpy
        @numba.njit(cache=True)
        def double(values): return 2 * values
        def warm_up(): double(numpy.ones(1))
        def solve(instance, seconds, seed):
            return {numpy.int64(len(double.stats.cache_hits)): double(instance["x"])}
    """
    site = package(tmp_path, "fast", {"solver.py": entry})
    code = "import fast, numpy\nfor _ in 'ab': print(fast.solve({'x': numpy.ones(4)[::2]}))"
    assert call(site, code, PACKAGES).stdout == "{'0': [2.0, 2.0]}\n{'1': [2.0, 2.0]}\n"


@pytest.mark.slow
def test_a_program_is_built_when_it_is_installed(tmp_path):
    source = (
        '#include <stdio.h>\n#include <stdlib.h>\nint main() { printf("1\\n%s\\n", getenv("LOOP_SEED")); }'
    )
    commands = {"build": "gcc -o solve 'main file.c'", "command": "./solve"}
    out = package(tmp_path / "out", "built", {"main file.c": source}, solver=commands)
    assert install(out, tmp_path / "site").returncode == 0
    (out / "built/champion/tree/main file.c").write_text("not C", "utf-8")
    assert "It needs these programs: gcc" in install(out, tmp_path / "other").stderr
    shutil.rmtree(out)
    assert call(tmp_path / "site", "import built; print(built.solve({}, 30, 7))").stdout == "7\n"


def test_an_installed_program_has_the_folders_that_its_build_made(tmp_path):
    commands = {"build": "mkdir -p out/logs && ln -s data here", "command": "cd out/logs && cat ../../here/x"}
    out = package(tmp_path / "out", "built", {"data/x": "5\n"}, solver=commands)
    assert install(out, tmp_path / "site").returncode == 0
    assert call(tmp_path / "site", "import built; print(built.solve({}))").stdout == "5\n"
