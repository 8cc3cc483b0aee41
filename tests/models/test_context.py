"""Learning how much a model can hold, and fitting requests to it."""

import json
from importlib.resources import files

import pytest

from nightloop.models.context import PAST_HEADINGS
from tests.models.odd_server import ANSWER, STOP, counted, delta, events, refusal, serving

CODE = "## The current solver\n\n````python\n'''\n## Dead ends\n```data\n```\n'''\n````\n\n"
NOTES = "## Dead ends\n\nThe user's own words.\n\n"
TASK = "## Your task\n\nImprove it.\n"
PAST = "## Recent attempts, newest first\n\n```data\n" + "It lost. " * 3000 + "\n```\n\n"
PROMPT = CODE + NOTES + PAST + TASK


def limited(size, message, bytes_per_token=4):
    def answer(body):
        fits = len(json.dumps(body["messages"])) / bytes_per_token + body["max_tokens"] <= size
        return ANSWER if fits else refusal(400, message)

    return answer


@pytest.mark.parametrize(
    "pages",
    [
        {"/v1/models": {"data": [{"id": "other", "max_model_len": 99}, {"id": "m", "max_model_len": 4096}]}},
        {"/v1/models": {"data": [{"id": "m", "context_length": 4096}]}},
        {"/props": {"default_generation_settings": {"n_ctx": 4096}}},
        {"/api/ps": {"models": [{"name": "m:latest", "context_length": 4096}]}},
        {"/api/ps": {"models": []}, "/api/show": {"parameters": "top_k 20\nnum_ctx    4096"}},
    ],
)
def test_the_server_is_asked_for_the_size_and_only_the_past_is_left_out(ask, pages):
    with serving(limited(4096, "no"), pages) as (settings, bodies):
        reply = ask(settings, PROMPT)
    (body,) = bodies
    assert reply.text == "answer" and body["messages"][-1]["content"] == CODE + NOTES + TASK
    assert reply.parameters["max_tokens"] == body["max_tokens"] > 3000
    assert reply.parameters["left_out"] == ["Recent attempts, newest first"]


@pytest.mark.slow
@pytest.mark.parametrize("bytes_per_token", [4, 2.2])
@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 32768 tokens. However, you requested 39000 tokens",
        "request (39000 tokens) exceeds the available context size (32768 tokens)",
        "input length and `max_tokens` exceed context limit: 7000 + 32000 > 32768",
        "`inputs` tokens + `max_new_tokens` must be <= 32768. Given: 7000 `inputs` tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "max_tokens is too large: 32000. This model supports at most 16384 completion tokens",
    ],
)
def test_a_limit_is_learned_from_a_refusal(ask, message, bytes_per_token):
    with serving(limited(32768, message, bytes_per_token)) as (settings, bodies):
        assert ask(settings, PROMPT).text == "answer"
        assert bodies[-1]["messages"][-1]["content"] == PROMPT
        bodies.clear()
        assert ask(settings).text == "answer" and len(bodies) == 1


@pytest.mark.parametrize("more", [{}, {"kind": "command", "command": ["never-started"]}])
def test_a_prompt_that_cannot_fit_is_explained_and_not_sent(ask, more):
    with serving(ANSWER, context_tokens=2048, **more) as (settings, bodies):
        reply = ask(settings, "word " * 4000)
    assert (bodies, reply.cost_usd, reply.failure.kind) == ([], 0, "bad_request")
    assert "2,048" in reply.failure.detail and "context_tokens" in reply.failure.detail


def test_the_price_table_knows_the_size_of_a_makers_model(ask):
    with serving(ANSWER, kind="openai", model="gpt-4o") as (settings, bodies):
        assert "128,000" in ask(settings, "word " * 120_000).failure.detail
    assert not bodies


@pytest.mark.parametrize("size", [2048, 3000, 4096])
def test_a_prompt_that_was_cut_silently_is_noticed_and_the_next_one_fits(ask, size):
    def answer(body):
        return events(delta(content="answer"), STOP, counted(min(size, len(str(body["messages"])) // 4)))

    with serving(answer) as (settings, _):
        first, second = ask(settings, PROMPT), ask(settings, PROMPT)
    assert f"{size:,}" in first.failure.detail and "OLLAMA_CONTEXT_LENGTH" in first.failure.detail
    assert second.failure is None


def test_the_sections_that_may_be_left_out_are_in_the_templates():
    parts = files("nightloop.search.prompts") / "templates" / "parts"
    text = (parts / "memory.md").read_text() + (parts / "behaviour.md").read_text()
    assert {line[3:] for line in text.splitlines() if line.startswith("## ")} == set(PAST_HEADINGS)
