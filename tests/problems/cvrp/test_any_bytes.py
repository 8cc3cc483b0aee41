"""Whatever a file holds, a reader gives a result or a ValueError."""

import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.problems.cvrp.samples import SMALL, depot_at_node_3, explicit, with_keys

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
ODD_WORDS = [
    "",
    "0",
    "-1",
    "2",
    "1.5",
    "1e13",
    "1e-300",
    "1e999",
    "nan",
    "9" * 5000,
    ":",
    "#",
    "'",
    "\n",
    "EOF",
]
pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def damaged(draw, *texts):
    """A good file with a few words replaced, since random bytes never get past the first line."""
    words = draw(st.sampled_from(texts)).replace("\n", " \n ").split(" ")
    for _ in range(draw(st.integers(1, 3))):
        word = draw(st.sampled_from(ODD_WORDS + words) | st.text(max_size=3))
        words[draw(st.integers(0, len(words) - 1))] = word
    return " ".join(words).encode()


INSTANCES = (
    with_keys("DISTANCE : 50\nSERVICE_TIME : 1"),
    depot_at_node_3(),
    explicit("LOWER_ROW", "1 2 3\n4 5 6"),
)


@seeded
@given(content=st.binary() | damaged(*INSTANCES))
def test_instance_reader(cvrp, read, content):
    try:
        instance = read(content)
    except ValueError as error:
        assert type(error) is ValueError and 0 < len(str(error)) < 300
    else:
        alone = [[customer] for customer in range(1, len(instance["demands"]))]
        assert math.isfinite(cvrp.evaluate(instance, alone))


@seeded
@given(content=st.binary() | damaged("Route #1: 1 2\nRoute #2: 3\nCost 22"))
def test_solution_reader(cvrp, read, tmp_path, content):
    (tmp_path / "answer.sol").write_bytes(content)
    try:
        routes, stated = cvrp.read_solution(tmp_path / "answer.sol", read(SMALL))
    except ValueError as error:
        assert type(error) is ValueError and 0 < len(str(error)) < 300
    else:
        assert all(type(customer) is int for route in routes for customer in route)
        assert stated is None or math.isfinite(stated)
