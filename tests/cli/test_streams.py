"""Closed and broken streams end no command, and no name can steer a terminal."""

import io
import os
import subprocess
import sys

import pytest
from rich.table import Table
from rich.text import Text

from nightloop.cli.output import Output


def init(folder, redirection="", **streams):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, "-m", "nightloop", "init"]
    return subprocess.run([*command, "--workspace", folder], stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.parametrize("redirection", [">&-", "<&- >&- 2>&-", "1</dev/null", "--json 2>/dev/full"])
def test_a_closed_stream_ends_no_command(tmp_path, redirection):
    done = init(tmp_path, redirection)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "loop.toml").exists()


def test_a_reader_that_has_left_is_no_error(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = init(tmp_path, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_result_lost_to_a_full_disk_is_an_error(tmp_path):
    done = init(tmp_path, ">/dev/full")
    assert done.returncode == 1
    assert done.stderr == "loop: The output could not be written: No space left on device.\n"


def test_names_in_tables_and_progress_stay_text(monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := io.StringIO())
    monkeypatch.setattr(sys, "stderr", screen)
    name = "a\x1b]0;b\x9b\u202ec"
    table = Table(name, title=name)
    table.add_row(Text(name))
    output = Output()
    output.finish(table, {"name": name})
    output.stderr.print(Text(name))
    assert screen.getvalue().count("a?]0;b??c") == 4
    assert not set(screen.getvalue()) & set("\x1b\x9b\u202e")


@pytest.mark.parametrize("own_rules", [None, b"*.png binary"])
def test_a_clone_that_converts_line_ends_keeps_hashed_files(tmp_path, own_rules):
    home, clone = tmp_path / "home", tmp_path / "clone"
    files = {
        "problems/a/problem.py": b"x = 1\n",
        "problems/a/case.txt": b"1\r\n",
        "memory/a/journal": b"{}\n",
    }
    for name, data in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(data)
    if own_rules:
        (home / ".gitattributes").write_bytes(own_rules)
        del files["memory/a/journal"]
    init(home)
    git = [
        "git",
        "-C",
        home,
        "-c",
        "core.autocrlf=true",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.org",
    ]
    for words in (
        ["init"],
        ["add", "."],
        ["commit", "-mx"],
        ["clone", "-c", "core.autocrlf=true", ".", clone],
    ):
        subprocess.run([*git, *words], check=True, capture_output=True)
    assert {name: (clone / name).read_bytes() for name in files} == files
    assert not own_rules or (home / ".gitattributes").read_bytes() == own_rules
