"""Notices go through the real apprise, to a server on the loopback address."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nightloop.files import read_tree
from tests.night.nights import EVAL_ONLY, RESEARCH, night
from tests.toy import solver

SECRET = "hush-hush-1234"


class Inbox(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.notices.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Inbox) as server:
        server.notices, server.status = [], 200
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.slow
def test_a_readable_notice_is_sent_once_and_its_url_is_kept_nowhere(inline_toy, server, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    monkeypatch.setenv("NOTICES", server.url)
    toy.configure('[night]\nnotify_urls_env = "NOTICES"' + RESEARCH)
    preview = night(toy, "--dry-run")
    assert preview.code == 0 and "Notice     to JSON" in preview.stdout and not server.notices
    done, _ = night(toy), night(toy)
    (notice,) = server.notices
    assert notice["title"] == "nightloop: toy has a new champion" and notice["type"] == "success"
    assert "Last night (n): completed" in notice["message"] and "loop approve" in notice["message"]
    assert SECRET not in preview.stdout + done.stdout + done.stderr
    assert not any(SECRET.encode() in data for data in read_tree(toy.root).values())


def test_a_refused_notice_is_reported_and_the_others_still_go(inline_toy, server):
    toy, server.status = inline_toy(), 403
    toy.configure(f'[night]\nnotify_urls = ["nonsense://{SECRET}", "{server.url}"]' + EVAL_ONLY)
    done = night(toy, "--quiet")
    assert done.code == 0 and len(server.notices) == 1 and SECRET not in done.stdout + done.stderr
    assert "Entry 1 of notify_urls" in done.stderr and "by JSON was not delivered" in done.stderr


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (f'notify_urls = "nonsense://{SECRET}"', "apprise does not accept"),
        (f'notify_urls = [["nonsense://{SECRET}"]]', "a list of"),
        (f'notify_urls_env = "nonsense://{SECRET}"', "name of an environment variable"),
        (f'notify = "nonsense://{SECRET}"', "notify_urls"),
        ('notify_urls_env = "NOT_SET_ANYWHERE"', "NOT_SET_ANYWHERE"),
    ],
)
def test_the_dry_run_names_a_mistake_without_quoting_it(inline_toy, setting, cause):
    toy = inline_toy()
    toy.configure(f"[night]\n{setting}" + EVAL_ONLY)
    done = night(toy, "--dry-run")
    assert done.code == 2 and cause in done.stdout + done.stderr and SECRET not in done.stdout + done.stderr


def test_the_missing_extra_is_named(inline_toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    toy = inline_toy()
    toy.configure('[night]\nnotify_urls = "nonsense://x"' + EVAL_ONLY)
    assert "nightloop[notify]" in night(toy, "--dry-run").stdout
