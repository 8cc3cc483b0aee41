import pytest

from tests.problems.cvrp.samples import COST, ROUTES, SMALL, depot_at_node_3


@pytest.fixture
def read_sol(cvrp, read, tmp_path):
    def read_sol(text, instance=SMALL):
        path = tmp_path / "answer.sol"
        path.write_bytes(text.encode())
        return cvrp.read_solution(path, read(instance))

    return read_sol


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("Route #1: 1 2\nRoute #2: 3\nCost 22\n", 22),
        ("\ufeffroute 1 :\t1\t2 \r\n\r\nROUTE#2:3\r\ncost: 21.5", 21.5),
        ("Cost = 22\nRoutes: 2\nRoute #1: 1, 2\nRoute #2: 3\nTime 0.4\nEOF", 22),
        ("# mine\nRoute #1: 0 1 2 0\nRoute #2: 0 -> 3 -> 0\n", None),
    ],
)
def test_dialects(read_sol, text, stated):
    assert read_sol(text) == (ROUTES, stated)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Route #1: 1 2\nRoute #2: x", "line 2: a customer is 'x'"),
        ("Route #1: 1 2.5", "line 1: a customer is '2.5'"),
        ("Route #1: 1\n2 3", "line 2: expected 'Route #1"),
        ("Route #1 1 2", "line 1: expected 'Route #1"),
        ("Route #1: 1\nCost nan", "line 2: the cost is 'nan'"),
        ("Route #1: 1\nCost 2\nCost 3", "line 3: the cost is 3, but an earlier line says 2"),
        ("Cost 22", "no line such as"),
        pytest.param("1 " * 3_000_000, "limit of 5 MB", id="huge"),
    ],
)
def test_a_broken_file_is_refused_with_line_and_cause(read_sol, text, message):
    with pytest.raises(ValueError, match=message):
        read_sol(text)


def test_infeasible_routes_are_read_as_they_are(read_sol):
    assert read_sol("Route #1: 2 2 0 9") == ([[2, 2, 0, 9]], None)


def test_writing_gives_the_standard_form(cvrp, read):
    text = cvrp.write_solution(read(SMALL), [[1, 2], [], [3]], float(COST))
    assert text == "Route #1: 1 2\nRoute #2: 3\nCost 22\n"


def test_customer_c_is_node_c_plus_1_wherever_the_depot_is(cvrp, read, read_sol):
    instance = read(depot_at_node_3())
    text = cvrp.write_solution(instance, ROUTES, 40.0)
    assert text == "Route #1: 0 1\nRoute #2: 3\nCost 40\n"
    assert read_sol(text, depot_at_node_3()) == (ROUTES, 40)
    with pytest.raises(ValueError, match="customer 0 is not visited"):
        cvrp.evaluate(instance, read_sol("Route #1: 1 3", depot_at_node_3())[0])


def test_a_count_that_skips_the_depot_is_understood_too(read_sol):
    assert read_sol("Route #1: 1 2\nRoute #2: 3", depot_at_node_3()) == (ROUTES, None)
