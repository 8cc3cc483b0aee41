"""A scripted author works in the lab through a real `loop run`, real clients and a loopback server."""

import json
import signal
from collections import Counter

import pytest

from tests.models.loopback import KEY, KEY_VARIABLE, Loopback, Scripted
from tests.toy import Toy, finish, wait_until

# Each way to reach the author: its kind, its further settings, and what it calls a tool named "{}".
WAYS = {
    "anthropic": ("anthropic", {}, "{}"),
    "openai": ("openai", {}, "{}"),
    "openai-compatible": ("openai-compatible", {}, "{}"),
    "text-form": ("openai-compatible", {"tool_calls": False}, "{}"),
    "command": ("command", {"turns": 8}, "{}"),
    "claude-cli": ("claude-cli", {}, "{}"),
    "codex-cli": ("codex-cli", {}, "{}"),
}
RUN = ("run", "--problem", "toy", "--run-id", "night", "--iters", 1, "--budget", 50)
START = """EXCESS = 10


def wasted_effort():
    return sum(number * number for number in range(300_000))


def solve(instance, seconds, seed):
    wasted_effort()
    return EXCESS
"""


def edit(old, new):
    return f"<<<<<<< SEARCH\nEXCESS = {old}\n=======\nEXCESS = {new}\n>>>>>>> REPLACE\n"


# The author's replies: the text, the call, and something that the call's result must say.
# The targets start at 117 and 111, so the first edit gains 2.63% on average, and the swept value 3.61% more.
STEPS = [
    ("Where does the time go?", ("profile", {"target": "a"}), "wasted_effort"),
    (f"IDEA: Lower it a little.\n{edit(10, 7)}", ("try", {"pairs": 2}), "+2.63%"),
    ("How low can it go?", ("sweep", {"constants": {"EXCESS": [3]}, "rounds": 2}), "+3.61%"),
    (f"IDEA: [kind: descent] Take the best value.\n{edit(7, 3)}", None, None),
]


class Author:
    """Works out its step from the request alone, as a model must."""

    def __init__(self, way):
        self.kind, self.settings, self.tool_name = WAYS[way]
        self.asked, self.answered = [], []
        self.replies_left = float("inf")
        """When it has none left, requests hang."""
        self.last_request = ""

    def __call__(self, request):
        in_lab = "give_up" in request.raw
        step = sum(f"This is step {number}." in request.raw for number in range(len(STEPS)))
        if in_lab:
            self.asked.append(step)
        if self.replies_left <= 0:
            return Scripted(ending="hang")
        if not in_lab:
            return Scripted("A scripted opinion.\nVERDICT: pass")
        self.replies_left -= 1
        self.answered.append(step)
        self.last_request = request.raw
        return self.reply(step)

    def reply(self, step):
        words, call, _ = STEPS[step]
        text, calls = f"This is step {step}.\n{words}\n", ()
        if call and self.settings.get("tool_calls") is False:
            text += f"TOOL: {call[0]} {json.dumps(call[1])}"
        elif call:
            calls = ((self.tool_name.format(call[0]), call[1]),)
        return Scripted(text, thinking=f"Thought {step}.", calls=calls)


def environment(server):
    """As a proxy, the server refuses everything, which keeps the coding clients on this machine."""
    return {KEY_VARIABLE: KEY, "HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}


def workspace(folder, server, author):
    toy = Toy(folder, start=START)
    settings = server.settings(author.kind, **author.settings).model_dump(exclude_unset=True)
    price = "{ call = 0.04 }" if author.kind == "command" else "{ input = 10, output = 50 }"
    keys = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    toy.configure("\n".join(["[providers.scripted]", *keys, f"price = {price}"]))
    return toy


def assert_it_worked(toy, author, result):
    assert (result["promoted"], result["candidates"][0]["idea"]) == (True, "Take the best value.")
    assert (toy.root / "best/toy/solver.py").read_text() == START.replace("= 10", "= 3")
    assert author.answered == list(range(len(STEPS)))

    used = toy.events("night", "tool_used")
    assert [event["failed"] for event in used] == [False, False, False]
    for event, (_, _, expected) in zip(used, STEPS, strict=False):
        (blob,) = (toy.root / "runs").rglob(f"{event['output']}*")
        (line, *_) = (line for line in blob.read_text().splitlines() if expected in line)
        assert json.dumps(line, ensure_ascii=author.kind == "command")[1:-1] in author.last_request
    if author.kind in ("anthropic", "openai", "openai-compatible") and not author.settings:
        assert all(f"Thought {step}." in author.last_request for step in range(3))


@pytest.mark.slow
@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=() if way == "anthropic" else pytest.mark.slow) for way in WAYS]
)
def test_an_author_profiles_edits_tries_sweeps_and_is_promoted(way, tmp_path):
    author = Author(way)
    with Loopback(author) as server:
        toy = workspace(tmp_path, server, author)
        result = toy.loop(*RUN, **environment(server)).json

    assert_it_worked(toy, author, result)
    assert author.asked == author.answered
    assert result["spent_usd"] == pytest.approx(0.04 * len(server.requests))


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, pytest.param(1, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("way", WAYS)
def test_a_run_that_is_killed_at_every_turn_asks_for_no_finished_turn_again(way, shift, tmp_path):
    """The kill comes by turns just after a reply and during the next request. The ways begin differently."""
    author = Author(way)
    with Loopback(author) as server:
        toy = workspace(tmp_path, server, author)
        for turn in range(1, len(STEPS) + 1):
            author.replies_left = 1
            server.waiting.clear()
            process = toy.start(*RUN, **environment(server))
            after_its_reply = (turn + list(WAYS).index(way) + shift) % 2

            def is_time(turn=turn, process=process, after_its_reply=after_its_reply):
                taken = len(toy.events("night", "turn_taken")) >= turn
                ready = taken and (after_its_reply or server.waiting.is_set())
                return ready or process.poll() is not None

            try:
                wait_until(is_time)
            finally:
                process.kill()
            killed = finish(process)
            assert killed.code == -signal.SIGKILL, killed.stderr
        author.replies_left = float("inf")
        result = toy.loop(*RUN, **environment(server)).json

    assert_it_worked(toy, author, result)
    assert author.asked == sorted(author.asked)
    assert max(Counter(author.asked).values()) <= 2, "only a request that got no reply is made again"
