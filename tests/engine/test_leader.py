"""Small gains are stacked on a leader over nights, and confirmed together. The replies are scripted."""

import hashlib
import json
from random import Random
from types import SimpleNamespace
from uuid import UUID

import pytest

from nightloop.engine.setup import freeze
from nightloop.engine.state.history import History
from nightloop.engine.steps import confirm
from tests.engine.test_between_nights import interrupt
from tests.toy import proposal, solver

STRICT = ("--iters", 1, "--min-effect", 0.02, "--postmortem-limit", 0)


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    """A run draws its race's salt and its confirmation's secret at random, so these are seeded."""
    random = Random(0)
    monkeypatch.setattr(freeze, "uuid", SimpleNamespace(uuid4=lambda: UUID(int=random.getrandbits(128))))
    monkeypatch.setattr(confirm, "secrets", SimpleNamespace(token_hex=lambda _: str(random.getrandbits(128))))


def digest(source):
    return hashlib.sha256(source.encode()).hexdigest()


def noisy(excess, noise=1):
    return "import random\n" + solver(
        f"{excess} + 10 + random.Random(f'{excess}:{{seed}}').gauss(0, {noise})"
    )


def test_gains_too_small_to_test_are_stacked_and_then_reviewed_and_confirmed_together(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(9), "Step one."), proposal(solver(7), "Step two.")])
    first = toy.run(*STRICT)
    assert (first.json["leader"]["hash"], first.json["confirmation"]) == (digest(solver(9)), None)
    assert "Step one." in first.stdout and not (toy.root / "best/toy/solver.py").exists()
    assert not toy.prompts("one", "review"), "no review is paid for before a test is worth it"

    second = toy.run(*STRICT).json
    assert solver(9) in toy.prompts("one", "generation")[1]
    assert (second["champion_hash"], second["leader"]) == (digest(solver(7)), None)
    (review,) = toy.prompts("one", "review")
    assert "Step one.\nStep two." in review and "-    return 10" in review


def test_the_line_says_what_each_step_adds(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(excess)) for excess in (9.5, 20, 8.5)])
    leaders = [toy.run(*STRICT).json["leader"] for _ in range(3)]
    assert leaders[1]["hash"] == leaders[0]["hash"], "a worse child does not replace it"
    steps = [step["gain"] for step in leaders[2]["line"]]
    assert steps == pytest.approx([0.5 / 117, 1 / 117], rel=0.05)
    assert leaders[2]["gain"] == pytest.approx(sum(steps))


def test_a_leader_that_was_only_lucky_is_dropped(inline_toy):
    toy = inline_toy()
    switch = toy.write("switch", "9.5")
    mine = toy.write("mine.py", solver(f"float(open({str(switch)!r}).read())"))
    assert toy.run(*STRICT, "--iters", 0, "--candidate", mine).json["leader"]
    switch.write_text("10.5")
    assert toy.run(*STRICT, "--iters", 0).json["leader"] is None
    assert toy.run(*STRICT, "--iters", 0).json["candidates"] == []


def test_a_leader_outlives_runs_that_cannot_judge_it(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(9)), proposal(solver(30))])
    toy.run(*STRICT)
    assert not toy.run("--provider", "tuner").json["promoted"], "nobody could review it"
    mission = toy.write("mission.toml", 'hypothesis = "More."')
    assert not toy.run(*STRICT, "--mission", mission).json["leader"]
    assert solver(10) in toy.prompts("one", "generation")[1], "a hypothesis inherits no gain"
    assert toy.run(*STRICT).json["leader"]["hash"] == digest(solver(9))


@pytest.mark.parametrize(("concealed_excess", "status"), [(5, "promoted"), (12, "rejected")])
def test_a_leader_is_gone_once_any_run_has_decided_its_confirmation(
    inline_toy, monkeypatch, concealed_excess, status
):
    toy = inline_toy()
    written = solver(f"5 if instance['base'] < 110 else {concealed_excess}")
    toy.add_provider("one", generation=[proposal(written), proposal(solver(30))])
    interrupt(toy, monkeypatch, "stop", lambda: toy.events("first", "confirmation_opened"))
    assert toy.run(*STRICT, "--run-id", "first").json["leader"]["hash"] == digest(written)
    assert toy.run(*STRICT, "--iters", 0, "--provider", "tuner").statuses == [status]
    if status == "promoted":
        assert toy.loop("rollback", "--problem", "toy").code == 0
    assert toy.run(*STRICT).statuses == ["lost"]


def test_a_resumed_run_does_not_erase_a_leader_that_was_found_meanwhile(inline_toy, monkeypatch):
    toy, quick = inline_toy(), (*STRICT, "--iters", 0)
    slow = (*quick, "--run-id", "slow", "--candidate", toy.write("worse.py", solver(20)))
    interrupt(toy, monkeypatch, "paused", lambda: True)
    assert toy.run(*slow).json["status"] == "paused"
    (toy.root / ".nightloop/paused").unlink()
    toy.run(*quick, "--candidate", toy.write("mine.py", solver(9)))
    assert toy.run(*slow).statuses == ["lost"]
    assert toy.run(*quick).json["leader"]["hash"] == digest(solver(9))


def test_a_resumed_run_does_not_bring_back_a_leader_that_was_rolled_back(inline_toy, monkeypatch):
    toy, quick = inline_toy(), (*STRICT, "--iters", 0)
    toy.run(*quick, "--candidate", toy.write("mine.py", solver(9)))
    interrupt(toy, monkeypatch, "paused", lambda: True)
    assert toy.run(*quick, "--run-id", "slow").json["status"] == "paused"
    (toy.root / ".nightloop/paused").unlink()
    assert toy.run("--iters", 0).json["promoted"]
    assert toy.loop("rollback", "--problem", "toy").code == 0
    toy.run(*quick, "--run-id", "slow")
    assert toy.run("--iters", 0).statuses == []


def test_a_leader_outlives_an_edit_of_the_problem_and_a_run_on_other_targets(inline_toy):
    toy, quick = inline_toy(), (*STRICT, "--iters", 0)
    mine = solver("10.1 if instance['base'] == 107 else 8")
    assert toy.run(*quick, "--candidate", toy.write("mine.py", mine)).json["leader"]
    toy.run(*quick, "--targets", "a")
    toy.write("problems/toy/problem.py", (toy.folder / "problem.py").read_text() + "# A comment.\n")
    assert toy.run(*quick).json["leader"]["hash"] == digest(mine)


def test_a_leaders_gains_under_other_rules_do_not_count(inline_toy):
    toy, quick = inline_toy(), (*STRICT, "--iters", 0)
    toy.run(*quick, "--candidate", toy.write("mine.py", solver(9)))
    toy.run(*quick)
    smaller = (toy.folder / "problem.py").read_text().replace("+ solution", "+ solution / 10")
    toy.write("problems/toy/problem.py", smaller)
    assert toy.run(*quick).json["leader"]["gain"] == pytest.approx(0.1 / 105, rel=0.1)


def test_a_leader_that_was_promoted_and_rolled_back_is_not_reported(inline_toy):
    toy = inline_toy()
    toy.run(*STRICT, "--iters", 0, "--candidate", toy.write("mine.py", solver(9)), "--run-id", "a")
    assert toy.loop("report").json["leaders"]
    assert toy.run("--iters", 0, "--run-id", "b").json["promoted"]
    assert toy.loop("rollback", "--problem", "toy").code == 0
    assert not toy.loop("report").json["leaders"]


def test_a_lucky_candidate_is_not_built_on(inline_toy):
    toy = inline_toy(start=noisy(10))
    toy.add_provider("one", generation=[proposal(noisy(10 + number / 1000)) for number in range(1, 6)])
    toy.run("--iters", 5, "--postmortem-limit", 0)
    current = [
        prompt.partition("## The current solver")[2][:200] for prompt in toy.prompts("one", "generation")
    ]
    assert all("This is the champion." in part for part in current)


@pytest.mark.slow
def test_a_deadline_is_used_to_find_a_small_gain_and_to_look_for_rare_losses(inline_toy):
    toy = inline_toy(start=noisy(10))
    files = [toy.write(f"c{excess}.py", noisy(excess)) for excess in (10.2, 9.3, 9.9, 10.1)]
    given = [word for path in files for word in ("--candidate", path)]
    finished = toy.run("--iters", 0, "--wall-minutes", 60, "--run-id", "night", *given)
    assert finished.json["champion_hash"] == digest(noisy(9.3))
    assert finished.json["confirmation"]["pairs"] >= 300 and "fewer than 1.0% of cells" in finished.stdout
    assert finished.json["cells"] < 6000, "it stops when nothing is left to learn"
    assert toy.loop("verify").code == 0


@pytest.mark.slow
@pytest.mark.in_order("it counts cells")
def test_the_long_race_settles_close_rivals_and_favours_the_quiet_target(inline_toy):
    def solver_with(excess):
        return noisy(excess, "(3 if instance['base'] == 107 else 0.5)")

    toy = inline_toy(start=solver_with(10))
    given = [
        word
        for excess in (9, 9.05)
        for word in ("--candidate", toy.write(f"{excess}.py", solver_with(excess)))
    ]
    toy.run("--iters", 0, "--wall-minutes", 60, "--thorough-pairs", 0, "--run-id", "night", *given)
    weighing = toy.events("night", "round_planned")[0]["weighing"]
    assert weighing["weights"]["b"] > weighing["weights"]["a"]
    late = [
        event["cell"]["draw"]
        for event in toy.events("night", "raced")
        if event["position"] >= weighing["start"]
    ]
    assert sum(draw["target"] == "b" for draw in late) > 0.6 * len(late) > 0


@pytest.mark.slow
def test_a_solver_with_rare_large_losses_is_not_promoted_when_there_is_time(inline_toy):
    toy = inline_toy()
    rare = toy.write(
        "mine.py", "import random\n" + solver("22 if random.Random(seed).random() < 0.05 else 9.9")
    )
    assert not toy.run("--iters", 0, "--wall-minutes", 60, "--candidate", rare).json["promoted"]


@pytest.mark.in_order("it counts cells")
def test_a_noiseless_gain_on_one_instance_is_cheap(inline_toy):
    toy = inline_toy(challenger=solver(0))
    toy.write("problems/toy/problem.toml", 'direction = "min"\nseconds = 5\n[targets]\ndevelopment = ["a"]\n')
    result = toy.run("--iters", 0).json
    assert result["promoted"] and result["cells"] <= 32


@pytest.mark.slow
def test_all_confirmations_against_one_champion_share_the_lifetime_alpha(inline_toy):
    toy, alphas = inline_toy(), []
    for night in range(8):
        overfitted = toy.write("mine.py", solver(f"{night / 10} if instance['base'] < 110 else 12"))
        toy.run("--iters", 0, "--candidate", overfitted, "--lifetime-alpha", 0.02, "--run-id", f"n{night}")
        alphas += [event["plan"]["alpha"] for event in toy.events(f"n{night}", "confirmation_opened")]
    assert len(alphas) == 8 and alphas == sorted(alphas, reverse=True) and sum(alphas) < 0.02

    good = ("--iters", 0, "--candidate", toy.write("mine.py", solver(5)))
    exhausted = toy.run(*good, "--lifetime-alpha", 0.005)
    assert not exhausted.json["promoted"] and "--lifetime-alpha" in " ".join(exhausted.json["attention"])
    assert "at most 2% (--lifetime-alpha)" in toy.run(*good, "--lifetime-alpha", 0.02).stdout
    assert toy.loop("verify").code == 0


def test_no_confirmation_opens_once_another_run_has_spent_the_lifetime_alpha(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    spend = History.spend_alpha

    def after_a_laxer_run(history, frozen, *arguments):
        spend(history, frozen.model_copy(update={"uid": "other"}), "c1", 0.06, 0.5)
        return spend(history, frozen, *arguments)

    monkeypatch.setattr(History, "spend_alpha", after_a_laxer_run)
    result = toy.run("--iters", 0)
    assert (result.code, result.statuses, result.json["confirmation"]) == (0, ["unfinished"], None)


def test_verify_finds_a_promise_that_the_journal_contradicts(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver("1 if instance['base'] < 110 else 12"))
    toy.run("--iters", 0)
    spend = History.spend_alpha
    monkeypatch.setattr(History, "spend_alpha", lambda *arguments: spend(*arguments)._replace(spent_before=0))
    assert toy.run("--iters", 0, "--candidate", toy.write("mine.py", solver(5))).json["promoted"]
    assert "--lifetime-alpha" in json.dumps(toy.loop("verify").json["faults"])
