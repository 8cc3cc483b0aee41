"""The `literature` tool in a run, for a role, after a kill and through `loop mcp`."""

import json
import signal
import sys
from threading import Event

import pytest

from nightloop.commands.mcp.session import Session
from nightloop.store.workspace import Workspace
from tests.literature.loopback import DOI_KEY
from tests.toy import finish, proposal, solver, wait_until

LAB = ("--iters", 1, "--turns", 4, "--run-id", "night", "--postmortem-limit", 0)
SEARCH = 'TOOL: literature {"query": "descent on hidden-one"}'


def test_it_is_off_until_a_source_is_listed(inline_toy):
    toy = inline_toy()
    toy.write("references/notes.md", "Descent works well.")
    toy.add_provider("one", generation=[SEARCH, proposal(solver(5))])
    toy.run(*LAB)
    first, second = toy.prompts("one", "generation")
    assert "literature" not in first and "There is no tool 'literature'" in second
    assert "literature" not in Session(Workspace(toy.root), "toy", {}, print).tools


def test_an_author_searches_and_an_outage_costs_only_its_answer(inline_toy, catalogue):
    toy = inline_toy()
    toy.write("references/notes.md", "Descent works well, even on hidden-two.")
    toy.add_provider("one", generation=[SEARCH, proposal(solver(5))])
    toy.configure(catalogue.table("references", "openalex", "arxiv"))
    catalogue.next["/api/query"] = [(503, {}, b"")] * 3
    finished = toy.run(*LAB)
    assert finished.json["promoted"] and "arXiv: no answer (HTTP 503)" in finished.stderr
    told = toy.prompts("one", "generation")[1]
    assert "Descent works well, even on [name]" in told and f"[@{DOI_KEY}] Test Authör" in told
    [started], [used] = toy.events("night", "tool_started"), toy.events("night", "tool_used")
    assert started["query"] == used["search"]["query"] == catalogue.asked("/works")[0]["search"] == "descent"
    assert [paper["key"] for paper in used["search"]["papers"]] == ["notes.md", DOI_KEY]
    assert 'Searched for "descent"' in toy.loop("show", "c1").stdout


def test_another_role_may_search(inline_toy, catalogue):
    toy = inline_toy()
    ask = 'TOOL: ask {"role": "theorist", "question": "What is known?"}'
    toy.add_provider("one", generation=[ask, proposal(solver(5))], ask=[SEARCH, "Descend."])
    toy.configure(
        '[roles.author]\nmay_ask = ["theorist"]\n[roles.theorist]\ntools = ["literature"]\nturns = 3'
    )
    toy.configure(catalogue.table("arxiv"))
    toy.run(*LAB)
    assert "Annealing is slow." in toy.prompts("one", "ask")[1]


@pytest.mark.slow
def test_after_a_kill_only_the_unanswered_catalogue_is_asked_again(inline_toy, catalogue):
    toy = inline_toy()
    toy.add_provider("one", generation=[SEARCH, 'TOOL: give_up {"reason": "It is known."}'])
    toy.configure(catalogue.table("openalex", "arxiv"))
    catalogue.next["/api/query"] = ["hang"]
    process = toy.start("run", "--problem", "toy", *LAB)
    wait_until(lambda: catalogue.asked("/api/query"))
    process.send_signal(signal.SIGKILL)
    finish(process)
    assert toy.events("night", "tool_started")[0]["query"] == "descent"
    finish(toy.start("run", "--problem", "toy", *LAB))
    assert (len(catalogue.asked("/works")), len(catalogue.asked("/api/query"))) == (1, 2)
    assert "Annealing is slow." in toy.prompts("one", "generation")[1]


def test_a_coding_client_searches_and_its_queries_are_kept(inline_toy, catalogue):
    toy = inline_toy()
    toy.configure(catalogue.table("openalex"))
    session = Session(Workspace(toy.root), "toy", {}, print)
    result = session.call("literature", '{"query": "descent on hidden-one"}', Event())
    assert not result.failed and DOI_KEY in result.text
    assert "no word" in session.call("literature", '{"query": "hidden-one"}', Event()).text
    lines = (toy.root / "memory/toy/outside/searches.jsonl").read_bytes().splitlines()
    before, after = map(json.loads, lines)
    assert before["query"] == after["search"]["query"] == "descent"


def test_a_missing_client_is_named_before_any_model_is_asked(inline_toy, catalogue, monkeypatch):
    monkeypatch.setattr("nightloop.commands.doctor.diagnose", lambda name: None)
    monkeypatch.setitem(sys.modules, "pyalex", None)
    toy = inline_toy()
    toy.configure(catalogue.table("openalex", "arxiv"))
    toy.add_provider("author", gaps=["GAP: Which?"])
    toy.write("question/PROBLEM_STATEMENT.md", "Problem: toy\n")
    for done in (
        toy.loop("doctor"),
        toy.run("--iters", 0),
        toy.loop("study", toy.root / "question", "--budget", 0),
    ):
        printed = " ".join((done.stdout + done.stderr).split())
        assert "openalex cannot be searched" in printed and "arxiv cannot" not in printed
