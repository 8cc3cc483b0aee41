"""Workspaces to report on, and a dashboard to look at."""

import http.client
import json
import re
import signal
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from tests.toy import PROBLEM, finish, proposal, solver

MARKUP = "<img src=x onerror=\"document.title='taken'\"></pre><script>document.title='taken'</script>"
DRAWING = PROBLEM + "\n\ndef draw(axes, instance, solution):\n    axes.plot([0, solution])\n"


def promoted(inline_toy):
    toy = inline_toy(challenger=solver(5))
    assert toy.run("--run-id", "first").json["promoted"]
    return toy


def written_by_a_model(inline_toy, words):
    """A promoted run in which a scripted model puts `words` in an idea, code, a crash and a review."""
    toy = inline_toy()
    crashing = f"def solve(instance, seconds, seed):\n    raise RuntimeError({words!r})\n"
    better = solver("5 + seed % 3 / 10", f"# {words}")
    toy.add_provider("writer", generation=[proposal(crashing)], repair=[proposal(better, f"Idea {words}")])
    toy.add_provider("reader", review=[f"Review {words}\nVERDICT: pass"])
    assert toy.run("--run-id", "first", "--provider", "writer", "--iters", 1).json["promoted"]
    return toy


def page_of(toy, run_id="first"):
    return (toy.root / "runs" / run_id / "toy" / "report.html").read_text(encoding="utf-8")


def words_of(html):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]+>", " ", html, flags=re.DOTALL).split())


def section(page, name):
    return words_of(re.search(rf'<section id="{name}".*?</section>', page, re.DOTALL)[0])


def ledger_of(toy, run_id="first"):
    return toy.root / "runs" / run_id / "toy" / "ledger.jsonl"


def damage(path):
    path.write_bytes(path.read_bytes().replace(b'"problem":"toy"', b'"problem":"yot"', 1))


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def field(self, name):
        return re.search(rf'name="{name}" value="([^"]*)"', self.text)[1]


@dataclass
class Dashboard:
    url: str

    def ask(self, path, form=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=120)) as connection:
            connection.request("GET" if form is None else "POST", path, form and urlencode(form), headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())


@contextmanager
def dashboard(toy):
    process = toy.start("dashboard", "--port", 0, "--json")
    try:
        yield Dashboard(json.loads(process.stdout.readline())["url"])
    finally:
        process.send_signal(signal.SIGINT)
        ended = finish(process)
    assert ended.code == 0
