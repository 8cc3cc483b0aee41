"""Trouble that costs a night none of its slots still reaches a person."""

from tests.night.nights import night, slot
from tests.toy import proposal, solver


def test_a_quiet_night_speaks_up_about_a_dead_login(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=["exit 77"])
    toy.add_provider("two", generation=[proposal(solver(30))])
    toy.configure(slot(iters=1))
    done = night(toy, "--quiet")
    assert done.code == 0 and "one could not log in" in done.stdout
    assert len(done.json["slots"][0]["attention"]) == 1
