from nightloop.search.lines import line_parents, starts_line
from tests.search.builders import CHAMPION, attempt


def play(gains):
    """Gives each iteration's candidate the next gain. Returns what each iteration was asked to do."""
    tonight, asked = [], []
    for iteration, gain in enumerate(gains):
        line = line_parents(tonight, tonight, CHAMPION, iteration)
        asked.append(line and ("start" if starts_line(line, iteration) else line.solvers[0]))
        tonight.append(attempt(f"s{iteration}", gain, iteration=iteration, island=line.island if line else 0))
    return asked


def test_a_plateau_starts_a_line_whose_best_is_the_parent_although_it_is_behind():
    asked = play([0.1, *[0.01] * 6, -0.5, -0.3, -0.4, -0.2, *[0.01] * 7])
    assert asked == [*[None] * 7, "start", "s7", "s8", "s8", *[None] * 6, "start"]


def test_a_search_that_keeps_gaining_starts_no_line():
    assert not any(play([0.01 * (1 + iteration // 5) - iteration * 1e-6 for iteration in range(30)]))


def test_a_line_that_never_ran_is_not_built_on():
    assert play([*[-0.1] * 6, None, -0.1])[6:] == ["start", None]
