"""The user's own team of roles, with scripted providers."""

import orjson
import pytest

from nightloop.workers.pool import Answer, Outcome
from tests.toy import proposal, solver

RUN = ("--iters", 1, "--run-id", "night", "--postmortem-limit", 0)
ASK = 'TOOL: ask {"role": "theorist", "question": "Is five low?"}'
TEAM = """
[roles.author]
turns = 5
may_ask = ["theorist"]
[roles.theorist]
provider = "local"
prompt = "roles/theorist.md"
"""


@pytest.fixture
def team(inline_toy):
    def make(generation, answers=("Five is low enough.",), more=""):
        toy = inline_toy()
        toy.add_provider("one", generation=generation)
        toy.add_provider("local", ask=answers)
        toy.write("roles/theorist.md", "Think like a mathematician.")
        toy.configure(TEAM + more)
        return toy

    return make


def test_an_author_asks_a_role_that_has_its_own_provider_and_prompt(team):
    toy = team([ASK, proposal(solver(5))])
    toy.write("notes/toy.md", "Never touch the signature.")
    assert toy.run(*RUN).json["promoted"]
    (asked,) = toy.prompts("local", "ask")
    assert all(
        part in asked for part in ("Is five low?", "like a mathematician", "Never touch the signature")
    )
    assert "Five is low enough." in toy.prompts("one", "generation")[1]
    assert not toy.prompts("local", "generation"), "a provider that is there for a role is not an author"
    assert "Never touch the signature" in toy.prompts("one", "review")[0]


def test_questions_to_other_roles_spend_the_candidates_money(team):
    toy = team(["\n".join([ASK] * 5), proposal(solver(5))])
    toy.run(*RUN, "--lab-budget", 0.03)
    assert len(toy.prompts("local", "ask")) == 2
    assert "no money left to ask" in toy.prompts("one", "generation")[1]


def test_a_role_that_cannot_answer_costs_only_the_answer(team):
    toy = team([f"{ASK}\n{ASK.replace('theorist', 'reviewer')}", proposal(solver(5))], ["exit 77"])
    assert toy.run(*RUN).json["promoted"]
    told = toy.prompts("one", "generation")[1]
    assert "The theorist gave no answer" in told and "You may ask: theorist" in told
    assert not toy.prompts("one", "ask"), "nobody stands in for a role's own provider"


def test_an_asked_role_can_use_tools_of_its_own(team):
    answers = ['TOOL: note {"text": "Checked."}', "Five will do."]
    toy = team([ASK, proposal(solver(5))], answers, 'tools = ["note"]\nturns = 3')
    assert toy.run(*RUN).json["promoted"]
    assert "Five will do." in toy.prompts("one", "generation")[1]


@pytest.mark.parametrize(("second", "promoted"), [("pass", True), ("flag", False)])
def test_a_panel_passes_a_finalist_only_if_every_member_does(inline_toy, second, promoted):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(5))], revision=["No change."])
    toy.add_provider("strict", review=[f"It may overflow.\nVERDICT: {second}"])
    toy.write("numerics.md", "Look only at the arithmetic.")
    toy.configure('[roles.reviewer]\npanel = ["numerics"]')
    toy.configure('[roles.numerics]\nprovider = "strict"\nprompt = "numerics.md"')
    assert toy.run(*RUN).json["promoted"] == promoted
    assert "arithmetic" in toy.prompts("strict", "review")[0]
    assert "arithmetic" not in toy.prompts("one", "review")[0]
    if not promoted:
        assert "The numerics: It may overflow." in toy.prompts("one", "revision")[0]


def test_the_dry_run_draws_the_graph(team):
    shown = team([]).run("--dry-run").stdout
    assert "author (one): up to 5 replies" in shown
    assert "-> may ask theorist (local): one reply" in shown


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('[roles.author]\ntools = ["shel", "notes"]', "roles.author.tools cannot hold 'shel'"),
        ('[roles.author]\nmay_ask = ["nobody"]', "may_ask cannot hold 'nobody'"),
        ('[roles.author]\nmay_ask = ["analyst"]\n[roles.analyst]\nmay_ask = ["author"]', "in a circle"),
        ("[roles.reviwer]\nturns = 2", "Did you mean 'reviewer'?"),
        ('[roles.reviewer]\nprovider = "on"', "roles.reviewer.provider does not know 'on'"),
        ('[roles.reviewer]\nprompt = "absent.md"', "absent.md"),
        ('[roles.reviewer]\ntools = ["give_up"]', "writes no candidate"),
        ("[roles.author]\nturns = 0", "roles.author.turns"),
        (
            "".join(
                f'[roles.{a}]\nmay_ask = ["{b}"]\n' for a, b in zip(["author", *"abc"], "abcd", strict=True)
            )
            + "[roles.d]",
            "more than 3 roles deep",
        ),
    ],
)
@pytest.mark.in_order("nothing is run")
def test_a_mistake_in_a_role_is_named_before_anything_is_spent(inline_toy, table, message):
    toy = inline_toy()
    toy.add_provider("one")
    toy.configure(table)
    finished = toy.run(*RUN)
    assert (finished.code, message in finished.stderr) == (2, True), finished.stderr
    assert not (toy.root / "runs").exists()


def test_a_finalist_that_fails_during_its_review_does_not_hold_up_the_next(inline_toy, monkeypatch):
    toy = inline_toy()
    monkeypatch.chdir(toy.root)
    fails_late = solver("1 / 0 if 'nominated' in open('runs/night/toy/ledger.jsonl').read() else 5")
    toy.add_provider("one", generation=[proposal(solver(7)), proposal(fails_late)])
    assert toy.run(*RUN, "--iters", 2).statuses == ["promoted", "failed"]
    assert sorted(event["candidate"] for event in toy.events("night", "reviewed")) == ["c1", "c2"]


def test_an_author_that_has_deleted_its_solver_can_still_ask(team, monkeypatch):
    toy = team([f'TOOL: shell {{"command": "rm solver.py"}}\n{ASK}', proposal(solver(5))])
    report = {"status": 0, "output": "", "written": {}, "deleted": ["solver.py"], "left_out": {}}
    deleted = Outcome((Answer(0.01, orjson.dumps(report)),), 1, None, 0.01, 0.02, "", "inline", "inline")
    run_solver = toy.pool._run
    monkeypatch.setattr(toy.pool, "_run", lambda cell: deleted if cell.script else run_solver(cell))
    assert toy.run(*RUN).json["promoted"]
    told = toy.prompts("one", "generation")[1]
    assert "Deleted: solver.py" in told and "Five is low enough." in told


TRY = 'TOOL: try {"pairs": 2}'


def test_an_asked_role_tries_the_draft_against_its_parent(team):
    toy = team([proposal(solver(5)) + ASK, "Done."], [TRY, "It is better."], 'tools = ["try"]\nturns = 3')
    assert toy.run(*RUN, "--targets", "b").json["promoted"]
    assert "Gain of the draft over its parent: +4.5" in toy.prompts("local", "ask")[1]


def test_a_reviewer_tries_the_finalist_against_the_champion(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(5))], review=[TRY, "VERDICT: pass"])
    toy.configure('[roles.reviewer]\ntools = ["try"]\nturns = 3')
    assert toy.run(*RUN, "--targets", "b").json["promoted"]
    assert "Gain of the draft over the champion: +4.5" in toy.prompts("one", "review")[1]


def test_a_repairer_tries_its_draft_against_the_last_solver_that_worked(inline_toy):
    toy = inline_toy()
    repairs = [proposal(solver("2 / 0")), proposal(solver(20)) + TRY, "Done."]
    toy.add_provider("one", generation=[proposal(solver("1 / 0"))], repair=repairs)
    toy.run(*RUN, "--turns", 3)
    assert "Settled: the draft is worse" in toy.prompts("one", "repair")[2]


@pytest.mark.in_order("nothing is run")
def test_the_user_hears_of_a_role_that_has_no_reply_to_spare_for_its_tools(team):
    toy = team([], more='tools = ["history"]')
    said = " ".join(toy.run("--dry-run").stdout.split())
    assert "roles.theorist has one reply with local" in said and "roles.author has" not in said
    toy.write("loop.toml", (toy.root / "loop.toml").read_text().replace("turns = 5", ""))
    assert "roles.author has one reply with one" in " ".join(toy.run("--dry-run").stdout.split())


@pytest.mark.parametrize("path", ["notes.md", "notes/toy.md", "roles/theorist.md"])
@pytest.mark.in_order("nothing is run")
def test_the_user_hears_of_instructions_that_are_too_long_for_a_prompt(team, path):
    toy = team([])
    assert "loses its middle" not in " ".join(toy.run("--dry-run").stdout.split())
    toy.write(path, "Never touch the signature.\n" * 300)
    assert f"{path} loses its middle" in " ".join(toy.run("--dry-run").stdout.split())
