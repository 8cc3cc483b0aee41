from nightloop.search.memory import Tuning
from nightloop.search.population import Parents, choose_parents, leader
from tests.search.builders import CHAMPION, attempt


def choices(attempts):
    return [choose_parents(attempts, CHAMPION, iteration) for iteration in range(72)]


def first_parents(attempts, island=None):
    return [choice.solvers[0] for choice in choices(attempts) if island in (None, choice.island)]


def second_parents(attempts):
    return {solver for choice in choices(attempts) for solver in choice.solvers[1:]}


def test_the_champion_is_the_parent_when_nothing_is_better():
    attempts = [attempt("poor", -0.3), attempt("crash", None), attempt("cheat", 0.5, blocked=True)]
    assert choices(attempts) == [Parents((CHAMPION,), iteration % 3) for iteration in range(72)]
    assert leader(attempts, CHAMPION) == leader([], CHAMPION) == CHAMPION


def test_a_clear_leader_is_the_parent_on_every_island():
    assert set(first_parents([attempt("great", 0.05), attempt("slight", 0.001, island=1)])) == {"great"}


def test_an_island_breeds_from_its_best_three_and_mostly_from_the_best():
    parents = first_parents([attempt(name, 0.05 - n / 1000) for n, name in enumerate("abcde")], island=0)
    assert set(parents) == set("abc")
    assert parents.count("a") == len(parents) / 2


def test_islands_keep_their_own_line_and_take_in_migrants():
    parents = first_parents([attempt("a", 0.05), attempt("b", 0.04, island=1)], island=1)
    assert parents[:3] == ["b", "b", "a"]


def test_the_best_on_one_target_is_kept_for_crossover():
    attempts = [
        attempt("a", 0.1, gains={"x": 0.1, "y": 0.1}),
        attempt("specialist", -0.1, gains={"x": 0.2, "y": -0.4}),
        attempt("poor", -0.1, gains={"x": -0.1, "y": -0.1}),
    ]
    assert second_parents(attempts) == {"specialist"}
    assert set(first_parents(attempts)) == {"a"}


def test_retuned_copies_are_one_candidate():
    copies = [
        attempt(f"t{n}", 0.05 + n / 1000, tuning=Tuning(template="x", values={"A": n})) for n in range(4)
    ]
    assert {choice.solvers for choice in choices(copies)} == {("t3",)}


def test_near_misses_lend_ideas_but_old_gains_do_not_lead():
    attempts = [attempt("old", 0.3, champion="earlier"), attempt("close", -0.001)]
    assert set(first_parents(attempts)) == {CHAMPION}
    assert second_parents(attempts) == {"old", "close"}


def test_the_leader_needs_evidence_and_its_latest_result_counts():
    solid = attempt("solid", 0.010, cells=30)
    assert leader([attempt("lucky", 0.012, cells=2), solid], CHAMPION) == "solid"
    assert leader([attempt("faded", 0.5), solid, attempt("faded", -0.1)], CHAMPION) == "solid"
