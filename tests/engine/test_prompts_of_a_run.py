"""What the prompts of a run say, and when they go out. The providers are scripted."""

from types import SimpleNamespace

import pytest

from nightloop.authors.lab import toolbox
from nightloop.engine.state.development import Observer
from nightloop.engine.state.history import History
from nightloop.store.workspace import Workspace
from tests.toy import proposal, solver


def test_a_prompt_waits_for_results_even_with_idle_workers(inline_toy, monkeypatch):
    toy = inline_toy()
    monkeypatch.setattr(toy.pool, "capacity", lambda: 16)
    toy.add_provider("one", generation=[proposal(solver(excess)) for excess in (8, 6, 4)])
    toy.run("--iters", 3)
    _, second, third = toy.prompts("one", "generation")
    assert solver(8) in second and solver(6) in third and "(interval +" in third


def test_one_second_is_singular(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(30))])
    toy.run("--iters", 1, "--time", 1)
    assert "It has 1 second on one core" in toy.prompts("one", "generation")[0]


def test_authors_start_from_the_best_challenger(inline_toy):
    toy = inline_toy(challenger=solver(6))
    toy.write("problems/toy/challengers/stronger.py", solver(4))
    toy.add_provider("one", generation=[proposal(solver(30))])
    toy.run("--iters", 1)
    assert f"```python\n{solver(4)}" in toy.prompts("one", "generation")[0]


@pytest.mark.slow
def test_a_plateau_starts_a_new_line(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(20 + number)) for number in range(8)])
    toy.run("--iters", 8)
    prompts = toy.prompts("one", "generation")
    assert ["start a new line" in prompt for prompt in prompts] == [*[False] * 6, True, False]
    assert "best so far of a new line" in prompts[7] and f"```python\n{solver(26)}" in prompts[7]
    assert "## Its code" in toy.prompts("one", "postmortem")[0]


@pytest.mark.slow
def test_a_reply_that_only_edits_its_parent_starts_no_line(inline_toy):
    kept = "".join(f"UNCHANGED_{number} = 0\n" for number in range(5))
    toy = inline_toy(start=kept + solver(10))
    toy.add_provider("one", generation=[proposal(kept + solver(20 + number)) for number in range(8)])
    toy.run("--iters", 8)
    *_, asked_for_a_line, following = toy.prompts("one", "generation")
    assert "start a new line" in asked_for_a_line
    assert "best so far of a new line" not in following and f"```python\n{kept}{solver(10)}" in following


def test_the_users_notes_reach_every_role_and_their_comments_none(inline_toy):
    toy = inline_toy()
    toy.loop("init")
    notes = toy.root / "notes" / "toy.md"
    notes.write_text(notes.read_text() + "Never touch the seed.")
    toy.add_provider("one", generation=[proposal(solver(5))])
    toy.run("--iters", 1)
    for purpose in ("generation", "review", "retrospective"):
        (prompt,) = toy.prompts("one", purpose)
        assert "Never touch the seed." in prompt and prompt.count("## Notes from") == 1
        assert "never sent" not in prompt
    assert "breaks a rule in the user's notes" in toy.prompts("one", "review")[0]


def test_an_authors_note_is_kept_once_and_shown_scrubbed(inline_toy):
    toy = inline_toy()
    history = History(Workspace(toy.root), "toy")
    for identity, text in [("a", "Old news."), ("b", "Aim at hidden-one."), ("a", "A repeat.")]:
        history.keep_note(identity, text)
    toy.add_provider("one", generation=[proposal(solver(5))])
    toy.run("--iters", 1)
    assert "```data\n- Aim at [name].\n- Old news.\n```" in toy.prompts("one", "generation")[0]


@pytest.fixture
def history_tool(inline_toy, monkeypatch):
    toy, snapshots, take = inline_toy(), [], Observer.snapshot
    monkeypatch.setattr(Observer, "snapshot", lambda *given: snapshots.append(take(*given)) or snapshots[-1])
    ideas = {30: "Anneal slowly.", 40: "Keep a tabu list."}
    toy.add_provider("one", generation=[proposal(solver(*each[:1]), each[1]) for each in ideas.items()])
    toy.run("--iters", 1, "--run-id", "first")
    History(Workspace(toy.root), "toy").keep_note("a", "Annealers cool too fast.")
    toy.run("--iters", 1, "--run-id", "second")
    lab = SimpleNamespace(known=snapshots[-1])
    return lambda query: toolbox.use("history", f'{{"query": "{query}"}}', ["history"], lab).text


def test_history_finds_attempts_of_any_night_by_words_or_label(history_tool):
    found = history_tool("annealing")
    assert "first/c1" in found and "+    return 30" in found and "cool too fast" in found
    assert "tabu" not in found
    assert "+    return 40" in history_tool("c1") and "+    return 30" in history_tool("first/c1")
    assert "0 of 2" in history_tool("genetic") and "2 of 2" in history_tool("")
