import math

import numpy as np
import pytest

from nightloop.problem.solver import Solver
from nightloop.search.replies import BadProposal
from nightloop.search.tuner import Tuning, propose, tunables, tuning_of
from tests.search.builders import attempt

LINE = Solver.from_source("X = 0.5  # tune: 0..1\n")
BOWL = Solver.from_source(
    "SIZE = 10  # tune: 4..40\nHEAT = 100.0  # tune: 1..1000 log\n"
    "RATE = 0.5  # tune: 0..1\nIDLE = 0.5  # tune: 0..1\n"
)


def values(solver):
    return tuning_of(solver).values


def seen(x, gain, **changes):
    tuning = Tuning(template=tuning_of(LINE).template, values={"X": x})
    return attempt(f"at {x}", gain, tuning=tuning, **changes)


def test_every_form_of_constant_is_read():
    source = (
        "A = 10  # tune: 4..30\nB: float = -1e-3  # tune: -1e-2..-1e-4\nC = 1  # why # tune: 0.5..2 log\n"
        "TEXT = '''\nD = 1  # tune: 0..2\n'''\ndef f():\n    e = -2  #tune:-5..5\n"
    )
    assert [
        (t.name, t.value, t.low, t.high, t.log, t.integer) for t in tunables(Solver.from_source(source))
    ] == [
        ("A", 10, 4, 30, False, True),
        ("B", -1e-3, -1e-2, -1e-4, False, False),
        ("C", 1, 0.5, 2, True, False),
        ("e", -2, -5, 5, False, True),
    ]


@pytest.mark.parametrize(
    "line",
    [
        *(f"B = 1  # tune: {text}" for text in ["1-5", "5..1", "0..5 log", "0..1e999", "1..5 lag"]),
        *(
            f"{code}  # tune: 0..5"
            for code in ["B = 1 + 1", "B = True", "B = C = 1", "B = 1e999", "A = 2", ""]
        ),
    ],
)
def test_a_malformed_marker_names_its_line_and_turns_tuning_off(line):
    solver = Solver.from_source(f"A = 1  # tune: 0..5\n{line}\n")
    with pytest.raises(BadProposal, match="line 2"):
        tunables(solver)
    assert tuning_of(solver) is None
    assert propose(solver, [], [], 0) is None


def test_only_the_literal_is_rewritten_and_the_idea_says_so():
    source = "\ufeffé: int =  -1   # tune: -1..0\r\nB = -1\r\n"
    parent = Solver.from_source(source)
    proposal = propose(parent, [], [], 0)
    assert proposal.solver.source == source.replace("=  -1", "=  0")
    assert (proposal.idea, proposal.kind) == ("é -1 -> 0", "tuning")
    assert tuning_of(proposal.solver).template == tuning_of(parent).template
    assert tuning_of(Solver.from_source(source + "C = 1")).template != tuning_of(parent).template


def test_tried_and_pending_points_are_skipped_until_none_is_left():
    parent = Solver.from_source("N = 3  # tune: 1..7\n")
    observed, pending = [], []
    for seed in range(6):
        tuning = tuning_of(propose(parent, observed, pending, seed).solver)
        if seed % 2:
            pending.append(tuning)
        else:
            observed.append(attempt(f"s{seed}", None, tuning=tuning))
    tried = [tuning.values["N"] for tuning in pending + [each.tuning for each in observed]]
    assert sorted(tried) == [1, 2, 4, 5, 6, 7]
    assert propose(parent, observed, pending, 9) is None


def test_there_is_nothing_to_tune_without_markers_or_in_a_repository():
    assert propose(Solver.from_source("A = 1\n"), [], [], 0) is None
    assert propose(Solver({"a.c": b"int a;"}), [], [], 0) is None


@pytest.mark.parametrize("side", [1, -1])
def test_failures_count_as_bad(side):
    observed = [seen(0.5 + side * step, None) for step in (0.1, 0.25, 0.4)] + [seen(0.5, 0.0)]
    assert side * (values(propose(LINE, observed, [], 0).solver)["X"] - 0.5) < 0


def test_gains_against_different_champions_are_not_compared_directly():
    # Quality rises with X throughout. The low values only look good because their champion was weak.
    weak = [seen(x, 1 + x / 10, champion="weak") for x in (0.0, 0.1, 0.2, 0.3, 0.45)]
    strong = [seen(x, x / 10 - 0.1, champion="strong") for x in (0.4, 0.55, 0.6, 0.7, 0.8)]
    assert values(propose(LINE, weak + strong, [], 0).solver)["X"] > 0.8


def test_the_same_history_and_seed_give_the_same_proposal():
    observed = [seen(0.1, 0.01), seen(0.9, -0.01)]
    assert propose(LINE, observed, [], 5) == propose(LINE, observed, [], 5)


def regret(point):
    offsets = (point["SIZE"] - 22) / 36, math.log10(point["HEAT"] / 15) / 3, point["RATE"] - 0.3
    return 0.1 * sum(offset**2 for offset in offsets)


def tuned_points(observed, seed):
    return values(propose(BOWL, observed, [], seed).solver)


def random_points(observed, seed):
    rng = np.random.default_rng(seed)
    return {constant.name: constant.at(rng.random()) for constant in tunables(BOWL)}


def regret_of_the_apparent_best(search, seed, trials=24):
    noise, observed = np.random.default_rng(seed), []
    template, start = tuning_of(BOWL).template, regret(values(BOWL))
    for trial in range(trials):
        point = search(observed, 1000 * seed + trial)
        gain = start - regret(point) + noise.normal(0, 0.002)
        observed.append(
            attempt(str(trial), gain, champion=BOWL.hash, tuning=Tuning(template=template, values=point))
        )
    return regret(max(observed, key=lambda each: each.gain).tuning.values)


@pytest.mark.slow
def test_the_tuner_beats_random_search_on_a_noisy_objective():
    tuned, random = (
        np.mean([regret_of_the_apparent_best(search, seed) for seed in range(8)])
        for search in (tuned_points, random_points)
    )
    assert tuned < random / 2
