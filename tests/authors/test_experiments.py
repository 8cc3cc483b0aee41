"""The lab's `try` and `sweep`, on a toy whose effects and noise are known."""

import json
import re
import time
from collections import Counter
from concurrent.futures import Future
from dataclasses import replace

import pytest

from nightloop.authors.lab import toolbox
from nightloop.authors.lab.comparison import compare, spread_over
from nightloop.authors.lab.comparison_text import describe
from nightloop.authors.lab.constants import constants_in, named, with_literals
from nightloop.authors.lab.contract import Lab, ToolError
from nightloop.authors.lab.sweeping import Sweeper
from nightloop.engine.cells.benches import bench_for
from nightloop.engine.cells.instances import Instances
from nightloop.engine.cells.keeper import Keeper
from nightloop.problem.manifest import Metric
from nightloop.problem.solver import Solver
from nightloop.stats.gain import mean
from nightloop.stats.intervals import interval
from nightloop.store.measurements import ProcessorTime
from nightloop.store.workspace import Workspace
from tests.toy import solver

# Gains are measured on a scale of 100, so a unit of excess is 1%. Every variant has noise of its own.
KNOWN = """
import random
GOOD = False
BAD: bool = False
STEP = 1.0  # tune: 0..4
IDLE = "a"

def solve(instance, seconds, seed):
    assert STEP >= 0, "the step is negative"
    {check}
    noise = random.Random(repr((seed, GOOD, BAD, STEP, IDLE))).gauss(0, 0.1)
    return 10 + seed % 5 - 0.2 * GOOD + 0.35 * BAD + 0.3 * (STEP - 2) ** 2 + noise
"""
DRAFT = KNOWN.format(check="")


@pytest.fixture
def bench(inline_toy):
    toy = inline_toy()
    workspace = Workspace(toy.root)
    problem = workspace.problem("toy")
    instances, keeper = Instances(workspace.targets(problem)), Keeper(workspace, problem)
    made = bench_for(problem, instances, ["a", "b"], {}, 1, toy.pool, keeper)
    return replace(made, metric=Metric(direction="min", scale=100))


def use(bench, tool, draft=DRAFT, seed=1, **arguments):
    lab = Lab(Solver.from_source(solver(10)), Solver.from_source(draft), bench, None, seed, print)
    return toolbox.use(tool, json.dumps(arguments), [tool], lab)


def row(result, name, value):
    (line,) = (line for line in result.text.splitlines() if re.match(rf"{name} +\S+ +{value} ", line))
    return line


def test_pairs_share_a_seed_cover_the_targets_evenly_and_alternate_on_each(bench):
    assert "Settled: the draft is better" in use(bench, "try", solver(8)).text
    pairs = list(zip(bench.pool.cells[::2], bench.pool.cells[1::2], strict=True))
    assert all((one.seed, one.instance) == (other.seed, other.instance) for one, other in pairs)
    assert list(Counter((one.instance.hash, one.solver.hash) for one, _ in pairs).values()) == [2] * 4
    assert len({one.seed for one, _ in pairs}) == 8


def test_no_gain_is_stated_over_a_solver_that_never_had_a_value(bench):
    working, broken = Solver.from_source(solver(10)), Solver.from_source(solver("1 / 0"))
    text = describe(compare(bench, working, broken, seed=0), "mine", "theirs")
    assert "No gain was measured, because theirs had no value" in text and "%" not in text


def test_another_call_gets_other_seeds(bench):
    for seed in (1, 2):
        use(bench, "try", seed=seed, pairs=2)
    assert len({cell.seed for cell in bench.pool.cells}) == 4


@pytest.mark.slow
def test_the_pairs_said_to_settle_a_question_usually_do(bench):
    old = Solver.from_source(solver(10))
    new = Solver.from_source("import random\n" + solver("random.Random(seed).gauss(9.7, 1)"))
    long = compare(bench, new, old, seed=0, pairs=400)
    assert long.interval[0] < 0.003 < long.interval[1]
    short = [compare(bench, new, old, seed=seed, pairs=20) for seed in range(21)]
    needed = sorted(each.pairs_to_settle or each.pairs for each in short)[10]
    assert sum(each.finding == "open" for each in short) > 10
    assert (
        sum(compare(bench, new, old, seed=seed, pairs=needed).finding == "better" for seed in range(20)) > 10
    )


def test_a_failing_draft_stops_the_comparison_and_gives_its_cause(bench):
    result = use(bench, "try", solver("1 / 0"), pairs=50)
    assert result.failed and "ZeroDivisionError" in result.text and len(bench.pool.cells) == 2


@pytest.mark.parametrize(("tool", "arguments"), [("try", {}), ("sweep", {"constants": {"GOOD": [True]}})])
def test_an_experiment_keeps_to_its_allowance(bench, tool, arguments):
    bench.allowance = 2.1
    assert "Cut short: there was time for 3 of 8" in use(bench, tool, **arguments).text
    assert "Ask for fewer `seconds`" in use(bench, tool, **arguments).text
    assert len(bench.pool.cells) == 6


@pytest.mark.parametrize(("withheld", "is_told"), [(0.75, True), (0.01, False)])
def test_an_author_is_told_when_other_work_had_the_core(bench, monkeypatch, withheld, is_told):
    submit, shared = bench.pool.submit, ProcessorTime(ran=0.25, withheld=withheld)

    def on_a_shared_core(cells):
        job = Future()
        job.set_result([replace(outcome, processor=shared) for outcome in submit(cells).result()])
        return job

    monkeypatch.setattr(bench.pool, "submit", on_a_shared_core)
    assert ("The machine was busy: these cells got 25% of" in use(bench, "try").text) is is_told


def test_a_job_that_is_still_compiling_at_the_deadline_is_ended(bench, monkeypatch):
    job, ended = Future(), []

    def submit(cells):
        bench.deadline = time.monotonic()
        return job

    monkeypatch.setattr(bench.pool, "submit", submit)
    monkeypatch.setattr(bench.pool, "cancel", ended.append)
    assert "Nothing was measured" in use(bench, "try").text
    assert ended == [job]


def test_a_sweep_tells_a_good_change_from_a_bad_one_with_few_variants(bench):
    result = use(bench, "sweep", constants={"GOOD": [True, False], "BAD": [1], "STEP": [2]})
    assert row(result, "GOOD", "True").endswith("better") and row(result, "STEP", "2.0").endswith("better")
    assert row(result, "BAD", "True").endswith("worse")
    assert list(Counter(cell.solver.hash for cell in bench.pool.cells).values()) == [8] * 4
    assert result.draft is None


def test_the_estimates_are_unbiased_and_their_intervals_cover_the_truth(bench):
    truth = {
        "GOOD": {"True": 0.2},
        "BAD": {"True": -0.35},
        "STEP": {"2.0": 0.3, "4.0": -0.9},
        "IDLE": {"'b'": 0},
    }
    draft = Solver.from_source(DRAFT)
    literals = {named(constants_in(draft), name): list(values) for name, values in truth.items()}
    sweeper = Sweeper(bench, draft, literals, 1)
    sweeper.run(spread_over(["a", "b"], 400, seed=0))
    covered = []
    for (constant, literal), effects in sweeper.effects.items():
        true = truth[constant.name][literal] / 100
        assert mean(effects) == pytest.approx(true, abs=0.0003)
        intervals = [interval(effects[start : start + 8]) for start in range(0, 400, 8)]
        covered += [low < true < high for low, high in intervals]
    assert len(covered) == 250 and 0.9 < mean(covered) < 0.99


@pytest.mark.parametrize("others", [{}, {"BAD": [True]}, {"BAD": [True], "IDLE": ["b", "c"]}])
def test_a_value_that_crashes_is_named_and_the_others_are_still_measured(bench, others):
    result = use(bench, "sweep", constants={"GOOD": [True], "STEP": [-1, 2], **others}, rounds=20)
    assert row(result, "STEP", "-1.0").endswith("failed") and "the step is negative" in result.text
    assert row(result, "GOOD", "True").endswith("better") and row(result, "STEP", "2.0").endswith("better")
    assert "Rounds: 20," in result.text and result.text.count("With ") == 1


def test_values_that_crash_only_together_are_tried_one_at_a_time(bench):
    draft = KNOWN.format(check="assert not (GOOD and BAD)")
    result = use(bench, "sweep", draft, constants={"GOOD": [True], "BAD": [True]})
    assert "With GOOD = True and BAD = True: crash" in result.text
    assert row(result, "GOOD", "True").endswith("better") and row(result, "BAD", "True").endswith("worse")


def test_a_constant_that_changes_nothing_has_no_effect(bench):
    result = use(bench, "sweep", "A = 1\nB = 1\n" + solver("A * 0.37"), constants={"A": [2, 3], "B": [2]})
    assert row(result, "B", "2").endswith("no effect")


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("try", {"targets": ["hidden-one"]}, "Choose from: a, b."),
        ("try", {"pairs": 0}, "pairs"),
        ("sweep", {"constants": {"STEPS": [2]}}, "It has: GOOD, BAD, STEP, IDLE."),
        ("sweep", {"constants": {"STEP": [1]}}, "other than its present 1.0"),
        ("sweep", {"constants": {"STEP": ["2"]}}, "values of the same kind"),
        ("sweep", {"constants": {"GOOD": [2]}}, "values of the same kind"),
        ("sweep", {"constants": {"STEP": [2], "solver.py:STEP": [3]}}, "named twice"),
        ("sweep", {"constants": {"STEP": [2, 3, 4, 5, 6], "IDLE": list("bcdef"), "BAD": [1]}}, "Split"),
        ("sweep", {"constants": {"A": [2]}, "draft": "A = 1\nA = 3\n"}, "set more than once"),
        ("sweep", {"constants": {"A": [2]}, "draft": "A = 1\ndef (\n"}, "line 2"),
        ("sweep", {"constants": {"A": [2]}, "draft": "A = 1\n" + solver("1 / 0")}, "mend it first"),
    ],
)
def test_a_mistake_is_answered_with_what_to_do(bench, tool, arguments, advice):
    result = use(bench, tool, **arguments)
    assert result.failed and advice in result.text


@pytest.mark.parametrize(
    ("path", "before", "value", "after"),
    [
        ("a.py", "\ufeffé = 'é'; N = -1  # é\r\n", 2.0, "\ufeffé = 'é'; N = 2  # é\r\n"),
        ("a.py", "N = (1,\n     2)\ndef f():\n    N = 3\n", [4], "N = (4,)\ndef f():\n    N = 3\n"),
        ("a.py", "N = None\n", "it's", 'N = "it\'s"\n'),
        ("a.c", "// #define N 1\n#define N (0x10) /* n */", 3, "// #define N 1\n#define N (3) /* n */"),
        ("a.c", "static const float N = .5f;", 2, "static const float N = 2.0f;"),
        ("a.cpp", "constexpr std::size_t N = 1'000UL;\r\n", 5, "constexpr std::size_t N = 5UL;\r\n"),
        ("a.rs", "pub const N: bool = true;", False, "pub const N: bool = false;"),
        ("a.rs", "const N: f64 = 1e-3_f64;", 1, "const N: f64 = 1.0_f64;"),
        ("a.go", "const N int = 4\n", 8, "const N int = 8\n"),
        ("A.java", 'private static final String N = "a";', "b", 'private static final String N = "b";'),
    ],
)
def test_only_the_literal_is_rewritten(path, before, value, after):
    draft = Solver({path: before.encode()})
    constant = named(constants_in(draft), "N")
    assert with_literals(draft, {constant: constant.literal(value)}).files[path].decode() == after


def test_a_declared_constant_must_be_named_clearly_and_keep_its_type():
    found = constants_in(Solver({"a.c": b"const int N = 1;\n#define M 1 + 2\n", "b.c": b"#define N 2\n"}))
    assert [each.name for each in found] == ["N", "N"]
    with pytest.raises(ToolError, match=r"a\.c:N, b\.c:N"):
        named(found, "N")
    with pytest.raises(ToolError, match="whole number"):
        named(found, "a.c:N").literal(1.5)
