"""Conversations with tools, through the real SDKs and a real command, against scripted replies."""

import json
from dataclasses import replace

import pytest

from nightloop.config.providers import ProviderSettings
from nightloop.models.prices import reservation
from nightloop.models.transports.apis.compatible_api import WITHOUT_TOOL_CALLS
from nightloop.models.transports.contract import Request, Turn
from tests.models import wire
from tests.models.api_rules import check_conversation
from tests.models.conversation import TOOLS, call, turn_after
from tests.models.loopback import KEY, Loopback, Scripted

APIS = ["anthropic", "openai", "openai-compatible"]
every_api = pytest.mark.parametrize("kind", APIS)
every_kind = pytest.mark.parametrize("kind", [*APIS, "command"])
makers = pytest.mark.parametrize("kind", ["anthropic", "openai"])

CALLS = (("try", {"pairs": 8}), ("sweep", {"constants": {"HEAT": [1, 2]}}))
THOUGHTFUL = Scripted("Let me measure.", thinking="A private thought.", calls=CALLS)


@pytest.fixture(autouse=True)
def _forget_servers():
    """A later server may get the same port."""
    yield
    WITHOUT_TOOL_CALLS.clear()


@pytest.fixture
def talk(ask):
    def talk(settings, *turns, **request):
        return ask(settings, tools=TOOLS, turns=turns, conversation="run/1", **request)

    return talk


def conversation(received):
    """The messages of a request, without the marks for the cache."""
    body = json.loads(
        received.raw, object_hook=lambda it: {k: v for k, v in it.items() if k != "cache_control"}
    )
    return body.get("messages") or body["input"]


@every_kind
def test_parallel_calls_are_read_and_their_results_sent_back(kind, talk):
    with Loopback(THOUGHTFUL, Scripted("Done.")) as server:
        first = talk(server.settings(kind))
        last = talk(server.settings(kind), turn_after(first))

    assert (first.failure, last.failure, last.text, last.calls) == (None, None, "Done.", ())
    assert tuple((each.name, json.loads(each.arguments)) for each in first.calls) == CALLS
    opening, sent = server.requests
    assert "Compares the draft with its parent." in opening.raw
    order = ["Let me measure.", "What try found.", "What sweep found.", "You have 3 turns left."]
    assert sorted(order, key=sent.raw.index) == order
    if kind != "command":
        assert check_conversation(sent) == [(*each, f"What {each[0]} found.") for each in CALLS]
        assert "TOOL:" not in sent.raw


@every_kind
def test_a_reply_with_only_calls_is_a_reply(kind, talk):
    with Loopback(replace(THOUGHTFUL, text="")) as server:
        reply = talk(server.settings(kind))
    assert (reply.failure, len(reply.calls)) == (None, 2)


@every_kind
@pytest.mark.parametrize(("ending", "failure"), [("truncated", "truncated"), ("broken", "server")])
def test_an_unfinished_reply_has_no_calls(kind, ending, failure, talk):
    with Loopback(replace(THOUGHTFUL, text="TOOL: note\n", ending=ending)) as server:
        reply = talk(server.settings(kind))
    assert (reply.failure.kind, reply.calls, reply.thinking) == (failure, (), None)


@every_kind
def test_a_request_without_tools_gets_no_calls(kind, ask):
    with Loopback(replace(THOUGHTFUL, text="TOOL: note\n")) as server:
        reply = ask(server.settings(kind), turns=(Turn("Earlier.", (call(),), ("A result.",)),))
    assert (reply.failure, reply.calls, reply.thinking) == (None, (), None)
    assert "A result." in server.requests[0].raw
    assert "call_1" not in server.requests[0].raw


@every_kind
def test_tool_lines_count_and_invalid_arguments_are_passed_on(kind, talk):
    script = Scripted('TOOL: sweep {"constants": {}}', thinking="Hmm.", calls=(("try", '{"pairs": '),))
    with Loopback(script) as server:
        reply = talk(server.settings(kind))
        talk(server.settings(kind), turn_after(reply))
    read = {each.name: each.arguments.strip() for each in reply.calls}
    assert read == {"try": '{"pairs":', "sweep": '{"constants": {}}'}
    if kind != "command":
        assert len(check_conversation(server.requests[1])) == 2
        assert "Hmm." in server.requests[1].raw


@every_kind
def test_a_key_is_redacted_from_calls_and_thinking_that_holds_one_is_dropped(kind, talk):
    hidden = {"command": f"{KEY}\nsk-ant-{'a' * 30}"}
    with Loopback(Scripted("Hm.", thinking=f"The key is {KEY}.", calls=(("shell", hidden),))) as server:
        reply = talk(server.settings(kind))
    assert json.loads(reply.calls[0].arguments) == {"command": "[redacted]\n[redacted]"}
    assert reply.thinking is None


@every_api
def test_any_history_makes_a_valid_request(kind, talk):
    odd = (call(arguments='{"pairs": NaN}'), call(arguments="[1]"), call("a.b c", "", "functions.try:0"))
    turns = (
        Turn("", odd, ("", "half \ud800 a pair", " ")),
        Turn(" \n", remark="That was empty."),
        Turn("No calls, and no remark.", thinking={"another": "maker's"}),
        Turn("\n", (call(), call("", "{", ""), call(call_id="x" * 99)), ("a", "b", "c"), thinking=[1]),
    )
    with Loopback() as server:
        assert talk(server.settings(kind), *turns).failure is None
    sent = check_conversation(server.requests[0])
    assert [result for _, _, result in sent] == ["(no output)", "half ? a pair", "(no output)", "a", "b", "c"]
    assert sent[0][1] == {"invalid": '{"pairs": NaN}'}


@every_api
def test_each_request_starts_with_the_last_and_is_covered_by_its_reservation(kind, talk):
    turns = []
    with Loopback(THOUGHTFUL) as server:
        settings = server.settings(kind, price={"input": 10, "output": 50, "cache_write": 12.5})
        for _ in range(4):
            size = Request(
                "generation", "You write solvers.", "Improve this solver.", 1, "", TOOLS, (*turns,)
            ).size
            turns.append(turn_after(talk(settings, *turns)))
            at_a_token_a_byte = len(server.requests[-1].raw) * 12.5 + settings.max_output_tokens * 50
            assert reservation(settings, size) >= at_a_token_a_byte / 1e6

    last = conversation(server.requests[-1])
    assert all(last[: len(earlier)] == earlier for earlier in map(conversation, server.requests))
    assert server.requests[-1].raw.count("A private thought.") == 3
    if kind == "anthropic":
        marked = ["cache_control" in each["content"][-1] for each in server.requests[-1].body["messages"]]
        assert marked == [True, False, False, False, True, False, True]
    elif kind == "openai":
        assert len({sent.body["prompt_cache_key"] for sent in server.requests}) == 1


@makers
def test_cached_tokens_are_charged_at_their_own_rates(kind, talk):
    with Loopback(THOUGHTFUL) as server:
        listed = talk(server.settings(kind))
        own = talk(
            server.settings(kind, price={"input": 5, "output": 25, "cache_read": 0.5, "cache_write": 6.25})
        )
    assert listed.cost_usd == pytest.approx({"anthropic": 0.0189, "openai": 0.0378}[kind])
    assert own.cost_usd == pytest.approx(0.0189)


def test_anthropics_blocks_go_back_in_their_order(talk, monkeypatch):
    blocks = list(wire._message_blocks(THOUGHTFUL))
    thinking, redacted, text, first, second = blocks
    monkeypatch.setattr(wire, "_message_blocks", lambda _: [thinking, text, first, redacted, text, second])
    with Loopback(THOUGHTFUL) as server:
        settings = server.settings("anthropic")
        talk(settings, turn_after(talk(settings)))

    words = {"type": "text", "text": "Let me measure."}
    assert conversation(server.requests[1])[1]["content"] == [
        {"type": "thinking", "thinking": "A private thought.", "signature": "scripted-signature"},
        words,
        first[0] | {"input": CALLS[0][1]},
        {"type": "redacted_thinking", "data": "scripted-cipher"},
        words,
        second[0] | {"input": CALLS[1][1]},
    ]


@pytest.mark.parametrize(
    ("change", "kept"),
    [({}, 3), ({"results": ("Shortened.", "")}, 2), ({"text": "Scrubbed."}, 1), ({"thinking": None}, 1)],
)
def test_anthropics_thinking_is_left_out_once_anything_before_it_has_changed(change, kept, talk):
    turns = []
    with Loopback(THOUGHTFUL) as server:
        settings = server.settings("anthropic")
        for _ in range(3):
            turns.append(turn_after(talk(settings, *turns)))
        turns[1] = replace(turns[1], **change)
        turns.append(turn_after(talk(settings, *turns)))
        talk(settings, *turns)
        talk(settings, *turns, system="Another system text.")
    assert [sent.raw.count("scripted-signature") for sent in server.requests[3:]] == [kept, kept + 1, 0]


def test_openais_items_keep_their_ids_only_with_their_reasoning(talk):
    with Loopback(THOUGHTFUL) as server:
        settings = server.settings("openai", effort="high")
        turn = turn_after(talk(settings))
        talk(settings, turn)
        talk(settings, replace(turn, thinking=None))

    first, whole, bare = (sent.body for sent in server.requests)
    assert first["include"] == ["reasoning.encrypted_content"]
    assert [tool["strict"] for tool in first["tools"]] == [False, False]
    said = whole["input"][1:5]
    assert [item["type"] for item in said] == ["reasoning", "message", "function_call", "function_call"]
    assert said[0]["encrypted_content"] == "scripted-cipher"
    assert all("id" in item for item in said)
    assert not any("id" in item for item in bare["input"])


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block."),
        ("openai", "The encrypted content for item rs_1 could not be verified."),
        ("openai-compatible", "Function call is missing a thought_signature in functionCall parts."),
    ],
)
def test_thinking_that_a_service_turns_away_is_left_out(kind, message, talk):
    with Loopback(THOUGHTFUL, Scripted(message, 400), Scripted("Done.")) as server:
        settings = server.settings(kind, price={"input": 10, "output": 50})
        reply = talk(settings, turn_after(talk(settings)))
    assert (reply.text, reply.cost_usd) == ("Done.", pytest.approx(0.04))
    assert ["A private thought." in sent.raw for sent in server.requests] == [False, True, False]
    assert not WITHOUT_TOOL_CALLS


def test_whole_calls_without_an_index_are_kept_apart_with_their_signatures(talk, monkeypatch):
    signature = {"google": {"thought_signature": "signed"}}
    entries = [{"id": "", "function": {"name": "try", "arguments": f'{{"pairs": {n}}}'}} for n in (1, 2)]
    entries[0]["extra_content"] = signature
    choices = [{"index": 0, "delta": {"tool_calls": entries}, "finish_reason": "stop"}]
    monkeypatch.setattr(wire, "_chat", lambda *_: [{"choices": choices}])
    with Loopback() as server:
        settings = server.settings("openai-compatible")
        talk(settings, turn_after(talk(settings)))
    assert [arguments for _, arguments, _ in check_conversation(server.requests[1])] == [
        {"pairs": 1},
        {"pairs": 2},
    ]
    sent = server.requests[1].body["messages"][2]["tool_calls"]
    assert [each.get("extra_content") for each in sent] == [signature, None]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        (500, "tools param requires --jinja flag"),
        (500, "Unsupported param: tools"),
        (400, "library/gemma:latest does not support tools"),
    ],
)
def test_a_server_that_refuses_tools_gets_the_text_form_from_then_on(status, message, talk):
    with Loopback(Scripted(message, status), Scripted("TOOL: try")) as server:
        settings = server.settings("openai-compatible", price={"input": 10, "output": 50})
        reply = talk(settings)
        talk(settings, turn_after(reply))
    assert (reply.calls[0].name, reply.cost_usd) == ("try", pytest.approx(0.04))
    assert ["tools" in sent.body for sent in server.requests] == [True, False, False]


@pytest.mark.parametrize(("status", "message"), [(400, "The prompt is too long."), (500, "Bad tool call.")])
def test_another_error_is_not_taken_for_a_lack_of_tools(status, message, talk):
    with Loopback(Scripted(message, status)) as server:
        assert message in talk(server.settings("openai-compatible")).failure.detail
    assert len(server.requests) == 1


def test_a_break_after_the_fallback_is_not_free(talk):
    with Loopback(Scripted("does not support tools", 400), Scripted(ending="broken")) as server:
        reply = talk(server.settings("openai-compatible", price={"input": 10}))
    assert (reply.failure.kind, reply.cost_usd) == ("server", None)


def test_the_text_form_can_be_chosen(talk):
    with Loopback(Scripted("TOOL: try")) as server:
        settings = server.settings("openai-compatible", tool_calls=False)
        talk(settings, turn_after(talk(settings)))
    first, second = (sent.body for sent in server.requests)
    assert "tools" not in first | second
    assert "try: Compares the draft" in first["messages"][1]["content"]
    assert second["messages"][:3] == [*first["messages"], {"role": "assistant", "content": "TOOL: try"}]
    assert "What try found." in second["messages"][3]["content"]
    with pytest.raises(ValueError, match="'tool_calls' is for the kind 'openai-compatible'"):
        ProviderSettings(kind="anthropic", family="f", model="m", tool_calls=False)


@every_kind
def test_half_of_a_surrogate_pair_in_a_call_can_be_stored_and_sent_back(kind, talk):
    script = Scripted('TOOL: note {\n"text": "\\ud800"}\n', calls=(("try", {"targets": ["\ud800"]}),))
    with Loopback(script) as server:
        reply = talk(server.settings(kind))
        assert talk(server.settings(kind), turn_after(reply)).failure is None
    assert sorted(json.loads(each.model_dump_json())["name"] for each in reply.calls) == ["note", "try"]
