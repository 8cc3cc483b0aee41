from nightloop.search.memory import Memory, Tuning, remember, roll_up, with_retrospective
from tests.search.builders import attempt, memory_of


def test_a_repeat_replaces_the_attempt_and_keeps_its_lesson():
    memory = memory_of(attempt("a", -0.1, lesson="too slow"))
    memory = remember(memory, attempt("a", 0.2))
    assert [(each.gain, each.lesson) for each in memory.recent] == [(0.2, "too slow")]
    assert [(tally.tried, tally.ahead) for tally in roll_up(memory)] == [(1, 1)]
    assert memory.dead_ends == ()


def test_size_stops_growing_while_every_attempt_is_still_counted():
    memory, sizes = Memory(), {}
    for n in range(1000):
        tuning = Tuning(template=f"t{n:04}", values={"A": 1.0})
        memory = remember(memory, attempt(f"{n:04}", -0.5, kind=f"k{n:04}", idea="é" * 900, tuning=tuning))
        if n in (299, 999):
            sizes[n] = len(memory.model_dump_json())
    assert sizes[299] == sizes[999]
    assert sum(tally.tried for tally in roll_up(memory)) == 1000
    assert Memory.model_validate_json(memory.model_dump_json()) == memory


def test_a_near_miss_outlives_the_recent_attempts():
    memory = memory_of(attempt("close", -0.001), *(attempt(f"poor{n}", -0.2) for n in range(50)))
    assert memory.near_misses[0].solver == "close"
    assert "close" not in [each.solver for each in memory.recent]


def test_near_misses_are_distinct_designs_that_ran_and_were_not_blocked():
    tuned = [attempt(f"t{n}", n / 100, tuning=Tuning(template="x", values={"A": n})) for n in range(9)]
    memory = memory_of(
        *tuned, attempt("crash", None), attempt("cheat", 0.9, blocked=True), attempt("b", -0.1)
    )
    assert [each.solver for each in memory.near_misses] == ["t8", "b"]
    assert [each.solver for each in memory.dead_ends] == ["t0", "cheat", "b"]


def test_gains_against_an_earlier_champion_rank_last():
    memory = memory_of(attempt("old", 0.5), attempt("new", -0.01, champion="next"))
    assert [each.solver for each in memory.near_misses] == ["new", "old"]


def test_an_empty_retrospective_keeps_the_last_one():
    assert with_retrospective(with_retrospective(Memory(), "try swaps"), " ").retrospective == "try swaps"
