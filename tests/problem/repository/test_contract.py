"""Scope, floors and metrics: everything about a repository that needs no sandbox."""

import sys
from decimal import Decimal

import pytest

from nightloop.config.tables import validate
from nightloop.errors import UsageError
from nightloop.problem.floor import Floor
from nightloop.problem.repository.contract import Benchmark
from nightloop.problem.repository.git import FILE, SUBMODULE, SYMLINK, Entry
from nightloop.problem.repository.metric import printed_metric, verified_metric
from nightloop.problem.repository.scope import Scope

TREE = {
    "src/a.c": Entry(FILE, b""),
    "src/measure.sh": Entry(FILE, b""),
    "src/link": Entry(SYMLINK, b"../bench"),
    "src/vendored": Entry(SUBMODULE, b""),
    "bench/run.c": Entry(FILE, b""),
    "notes.txt": Entry(FILE, b""),
}
SCOPE = Scope(TREE, editable=("src", "*.h"), protected=("src/measure.sh",))
BENCHMARK = {"command": "x", "metric": "ms", "direction": "min", "seed_variable": "SEED", "absolute_floor": 1}


@pytest.mark.parametrize("path", ["src/a.c", "src/new/b.c", "top.h"])
def test_paths_in_scope(path):
    assert SCOPE.objection(path) is None


@pytest.mark.parametrize(
    "path",
    [
        *("notes.txt", "bench/run.c", "bench/deep.h", "src/measure.sh", "src/MEASURE.sh", "src/measure.sh."),
        *("src/../bench/run.c", "/src/a.c", "src//a.c", "src/./a.c", "src\\..\\notes.txt", "src/a\n.c"),
        *(
            "src/link",
            "src/link/run.c",
            "src/LINK/run.c",
            "src/vendored/x.c",
            "SRC/a.c",
            "src/A.c",
            "src/a.c/x",
        ),
        *("src/.git/config", "src/.GIT/config", "src/.gitattributes", "src/problem.toml"),
    ],
)
def test_paths_out_of_scope(path):
    assert SCOPE.objection(path)


@pytest.mark.parametrize("path", [".github/workflows/ci.yml", ".GitLab-CI.yml", ".ci/run", "loop.toml"])
def test_ci_and_the_contract_are_protected_even_if_everything_is_editable(path):
    assert "the contract or CI" in Scope(TREE, ("**",), ()).objection(path)


@pytest.mark.parametrize("paths", [("src/b.c", "src/B.c"), ("src/b", "src/b/c")])
def test_new_files_may_not_collide(paths):
    assert "collides" in SCOPE.objection_to_all(paths)


@pytest.mark.parametrize(
    "name", ["LD_PRELOAD", "PATH", "BASH_ENV", "IFS", "DYLD_INSERT_LIBRARIES", "PYTHONPATH", "A=B"]
)
def test_the_seed_variable_cannot_steer_the_loader_or_the_shell(name):
    with pytest.raises(UsageError, match="seed_variable"):
        validate(Benchmark, {**BENCHMARK, "seed_variable": name})


def test_floors_are_inclusive_in_exact_decimals():
    tenth = Floor(amount=Decimal("0.1"), relative=False)
    assert tenth.is_reached("min", [(0.3, 0.2)])  # in floats the difference falls short of 0.1
    assert not tenth.is_reached("min", [(0.3, 0.200001)])
    assert not tenth.is_broken("min", [(0.7, 0.8)])  # in floats it exceeds 0.1
    assert tenth.is_broken("max", [(0.8, 0.699999)])
    share = Floor(amount=Decimal("0.05"), relative=True)
    assert share.is_reached("max", [(1.1, 1.155)]) and not share.is_reached("max", [(1.1, 1.154999)])


def test_the_metric_is_the_last_json_line_that_has_it():
    output = '{"ms": 1}\n{"ms": 2.50}\r\n{"other": 3}\nms: 4\nresult {"ms": 5}\n[{"ms": 6}]\n'
    assert printed_metric(output, "ms") == Decimal("2.50")


@pytest.mark.parametrize(
    "output", ["", "ms 3", '{"ms": "3"}', '{"ms": true}', '{"ms": 1}\n{"ms": NaN}', "[" * 99999]
)
def test_a_metric_is_never_guessed(output):
    with pytest.raises(ValueError, match="'ms'"):
        printed_metric(output, "ms")


def test_a_verify_command_recomputes_the_metric_from_the_base_commit():
    script = b'read answer; [ "$answer" != cheat ] || exit 1; echo "{\\"ms\\": $((answer + SEED))}"'
    benchmark, base = Benchmark(**BENCHMARK, verify="sh verify.sh"), {"verify.sh": Entry(FILE, script)}
    assert verified_metric(benchmark, base, '40\n{"ms": 0}\n', 2, 30) == 42
    with pytest.raises(ValueError, match="refused"):
        verified_metric(benchmark, base, "cheat\n", 2, 30)


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("import not_installed", RuntimeError),
        ("print(misspelt)", RuntimeError),
        ("def unfinished(:", RuntimeError),
        ("import json; json.loads(input())", ValueError),
        ("import ast; ast.literal_eval(input())", ValueError),
        ("assert input() == 'right'", ValueError),
        ("raise SystemExit(input())", ValueError),
    ],
)
def test_a_mistake_in_the_verify_script_is_not_a_refusal(script, error):
    benchmark = Benchmark(**BENCHMARK, verify=f"'{sys.executable}' -S verify.py")
    with pytest.raises(error, match="the verify command"):
        verified_metric(benchmark, {"verify.py": Entry(FILE, script.encode())}, "NameError: a b\n", 2, 30)
