"""Users' scripts and crontabs hold the first release's commands and flags, so each must still be accepted."""

import tomllib

import pytest

from tests.support import ROOT

RELEASED = tomllib.loads((ROOT / "tests/fixtures/released_flags.toml").read_text(encoding="utf-8"))


def is_accepted(toy, command, flag):
    """With --help, the line is parsed but nothing runs. The flag comes last, so it cannot take a value."""
    return toy.main(*command.split(), "--help", flag).code == 0


@pytest.mark.parametrize("command", RELEASED)
def test_a_released_command_takes_all_of_its_flags(inline_toy, command):
    toy, released = inline_toy(), RELEASED[command]
    flags = ["-h", *released["switches"], *(f"{flag}=1" for flag in released["with_a_value"])]
    assert [flag for flag in flags if not is_accepted(toy, command, flag)] == []


@pytest.mark.parametrize(
    ("command", "flag"), [("walk", "--json"), ("run", "--jason"), ("run", "--json=1"), ("run", "--problem")]
)
def test_a_lost_command_or_a_changed_flag_would_be_noticed(inline_toy, command, flag):
    assert not is_accepted(inline_toy(), command, flag)


def test_the_version_is_printed(inline_toy):
    finished = inline_toy().main("--version")
    assert finished.code == 0 and finished.stdout.startswith("nightloop ")
