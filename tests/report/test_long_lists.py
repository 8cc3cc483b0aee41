"""A log that is never silent for long, and a list of runs that comes in pages."""

import io
import re
import shutil
import threading

import pytest
from rich.console import Console

from nightloop.report.terminal import progress
from tests.report.mornings import dashboard, promoted


class Log(io.StringIO):
    def __init__(self):
        super().__init__()
        self.spoke_twice = threading.Event()

    def flush(self):
        if self.getvalue().count("still at work") >= 2:
            self.spoke_twice.set()


def test_a_log_gets_lines_while_one_long_step_is_under_way(monkeypatch):
    monkeypatch.setattr(progress, "MOST_SILENT_SECONDS", 0.01)
    log, threads = Log(), set(threading.enumerate())
    with progress.watch(Console(file=log), quiet=False) as watcher:
        watcher.note("Building the image.")
        assert log.spoke_twice.wait(60)
    assert log.getvalue().splitlines()[-1].endswith("Building the image.")
    assert set(threading.enumerate()) <= threads


@pytest.mark.slow
def test_the_list_of_runs_comes_in_pages(inline_toy):
    toy = promoted(inline_toy)
    for number in range(50):
        copy = toy.root / f"runs/copy-{number}/toy"
        copy.mkdir(parents=True)
        shutil.copyfile(toy.root / "runs/first/toy/ledger.jsonl", copy / "ledger.jsonl")
    with dashboard(toy) as served:
        newest, oldest = served.ask("/runs").text, served.ask("/runs/page-2").text
        assert served.ask("/runs/page-3").status == served.ask("/runs/page-0").status == 404
    listed = [re.findall(r'href="/runs/([^/"]+)/toy"', page) for page in (newest, oldest)]
    assert len(set(listed[0])) == 50 and listed[1] == ["first"]
    assert "51 runs" in newest and 'href="/runs/page-2"' in newest and "Older" not in oldest
