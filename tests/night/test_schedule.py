"""crontab and systemctl are scripts here. scripts/trials/cron.py uses the real cron."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.night.nights import EVAL_ONLY

CRONTAB = """#!/bin/sh
table="$(dirname "$0")/table"
if [ -e "$table.locked" ]; then echo "crontab: permission denied" >&2; exit 1; fi
if [ "$1" = - ]; then cat > "$table"; elif [ -e "$table" ]; then cat "$table"
else echo "no crontab for you" >&2; exit 1; fi
"""
SYSTEMCTL = '#!/bin/sh\necho "$@" >> "$(dirname "$0")/calls"\n'
AWKWARD = """it's 100% "$HOME" é"""


@pytest.fixture
def tools(tmp_path, monkeypatch):
    folder = tmp_path / "my tools"
    folder.mkdir()
    for name, script in {"crontab": CRONTAB, "systemctl": SYSTEMCTL, "tell": SYSTEMCTL}.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:/usr/bin:/bin")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return folder


@pytest.fixture
def toy(inline_toy, tools):
    toy = inline_toy(AWKWARD)
    toy.configure('[night]\nstart = "21:05"\nnotify = "tell me"' + EVAL_ONLY)
    return toy


@pytest.mark.slow
def test_the_cron_line_runs_a_night_in_a_bare_environment(toy, tools, tmp_path):
    line = toy.loop("schedule").json["entry"]
    assert line.startswith("5 21 * * * ") and not re.search(r"(?<!\\)%", line)
    command = line.split(" ", 5)[5].replace(r"\%", "%")
    subprocess.run(["/bin/sh", "-c", command], env={"HOME": str(tmp_path)}, cwd="/", check=True)
    assert "1. toy (eval-only): completed" in (toy.root / "runs/night.log").read_text()
    assert (tools / "calls").read_text() == "me\n"


def test_install_and_remove_touch_only_this_workspace(toy, inline_toy, tools):
    other, table = inline_toy("other"), tools / "table"
    other.configure(EVAL_ONLY)
    assert not other.loop("schedule", "--remove").json["removed"] and not table.exists()
    other.loop("schedule", "--install")
    before = b"MAILTO=me\n\n# caf\xe9\r\n1 2 * * * backup\n" + table.read_bytes()
    table.write_bytes(before)
    toy.loop("schedule", "--install")
    line = toy.loop("schedule", "--install").json["entry"]
    assert table.read_bytes() == before + line.encode() + b"\n"
    shutil.rmtree(toy.root)
    assert toy.loop("schedule", "--remove").json["removed"]
    assert table.read_bytes() == before


def test_a_crontab_that_cannot_be_read_is_not_replaced(toy, tools):
    (tools / "table.locked").touch()
    done = toy.loop("schedule", "--install")
    assert done.code == 1 and "`crontab -l` failed: crontab: permission denied" in done.stderr


def test_no_key_is_written_and_one_that_the_night_would_lack_is_named(toy, monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy-secret")
    toy.configure('[providers.api]\nkind = "openai"\nfamily = "f"\nmodel = "m"\napi_key_env = "MY_KEY"')
    done = toy.loop("schedule")
    assert "api needs MY_KEY" in done.stderr and "dummy-secret" not in done.stdout + done.stderr


def test_a_path_that_no_line_can_hold_is_refused(inline_toy):
    toy = inline_toy("two\nlines")
    toy.configure(EVAL_ONLY)
    done = toy.loop("schedule")
    assert done.code == 2 and r"two\nlines" in done.stderr


def test_systemd_gets_the_same_command_and_only_its_own_units_are_removed(toy, tools, tmp_path):
    folder = tmp_path / "config/systemd/user"
    toy.loop("schedule", "--systemd", "--install")
    service, timer = sorted(folder.iterdir())
    assert "OnCalendar=*-*-* 21:05:00" in timer.read_text()
    assert f"--user enable {timer.name}" in (tools / "calls").read_text()
    start = re.search("ExecStart=(.*)", service.read_text())[1]
    assert "100%% " in start and "$$HOME" in start
    command = shlex.split(start)[2].replace("%%", "%").replace("$$", "$")
    assert command in toy.loop("schedule").json["entry"].replace(r"\%", "%")
    (folder / "backup.timer").touch()
    assert toy.loop("schedule", "--systemd", "--remove").json["removed"]
    assert [path.name for path in folder.iterdir()] == ["backup.timer"]
