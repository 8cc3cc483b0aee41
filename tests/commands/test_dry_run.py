"""What would stop a run or a night is found beforehand. No model is called."""

import os

import pytest

from tests.night.nights import night, slot


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path), "HOME": str(tmp_path / "home")})


@pytest.mark.parametrize("path", ["notes.md", "notes/toy.md", "problems/toy/brief.md", "reviewer.md"])
def test_a_refused_prompt_is_traced_to_its_file_and_name(inline_toy, path):
    toy = inline_toy()
    toy.add_provider("one")
    toy.write("reviewer.md", "Be strict.")
    toy.write(path, "Look at hidden-one.")
    toy.configure('[roles.reviewer]\nprompt = "reviewer.md"\n' + slot())
    for done in (night(toy, "--dry-run"), toy.run("--dry-run"), toy.loop("doctor")):
        said = done.stdout + done.stderr
        assert done.code != 0 and path.rpartition("/")[2] in said and "hidden-one" in said


def test_a_missing_key_is_found_with_the_nights_own_environment(inline_toy):
    toy = inline_toy()
    toy.write("keys", "ANTHROPIC_API_KEY=dummy\n")
    toy.configure('[night]\nenv_file = "keys"\n' + slot(provider="paired-api"))
    done = night(toy, "--dry-run")
    assert done.code == 2 and "OPENAI_API_KEY" in done.stdout and "ANTHROPIC_API_KEY" not in done.stdout
    toy.write("keys", "ANTHROPIC_API_KEY=dummy\nOPENAI_API_KEY=dummy\n")
    assert night(toy, "--dry-run").code == 0


def test_fables_billing_and_a_missing_client_are_told(inline_toy):
    toy = inline_toy()
    toy.configure(slot(provider="fable"))
    for done in (toy.run("--dry-run", "--provider", "fable"), night(toy, "--dry-run")):
        assert "usage credits" in done.stdout and "'claude' was not found" in done.stdout
    assert "usage credits" in toy.run("--provider", "fable").stderr
    assert "usage credits" not in toy.run("--dry-run", "--provider", "opus").stdout


def test_the_worst_case_counts_every_call_and_no_more(inline_toy):
    toy = inline_toy()
    toy.add_provider("one")
    toy.configure(slot(iters=1, postmortem_limit=1))
    # A candidate, three repairs, a revision, two reviews, a post-mortem and the retrospective.
    assert toy.run("--dry-run", "--iters", 1, "--postmortem-limit", 1).json[
        "worst_case_usd"
    ] == pytest.approx(0.09)
    assert night(toy, "--dry-run").json["worst_case_usd"] == pytest.approx(0.09)
    assert toy.run("--dry-run", "--iters", 99, "--budget", 1).json["worst_case_usd"] == 1


@pytest.mark.parametrize("path", ["notes.md", "notes/toy.md"])
def test_notes_that_cannot_be_read_are_named(inline_toy, path):
    toy = inline_toy()
    toy.add_provider("one")
    toy.write(path, "").write_bytes("Try the café heuristic.".encode("cp1252"))
    for done in (toy.run("--dry-run"), toy.run("--iters", 1)):
        assert f"{path}, line 1: this is not UTF-8" in done.stdout + done.stderr


def test_a_context_that_cannot_hold_the_prompt_is_told(inline_toy):
    toy = inline_toy()
    toy.add_provider("one")
    toy.configure("context_tokens = 100")
    assert "one: the context holds 100 tokens" in toy.run("--dry-run").stdout
