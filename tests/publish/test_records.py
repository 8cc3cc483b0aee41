import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tests.toy import PROBLEM, solver

APPROVE, PUBLISH = ("approve", "--problem", "toy", "--yes"), ("publish", "--problem", "toy")
PARSER = "\ndef parse_records(text):\n    return {text.split()[0]: float(text.split()[1])}\n"


@pytest.fixture
def record_holder(inline_toy, tmp_path):
    """Makes a toy that reaches 112 on target a, whose record was 112.5. A loopback server serves `source`."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def make(challenger):
        url = f"http://127.0.0.1:{server.server_port}/records.txt"
        toy = inline_toy(challenger=challenger, manifest=f'records_url = "{url}"')
        toy.write("problems/toy/problem.py", PROBLEM + PARSER)
        toy.write("problems/toy/records.csv", "target,value\na,112.5\n")
        toy.source = tmp_path / "records.txt"
        toy.run("--iters", 0)
        assert "a: 112 beats the record 112.5" in toy.loop(*APPROVE).stderr
        return toy

    yield make
    server.shutdown()
    server.server_close()


def readme(published):
    return (Path(published.json["bundle"]) / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("latest", "stated"), [("112.25", "112.25"), ("113", "112.5")])
def test_a_record_is_claimed_against_the_harder_of_the_latest_and_the_shipped(record_holder, latest, stated):
    toy = record_holder(solver(5))
    toy.source.write_text(f"a {latest}", encoding="utf-8")
    assert f"a: 112 beats the record {stated} " in readme(toy.loop(*PUBLISH))


@pytest.mark.parametrize(("served", "cause"), [(None, "404"), ("b 100", "do not list a"), ("a x", "float")])
def test_without_the_latest_record_the_claim_is_refused(record_holder, served, cause):
    toy = record_holder(solver(5))
    if served:
        toy.source.write_text(served, encoding="utf-8")
    refused = toy.loop(*PUBLISH)
    assert refused.code == 1 and cause in refused.json["error"] and not (toy.root / "bundles").exists()
    rest = readme(toy.loop(*PUBLISH, "--without-records"))
    assert "No record is claimed" in rest and "beats the record" not in rest


def test_a_record_that_was_equalled_meanwhile_needs_a_new_approval_without_it(record_holder):
    toy = record_holder(solver(5))
    toy.source.write_text("a 112", encoding="utf-8")
    assert "is now 112, which 112 does not beat" in toy.loop(*PUBLISH).json["error"]
    assert "void" in toy.loop(*PUBLISH).json["error"]
    assert "No record is claimed" in toy.loop(*APPROVE).stderr
    assert toy.loop(*PUBLISH).json["records"] == []


def test_a_losers_record_is_published_without_any_claim_about_a_solver(record_holder):
    toy = record_holder(solver("5 if instance['base'] == 107 else 60"))
    toy.source.write_text("a 112.5", encoding="utf-8")
    assert toy.loop(*PUBLISH, "--without-records").code == 1
    published = toy.loop(*PUBLISH)
    assert published.json["records"] == ["a"] and "No solver is published" in readme(published)
    toy.root = Path(published.json["bundle"])
    assert toy.loop("verify").json["ok"] and not (toy.root / "best/toy/solver.py").exists()


def test_a_value_far_beyond_the_record_is_not_claimed(promoted):
    promoted.write("data/toy/records.csv", "target,value\na,200\n")
    assert "the verifier is suspect" in promoted.loop(*APPROVE).stderr
    assert promoted.loop(*PUBLISH).json["records"] == []
