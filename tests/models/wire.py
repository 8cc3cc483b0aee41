"""A scripted reply as server-sent events, in each API's format."""

import json
import uuid

_UNFINISHED = ("broken", "stall")


def stream(request, reply):
    model = reply.model or request.body["model"]
    if request.path.endswith("/chat/completions"):
        done = "" if reply.ending in _UNFINISHED else "data: [DONE]\n\n"
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in _chat(model, reply)) + done
    events = _messages if request.path.endswith("/messages") else _responses
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(model, reply))


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _calls(reply, prefix):
    """Yields the id, the name and the JSON text of each call."""
    for name, arguments in reply.calls:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield f"{prefix}_{uuid.uuid4().hex[:24]}", name, text


def _messages(model, reply):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 300, "cache_creation_input_tokens": 200}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    for index, (block, deltas) in enumerate(_message_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if reply.ending in _UNFINISHED:
            return
        yield {"type": "content_block_stop", "index": index}
    if reply.ending == "error":
        yield {"type": "error", "error": {"type": reply.error_type, "message": reply.text}}
        return
    reasons = {
        "complete": "tool_use" if reply.calls else "end_turn",
        "truncated": "max_tokens",
        "refusal": "refusal",
        "tool_call": "tool_use",
    }
    delta = {"stop_reason": reasons[reply.ending], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 500}}
    yield {"type": "message_stop"}


def _message_blocks(reply):
    if reply.thinking:
        block = {"type": "thinking", "thinking": "", "signature": ""}
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(reply.thinking)]
        yield block, [*deltas, {"type": "signature_delta", "signature": "scripted-signature"}]
        if reply.calls:
            yield {"type": "redacted_thinking", "data": "scripted-cipher"}, []
    if reply.ending == "tool_call":
        block = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
        yield block, [{"type": "input_json_delta", "partial_json": json.dumps({"command": reply.text})}]
    elif reply.text:
        yield (
            {"type": "text", "text": ""},
            [{"type": "text_delta", "text": half} for half in _halves(reply.text)],
        )
    for call_id, name, arguments in _calls(reply, "toolu"):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        yield block, [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]


def _responses(model, reply):
    response = {"id": "resp_1", "object": "response", "created_at": 0, "model": model, "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    items = list(_response_items(reply))
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        yield {"type": "response.output_item.added", "item": item | {"content": []}, **place}
        if item["type"] == "message":
            for half in _halves(reply.text):
                yield {"type": "response.output_text.delta", "delta": half, **place}
        if reply.ending in _UNFINISHED:
            return
        yield {"type": "response.output_item.done", "item": item, **place}
    usage = {
        "input_tokens": 1500,
        "input_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 200},
        "output_tokens": 500,
        "output_tokens_details": {"reasoning_tokens": 120 if reply.thinking else 0},
        "total_tokens": 2000,
    }
    response |= {"output": items, "usage": usage if reply.usage else None, "status": "completed"}
    if reply.ending == "error":
        response |= {
            "status": "failed",
            "usage": None,
            "error": {"code": reply.error_type, "message": reply.text},
        }
    elif reason := {"truncated": "max_output_tokens", "refusal": "content_filter"}.get(reply.ending):
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    yield {"type": f"response.{response['status']}", "response": response}


def _response_items(reply):
    if reply.thinking:
        yield {
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": reply.thinking}],
            "encrypted_content": "scripted-cipher",
        }
    if reply.ending == "tool_call":
        call = {"name": "exec_command", "call_id": "call_1", "arguments": json.dumps({"cmd": reply.text})}
        yield {"type": "function_call", "id": "fc_1", **call}
    elif reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        yield {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": content,
        }
    for call_id, name, arguments in _calls(reply, "call"):
        namespace, _, name = name.rpartition("/")
        call = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "status": "completed"}
        yield call | {"name": name, "arguments": arguments} | ({"namespace": namespace} if namespace else {})


def _chat(model, reply):
    chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 0, "model": model}
    deltas = [{"role": "assistant", "content": None, "reasoning_content": reply.thinking}]
    deltas += [{"content": half} for half in _halves(reply.text)]
    for index, (call_id, name, arguments) in enumerate(_calls(reply, "call")):
        pieces = [{"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}]
        pieces += [{"function": {"arguments": half}} for half in _halves(arguments)]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    for delta in deltas:
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    if reply.ending == "error":
        yield {"error": {"code": reply.error_type, "message": reply.text}}
    elif reply.ending not in _UNFINISHED:
        usual = "tool_calls" if reply.calls else "stop"
        reason = {"truncated": "length", "refusal": "content_filter"}.get(reply.ending, usual)
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        if reply.usage:
            yield chunk | {"choices": [], "usage": {"prompt_tokens": 1500, "completion_tokens": 500}}
