import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightloop.config.providers import ProviderSettings
from nightloop.models.prices import Usage, cost, reservation
from nightloop.models.transports.registry import PRESETS

USAGE = Usage(1500, 500, cache_read=300, cache_write=200)


def api(**overrides):
    return ProviderSettings(**{"kind": "anthropic", "family": "f", "model": "claude-opus-5"} | overrides)


def test_the_table_prices_cached_tokens_and_a_price_overrides_it():
    assert cost(api(), USAGE) == pytest.approx(0.0189)
    assert cost(api(price={"input": 2, "output": 4, "call": 1}), USAGE) == pytest.approx(1.005)


@pytest.mark.parametrize(
    "provider",
    [
        api(model="not-in-the-table"),
        api(parameters={"speed": "fast"}),
        api(kind="openai-compatible", base_url="http://127.0.0.1:1/v1"),
        api(kind="command", command=["llm"]),
    ],
)
def test_an_unknown_price_is_not_zero(provider):
    assert reservation(provider, 1000) is None
    assert cost(provider, USAGE) is None


def test_stated_prices_give_the_reservation():
    assert reservation(api(price={}), 10_000) == 0
    assert reservation(api(kind="command", command=["llm"], price={"call": 0.01}), 10_000) == 0.01
    assert 0.012 < reservation(api(price={"input": 1, "output": 2}, max_output_tokens=1000), 10_000) < 0.013


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(PRESETS.values())), st.tuples(*[st.integers(0, 200_000)] * 3), st.integers(0, 32_000)
)
def test_no_usage_within_the_limits_costs_more_than_its_reservation(provider, prompt, output):
    _, read, written = prompt
    usage = Usage(1 + sum(prompt), output, read, written, written if provider.kind == "claude-cli" else 0)
    assert cost(provider, usage) <= reservation(provider, prompt_bytes=usage.input)
