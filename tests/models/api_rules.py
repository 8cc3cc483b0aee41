"""The makers' documented rules for a conversation, which the loopback server does not enforce by itself."""

import json
import re

from anthropic.types.message_create_params import MessageCreateParamsStreaming


def check_conversation(received):
    """Asserts that the API would accept this request. Returns each call's name, arguments and result."""
    body = received.body
    if received.path.endswith("/messages"):
        return _messages(body)
    return _chat(body) if received.path.endswith("/chat/completions") else _responses(body)


def _paired(calls, results):
    ids = [call_id for call_id, _, _ in calls]
    assert len(set(ids)) == len(ids)
    assert ids == [call_id for call_id, _ in results]
    for call_id, name, arguments in calls:
        assert 0 < len(call_id) <= 40
        assert re.fullmatch(r"[\w-]{1,64}", name, re.ASCII)
        assert isinstance(arguments, dict)
    return [
        (name, arguments, result) for (_, name, arguments), (_, result) in zip(calls, results, strict=True)
    ]


def _messages(body):
    assert set(body) <= set(MessageCreateParamsStreaming.__annotations__)
    messages = body["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant"] * (len(messages) // 2) + [
        "user"
    ]
    assert all(message["content"] for message in messages)
    blocks = [block for message in messages for block in message["content"]]
    assert all(block["text"].strip() for block in blocks if block["type"] == "text")
    assert sum("cache_control" in block for block in blocks) <= 4
    calls, results = [], []
    for said, told in zip(messages[1::2], messages[2::2], strict=True):
        uses = [block for block in said["content"] if block["type"] == "tool_use"]
        assert all(re.fullmatch(r"[\w-]+", block["id"], re.ASCII) for block in uses)
        calls += [(block["id"], block["name"], block["input"]) for block in uses]
        results += [(block["tool_use_id"], block["content"]) for block in told["content"][: len(uses)]]
    return _paired(calls, results)


def _responses(body):
    assert body["store"] is False
    calls, results = [], []
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "reasoning":
            assert item["encrypted_content"]
        elif kind == "function_call":
            calls.append((item["call_id"], item["name"], json.loads(item["arguments"])))
        elif kind == "function_call_output":
            results.append((item["call_id"], item["output"]))
        else:
            assert item["content"]
    return _paired(calls, results)


def _chat(body):
    calls, results = [], []
    for message in body["messages"]:
        assert message["content"] or message["tool_calls"]
        assert message.get("tool_calls") != []
        if message["role"] == "tool":
            results.append((message["tool_call_id"], message["content"]))
        else:
            assert len(calls) == len(results)
        for call in message.get("tool_calls", []):
            calls.append((call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])))
    return _paired(calls, results)
