"""Servers that answer a little differently, and errors that their status does not explain."""

import json

import pytest

from nightloop.models import routing
from tests.models.odd_server import ANSWER, STOP, as_json, counted, delta, events, refusal, serving

every_api = pytest.mark.parametrize("kind", ["anthropic", "openai", "openai-compatible"])
PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": "hmm"}]},
    {"type": "text", "text": "answer"},
]


def stop(reason):
    return {"choices": [{"delta": {}, "finish_reason": reason}]}


def ending_in(*lines, done=True):
    status, content_type, (first, *last) = events(delta(content="answer"), done=done)
    return status, content_type, [first, *lines, *last]


def whole(content, reason="stop"):
    return as_json({"choices": [{"message": {"content": content}, "finish_reason": reason}]})


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (events(delta(content=PARTS), STOP), None),
        (events(delta(content=PARTS[1]), STOP), None),
        (events(delta(content="answer"), counted(9)), None),
        (whole("answer"), None),
        (whole(PARTS), None),
        ((200, "application/json", ANSWER[2]), None),
        (whole("answer", "length"), "truncated"),
        (events(delta(content="answer"), counted(9, 32_000)), "truncated"),
        (events(delta(content="answer"), done=False), "server"),
        (
            ending_in('error: {"message": "the request exceeds the available context size"}\n\n'),
            "bad_request",
        ),
        (events(delta(content="answer"), {"object": "error", "message": "engine dead"}), "server"),
        (events(delta(content="answer"), {"choices": [{"delta": {}, "error": {"message": "x"}}]}), "server"),
        (events(delta(content="answer"), {"error": {"code": 401, "message": "User not found."}}), "login"),
        (events(delta(content="answer"), {"error": {"code": 402, "message": "Pay up."}}), "quota"),
        (events(delta(content="answer"), stop("model_length")), "truncated"),
        (events(delta(content="answer"), stop("MAX_TOKENS")), "truncated"),
        (events(delta(content="answer"), stop("length"), STOP), "truncated"),
        (events(delta(content="answer"), stop("insufficient_system_resource")), "server"),
        (events(delta(content="answer"), stop("sensitive")), "refusal"),
        (ending_in("data: [DONE]\n\n", 'data: {"choices": []}\n\n', done=False), None),
        (ending_in(f"data: {json.dumps(STOP)}\n", done=False), None),
        (as_json({"choices": [{"message": {"content": "answer"}, "delta": {"content": ""}}]}), None),
        (events(delta(content="answer"), {"choices": [{"message": {"content": "answer"}}]}, STOP), None),
        (events(delta(content="answer"), {"choices": [{"message": "Done.", "finish_reason": "stop"}]}), None),
        ((200, "text/plain", whole("answer")[2]), None),
        (events({"choices": [{"message": {"content": "answer"}, "finish_reason": "stop"}]}), None),
    ],
)
def test_a_reply_is_used_if_it_is_plainly_whole(ask, answer, failure):
    with serving(answer) as (settings, _):
        reply = ask(settings)
    assert (reply.text, reply.failure and reply.failure.kind) == ("answer", failure)


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("stream_options", "stream_options: extra fields are not permitted"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    ],
)
def test_a_field_that_is_refused_is_not_sent_again(ask, field, message):
    with serving(lambda body: refusal(422, message) if field in body else ANSWER) as (settings, bodies):
        replies = [ask(settings), ask(settings)]
    assert [reply.text for reply in replies] == ["answer", "answer"]
    assert len(bodies) == 3 and field not in replies[0].parameters
    assert 32_000 in bodies[-1].values()


@every_api
@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (refusal(400, "You have reached your specified workspace API usage limits."), "quota"),
        (refusal(429, "Paused.", details={"error_code": "enforced_spend_limit_reached"}), "quota"),
        (refusal(429, "Stop.", code="project_spend_limit_exceeded"), "quota"),
        (refusal(403, "Key limit exceeded (total limit)"), "quota"),
        (refusal(403, "m requires moderation", metadata={"flagged_input": "credit balance"}), "refusal"),
        (refusal(403, "Project p does not have access to model m"), "unknown_model"),
        (refusal(403, "Forbidden"), "login"),
        (refusal(400, "API key not valid. Please pass a valid API key."), "login"),
        (refusal(500, "the request exceeds the available context size"), "bad_request"),
        (
            refusal(429, "Request too large for m on tokens per min: Limit 3000, Requested 4500."),
            "bad_request",
        ),
        (refusal(429, "Rate limit reached. Add a payment method at /billing."), "rate_limit"),
    ],
)
def test_an_error_is_named_by_what_it_says(ask, kind, answer, failure):
    with serving(answer, kind=kind) as (settings, _):
        reply = ask(settings)
    assert (reply.failure.kind, reply.cost_usd) == (failure, 0)


@every_api
@pytest.mark.parametrize("status", [200, 403, 404, 405])
def test_a_wrong_address_is_not_blamed_on_the_model(ask, kind, status):
    with serving((status, "text/html", ["<html>Our models: no such page</html>"]), kind=kind) as (
        settings,
        _,
    ):
        failure = ask(settings).failure
    assert failure.kind == "bad_request"
    assert all(words in failure.detail for words in ("base_url", settings.base_url, "no such page"))


@every_api
@pytest.mark.parametrize(
    ("status", "piece", "failure"),
    [
        (200, "x" * 1000, "truncated"),
        (200, "data: " + "x" * 993 + "\n", "truncated"),
        (401, "x" * 1000, "login"),
    ],
    ids=["one line", "one event", "an error"],
)
def test_endless_bytes_are_not_read_to_the_end(ask, kind, status, piece, failure):
    megabytes = iter([piece * 1000] * 100)
    with serving((status, "text/event-stream", megabytes), kind=kind) as (settings, _):
        assert ask(settings).failure.kind == failure
    assert len(list(megabytes)) > 60


@pytest.mark.parametrize(("tier", "cost"), [("default", 0.0378), ("flex", 0.0189), ("unheard-of", None)])
def test_openai_is_charged_at_the_tier_that_it_reports(ask, tier, cost):
    cached = {"cached_tokens": 300, "cache_write_tokens": 200}
    usage = {"input_tokens": 1500, "output_tokens": 500, "input_tokens_details": cached}
    response = {"status": "completed", "model": "gpt-6-astra", "service_tier": tier, "usage": usage}
    answer = events({"type": "response.completed", "response": response})
    with serving(answer, kind="openai", model="gpt-6-astra") as (settings, _):
        assert ask(settings).cost_usd == pytest.approx(cost)


def test_a_wrong_path_that_is_answered_with_200_names_the_address(ask):
    with serving(as_json({"error": "Unexpected endpoint or method. Returning 200 anyway"})) as (settings, _):
        failure = ask(settings).failure
    assert failure.kind == "bad_request" and "base_url" in failure.detail


def test_https_to_a_plain_server_is_not_waited_out(ask):
    with serving(ANSWER) as (settings, _):
        secure = settings.model_copy(update={"base_url": settings.base_url.replace("http:", "https:")})
        assert routing._BROKEN_SETUP.search(ask(secure).failure.detail)
