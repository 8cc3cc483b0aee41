"""An author's turns in the lab, through a scripted `command` provider that calls tools as text."""

import json
import re

import pytest

from nightloop.authors.lab.transcript import fitted
from nightloop.models.transports.contract import Turn
from nightloop.store.chain import Chain
from tests.toy import proposal, solver

LAB = ("--iters", 1, "--turns", 6, "--run-id", "night", "--postmortem-limit", 0)
NOTE = 'TOOL: note {"text": "Nothing yet."}'
SUBMIT = "That is my candidate."


def edit(old, new):
    return f"<<<<<<< SEARCH\n    return {old}\n=======\n    return {new}\n>>>>>>> REPLACE\n"


def test_edits_add_up_and_a_reply_without_a_tool_call_submits(inline_toy):
    toy = inline_toy()
    first = f"IDEA: [kind: descent] First try.\n{edit(10, 7)}{NOTE}"
    second = f"It quotes code:\n```python\nx = 1\n```\nIDEA: Go lower.\n{edit(7, 5)}{NOTE}"
    toy.add_provider("one", generation=[first, second, SUBMIT])
    result = toy.run(*LAB).json
    assert (result["promoted"], result["candidates"][0]["idea"]) == (True, "Go lower.")
    assert "return 5" in (toy.root / "best/toy/solver.py").read_text()
    prompts = toy.prompts("one", "generation")
    assert len(prompts) == 3 and "You have left: 4 replies, $4.98" in prompts[2]
    assert "Your edits were applied to solver.py" in prompts[1]
    assert result["spent_usd"] == pytest.approx(0.05), "three turns, a review and a retrospective"


def test_an_author_is_told_what_each_experiment_cost(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[f'{edit(10, 7)}{NOTE}\nTOOL: try {{"pairs": 2}}', SUBMIT])
    toy.run(*LAB)
    first, second = toy.prompts("one", "generation")
    assert "Starting and compiling count" in first and "They may take 180 seconds" in first
    assert re.search(r"Cell time used: try \d+ s\.", second)


def test_a_command_provider_answers_once_unless_it_is_given_turns(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(5)) + NOTE])
    assert toy.run("--iters", 1, "--run-id", "night").json["promoted"]
    (prompt,) = toy.prompts("one", "generation")
    assert "TOOL:" not in prompt and not toy.events("night", "turn_taken")


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ("TOOL: notes {}", "There is no tool 'notes'. Did you mean 'note'?"),
        ("TOOL: note {text}", "not valid JSON"),
        ('TOOL: note {"txt": "a"}', "`note` takes a JSON object with: text"),
        (edit(99, 5) + NOTE, "This SEARCH text is not in solver.py"),
        (edit(10, "(("), "Syntax error in solver.py"),
        (SUBMIT, "the same program as before"),
        (edit(10, "len('hidden-one')"), "may not name an instance"),
    ],
)
def test_a_mistake_gets_an_error_that_the_author_can_act_on(inline_toy, mistake, told):
    toy = inline_toy()
    toy.add_provider("one", generation=[mistake, proposal(solver(5))])
    assert toy.run(*LAB).json["promoted"]
    assert told in toy.prompts("one", "generation")[1]


def test_an_author_that_keeps_failing_is_not_paid_for_all_its_turns(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[edit(99, 5)])
    result = toy.run(*LAB).json
    assert len(toy.prompts("one", "generation")) == 3
    assert result["candidates"][0]["reason"].startswith("edit_not_found")


@pytest.mark.parametrize(
    ("flags", "limit", "replies"),
    [((), "replies", 6), (("--lab-budget", 0.02), "money", 3), (("--budget", 0.05), "money", 4)],
)
def test_at_a_limit_the_author_gets_one_reply_to_submit(inline_toy, flags, limit, replies):
    toy = inline_toy()
    toy.add_provider("one", generation=[edit(10, 5) + NOTE, NOTE])
    result = toy.run(*LAB, *flags).json
    prompts = toy.prompts("one", "generation")
    assert len(prompts) == replies
    assert f"reached your limit of {limit}" in prompts[-1] and "reached your limit" not in prompts[-2]
    assert result["promoted"], "the review must still be paid for"
    assert result["spent_usd"] <= (0.05 if "--budget" in flags else 30)


def test_a_draft_is_raced_as_it_stands_if_its_provider_goes_down(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[edit(10, 5) + NOTE, "exit 77"])
    toy.add_provider("two", generation=["exit 65"])
    result = toy.run(*LAB).json
    assert "cut_short" in [event["how"] for event in toy.events("night", "lab_ended")]
    assert result["promoted"]


def test_a_last_edit_that_breaks_the_draft_does_not_lose_the_work_before_it(inline_toy):
    toy = inline_toy()
    replies = [f"IDEA: Five.\n{edit(10, 5)}{NOTE}", f"IDEA: Lower still.\n{edit(5, '((')}"]
    toy.add_provider("one", generation=replies)
    result = toy.run(*LAB, "--turns", 2).json
    assert (result["promoted"], result["candidates"][0]["idea"]) == (True, "Five.")


def test_giving_up_leaves_a_lesson_and_no_candidate(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[edit(10, 5) + 'TOOL: give_up {"reason": "The excess is a wall."}'])
    result = toy.run(*LAB).json
    assert (result["status"], result["candidates"]) == ("no_work", [])
    assert "The excess is a wall." in result["detail"]
    toy.run("--iters", 1, "--turns", 2)
    assert "The excess is a wall." in toy.prompts("one", "generation")[1]


@pytest.mark.parametrize("iterations_of_each_run", [[3], [1, 1, 1]])
def test_after_an_author_gives_up_one_new_line_is_started(inline_toy, iterations_of_each_run):
    toy = inline_toy()
    rewrite = proposal("def solve(task, limit, number):\n    return 30\n")
    toy.add_provider("one", generation=['TOOL: give_up {"reason": "It is a wall."}', rewrite])
    for iterations in iterations_of_each_run:
        toy.run("--iters", iterations, "--turns", 2)
    asked = ["start a new line" in prompt for prompt in toy.prompts("one", "generation")]
    assert asked[:3] == [False, True, False]


def test_an_author_is_told_that_it_may_give_up_in_its_last_reply(inline_toy):
    toy = inline_toy()
    replies = [edit(10, 5) + 'TOOL: try {"pairs": 2}', 'TOOL: give_up {"reason": "It is no better."}']
    toy.add_provider("one", generation=replies)
    assert toy.run(*LAB, "--turns", 2).json["candidates"] == []
    assert "the draft is submitted, unless you call `give_up`." in toy.prompts("one", "generation")[1]


def test_what_a_model_says_is_scrubbed_and_never_refused(inline_toy):
    toy = inline_toy()
    said = (
        f'Is it hidden-one, in {toy.root}/data?\nTOOL: note {{"text": "hidden-two"}}\nTOOL: hidden-one {{}}'
    )
    toy.add_provider("one", generation=[said, proposal(solver(5))])
    assert toy.run(*LAB).json["promoted"]
    sent = "".join(toy.prompts("one", "generation")[1:] + toy.prompts("one", "review"))
    assert "Is it [name]" in sent and "hidden-" not in sent and str(toy.root) not in sent


class Cut(BaseException):
    """Like `kill -9`: nothing in the product catches it."""


@pytest.mark.in_order("each cut is one more line of the same ledger")
@pytest.mark.parametrize("kind", ["call_ended", "turn_taken", "tool_started", "tool_used", "turn_ended"])
def test_after_a_cut_no_finished_turn_is_paid_for_again(inline_toy, monkeypatch, kind):
    toy = inline_toy()
    toy.add_provider("one", generation=[edit(10, 7) + NOTE, edit(7, 5) + NOTE, SUBMIT])
    append, cuts = Chain.append, []

    def append_and_cut(chain, values):
        written = append(chain, values)
        if values.get("type") == kind and len(cuts) < 2 and values.get("question", 0) == 0:
            cuts.append(written)
            raise Cut
        return written

    monkeypatch.setattr(Chain, "append", append_and_cut)
    for _ in range(2):
        with pytest.raises(Cut):
            toy.run(*LAB)
    assert toy.run(*LAB).json["promoted"]
    assert len(toy.prompts("one", "generation")) == 3
    assert "return 5" in (toy.root / "best/toy/solver.py").read_text()


@pytest.mark.slow
def test_a_long_conversation_is_shortened_to_fit_and_keeps_its_draft(inline_toy):
    toy = inline_toy()
    long = "Some thoughts. " * 400 + "\n" + NOTE
    toy.add_provider("one", generation=[edit(10, 5) + long, *[long] * 7, SUBMIT])
    toy.configure("context_tokens = 14000\nmax_output_tokens = 2000")
    assert toy.run(*LAB, "--turns", 12).json["promoted"]
    last = toy.prompts("one", "generation")[-1]
    assert len(last) < 12_000 * 3 and "shortened" in last and "+    return 5" in last


def test_shortening_changes_old_turns_rarely_so_that_the_cache_stays_useful():
    turns = [Turn(json.dumps(number) * 3000, remark="left") for number in range(10)]
    openings = {fitted(turns[:count], 22_000, lambda _: "recap")[:4] for count in (8, 9)}
    assert len(openings) == 1
    assert fitted(turns[:5], 22_000, str) == tuple(turns[:5])
    assert sum(turn.size for turn in fitted(turns, 2000, str)) <= 2000


WITH_HELPER = "def low():\n    return 5\n\n\n" + solver("low()")


@pytest.mark.parametrize("code", [solver("low()"), "def solve(instance, seconds, seed):\n    ...\n"])
def test_quoting_solve_leaves_the_draft_whole(inline_toy, code):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(WITH_HELPER) + NOTE, f"It is here:\n```python\n{code}```"])
    assert toy.run(*LAB).json["promoted"]
    assert (toy.root / "best/toy/solver.py").read_text() == WITH_HELPER


@pytest.mark.parametrize(
    ("code", "told"),
    [
        (f"```python\n{solver('low() - 1')}```", "leaves out low"),
        ("```python\ndef low():\n    return 4\n```", "The draft is unchanged"),
        ("```diff\n-    return 5\n+    return 4\n```", "The draft is unchanged"),
    ],
)
def test_an_author_hears_that_a_part_of_a_file_was_not_applied(inline_toy, code, told):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(WITH_HELPER) + NOTE, f"{code}\n{NOTE}", SUBMIT])
    assert toy.run(*LAB).json["promoted"]
    _, second, third = toy.prompts("one", "generation")
    assert told in third and told not in second
    assert (toy.root / "best/toy/solver.py").read_text() == WITH_HELPER


def test_a_single_reply_that_leaves_out_a_helper_is_repaired_from_the_whole_parent(inline_toy):
    toy = inline_toy(start=WITH_HELPER)
    toy.add_provider("one", generation=[proposal(solver("low() - 1"))], repair=[edit(5, 4)])
    assert toy.run("--iters", 1).statuses == ["invalid", "promoted"]


@pytest.mark.parametrize(("limit", "turns"), [(0.01, 1), (0.1, 6)])
def test_a_call_budget_with_no_room_for_the_lab_still_buys_one_reply(inline_toy, limit, turns):
    toy = inline_toy()
    toy.add_provider("one", price="{ input = 1, output = 1 }", generation=[proposal(solver(5))])
    toy.configure("max_output_tokens = 1000")
    preview = toy.run(*LAB, "--call-budget", limit, "--dry-run", "--json").json
    assert any("answers in one reply" in notice for notice in preview["notices"]) == (turns == 1)
    assert preview["roles"][0]["turns"] == turns
    assert toy.run(*LAB, "--call-budget", limit).json["promoted"]
    assert toy.events("night", "asked")[0]["questions"][0]["turns"] == turns
    reserved = toy.events("night", "call_started")[0]["reserved_usd"]
    assert preview["calls"][0]["worst_case_usd"] == pytest.approx(reserved, rel=0.15)
