import json

import pytest

from nightloop.config.providers import Price, ProviderSettings
from nightloop.errors import UsageError
from nightloop.models.choice import ModelChoice, choose_models


def provider(family, model, **settings):
    return ProviderSettings(kind="openai", family=family, model=model, **settings)


ONE = {"z": provider("red", "z-1", price={"input": 1})}
TWO = ONE | {"y": provider("red", "y-1"), "b": provider("blue", "b-1")}


@pytest.mark.parametrize(
    ("configured", "flags", "authors", "chain", "policy"),
    [
        ({}, {}, "", "", "scheduled"),
        ({}, {"routing": "auto"}, "", "", "scheduled"),
        (TWO, {"provider": "tuner"}, "", "", "scheduled"),
        ({}, {"provider": "fable"}, "fable", "fable", "scheduled"),
        ({}, {"model": "gpt-5.6-sol"}, "sol", "sol", "scheduled"),
        ({}, {"provider": "fable", "model": "opus"}, "opus", "opus", "scheduled"),
        ({}, {"provider": "paired"}, "fable astra", "fable astra", "paired"),
        ({}, {"routing": "paired"}, "fable astra", "fable astra", "paired"),
        ({}, {"provider": "paired", "model": "opus"}, "opus astra", "opus astra", "paired"),
        ({}, {"provider": "paired", "disabled_families": ["anthropic"]}, "astra", "astra", "scheduled"),
        (
            {},
            {"provider": "paired", "model_chain": ["opus", "fable", "sol"]},
            "opus sol",
            "opus fable sol",
            "paired",
        ),
        ({}, {"routing": "openai-only"}, "astra", "astra sol", "openai-only"),
        ({}, {"routing": "opus-only"}, "opus", "opus", "opus-only"),
        ({}, {"provider": "paired-api"}, "opus-api sol-api", "opus-api sol-api", "paired"),
        ({}, {"provider": "sol-api"}, "sol-api", "sol-api", "scheduled"),
        (ONE, {}, "z", "z", "scheduled"),
        (TWO, {}, "z b", "z y b", "paired"),
        (TWO, {"routing": "scheduled"}, "z b", "z y b", "paired"),
        (TWO, {"routing": "auto"}, "z", "z y b", "auto"),
        (TWO, {"provider": "paired", "routing": "auto"}, "z b", "z y b", "auto"),
        (TWO, {"model": "b-1"}, "b", "b z y", "scheduled"),
        (TWO, {"model_chain": ["b", "y-1", "opus"]}, "b", "b y opus", "scheduled"),
        (TWO, {"routing": "red-only", "provider": "y"}, "y", "y z", "red-only"),
        (TWO, {"routing": "y-only"}, "y", "y", "y-only"),
        (TWO, {"disabled_families": ["red"]}, "b", "b", "scheduled"),
        ({"mine": provider("openai", "m")}, {"routing": "openai-only"}, "mine", "mine", "openai-only"),
    ],
)
def test_who_may_be_called(configured, flags, authors, chain, policy):
    choice = choose_models(configured, **flags)
    assert (choice.authors, choice.chain, choice.policy) == (
        tuple(authors.split()),
        tuple(chain.split()),
        policy,
    )
    assert set(choice.providers) == set(choice.chain)
    assert ModelChoice.model_validate_json(json.dumps(choice.model_dump(), sort_keys=True)) == choice


def test_keys_in_the_environment_choose_nothing(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-value")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-value")
    assert choose_models({}).providers == {}


def test_loop_toml_overrides_a_preset():
    mine = provider("anthropic", "mine")
    assert choose_models({"fable": mine}, provider="fable").providers == {"fable": mine}


def test_overriding_one_half_of_the_default_pair_keeps_the_other():
    choice = choose_models({"fable": provider("anthropic", "mine")}, provider="paired")
    assert [entry.model for entry in choice.providers.values()] == ["mine", "gpt-6-astra"]


def test_another_model_on_a_provider_keeps_its_price_only_if_free():
    paid = choose_models(ONE, provider="z", model="z-2").providers["z"]
    assert (paid.model, paid.price) == ("z-2", None)
    free = choose_models({"z": provider("red", "z-1", price={})}, provider="z", model="z-2").providers["z"]
    assert free.price == Price()


@pytest.mark.parametrize(
    ("configured", "flags", "message"),
    [
        ({}, {"provider": "fabel"}, "--provider does not know 'fabel'. Did you mean 'fable'"),
        ({}, {"model": "claude-opus-6"}, "Did you mean 'claude-opus-5'.*--provider NAME --model ID"),
        ({}, {"routing": "orderd"}, "Did you mean 'ordered'"),
        ({}, {"model_chain": ["astro"]}, "--model-chain .* Did you mean 'astra'"),
        ({}, {"disabled_families": ["opnai"]}, "Did you mean 'openai'"),
        ({}, {"provider": "tuner", "model": "opus"}, "calls no model"),
        ({}, {"provider": "fable", "model": "sol"}, "different families"),
        ({}, {"provider": "fable", "routing": "openai-only"}, "--routing openai-only rules it out"),
        ({}, {"provider": "fable", "disabled_families": ["anthropic"]}, "anthropic rules it out"),
        ({}, {"provider": "paired", "routing": "sol-only"}, "needs two families"),
        (ONE, {"provider": "paired"}, "only 'red'.*--model-chain z,fable"),
        (ONE, {"disabled_families": ["red"]}, "leaves no provider"),
        ({"tuner": ONE["z"]}, {}, "reserved"),
    ],
)
def test_mistakes_are_explained(configured, flags, message):
    with pytest.raises(UsageError, match=message):
        choose_models(configured, **flags)
