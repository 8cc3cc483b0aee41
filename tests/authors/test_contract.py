"""What every author must do, and what none of them can reach."""

import gc
import types

import pytest

from nightloop.authors.contract import Assignment, Offer
from nightloop.authors.files import FileAuthor
from nightloop.authors.model import ModelAuthor
from nightloop.authors.tuner import TunerAuthor
from nightloop.engine.state.development import Observer
from nightloop.problem.solver import Solver
from nightloop.search.development import Development, KnownSolver
from nightloop.search.memory import Memory
from nightloop.search.prompts import Briefing
from nightloop.store.events import Entrant
from tests.toy import proposal, solver

TUNABLE = Solver.from_source("EXCESS = 10  # tune: 1..20\n" + solver("EXCESS"))
MINE = Solver.from_source(solver(5))
AUTHORS = {
    "files": FileAuthor([(Entrant(origin="file", name="mine.py", solver=MINE.hash), MINE)]),
    "tuner": TunerAuthor("night", has_reviewer=False),
    "model": ModelAuthor(),
}


def knowing(champion, **more):
    briefing = Briefing("toy", "Keep the excess low.", "min", 1, (), "full", "")
    known = KnownSolver(champion, family=None, may_show=True, may_run=True)
    return Development(briefing, champion.hash, {champion.hash: known}, Memory(), **more)


@pytest.mark.parametrize("name", AUTHORS)
def test_an_author_proposes_something_new_and_the_same_again_after_a_resume(name):
    proposed = AUTHORS[name].propose(knowing(TUNABLE))
    assert proposed == AUTHORS[name].propose(knowing(TUNABLE))
    assert set(proposed.parents) <= {TUNABLE.hash}
    if isinstance(proposed, Offer):
        assert proposed.proposal.solver.hash != TUNABLE.hash and proposed.proposal.idea
    else:
        assert isinstance(proposed, Assignment) and TUNABLE.source in proposed.prompt


def test_an_author_with_nothing_left_says_so():
    assert AUTHORS["files"].propose(knowing(TUNABLE, origins=("file",))) is None
    assert AUTHORS["tuner"].propose(knowing(MINE)) is None


def reachable_from(root):
    """Every object that `root` refers to, through any attribute, container, method or closure."""
    seen, waiting = {}, [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | types.ModuleType):
            seen[id(item)] = item
            waiting += gc.get_referents(item)
    return seen.values()


def test_what_an_author_knows_leads_to_nothing_from_a_confirmation(inline_toy, monkeypatch):
    snapshots, take = [], Observer.snapshot
    monkeypatch.setattr(
        Observer, "snapshot", lambda *arguments: snapshots.append(take(*arguments)) or snapshots[-1]
    )
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(5), idea="Aim at hidden-one.")])
    assert toy.run("--iters", 1, "--run-id", "night").json["promoted"]

    after_the_confirmation = reachable_from(snapshots[-1])
    secret = toy.events("night", "confirmation_opened")[0]["secret"]
    text = " ".join(item for item in after_the_confirmation if isinstance(item, str))
    assert "Aim at [name]." in text
    assert "hidden-" not in text and secret not in text and "fresh pairs" not in text
    homes = {type(item).__module__ for item in after_the_confirmation if not callable(item)}
    ours = {home for home in homes if home.startswith("nightloop.")}
    allowed = ("nightloop.search.", "nightloop.problem.solver", "nightloop.problem.cell_size")
    assert all(home.startswith(allowed) for home in ours), ours
    assert not any(map(callable, after_the_confirmation))
