"""Each setting is declared once, and its sources overrule each other in the stated order."""

import pytest
import typer

from nightloop.cli.app import app
from nightloop.config.declaring import flag_name
from nightloop.config.run import RunSettings, StudyOptions
from nightloop.config.settings import RUN
from nightloop.store.events import Limits
from tests.toy import solver


@pytest.mark.parametrize(("command", "table"), [("run", RunSettings), ("study", StudyOptions)])
def test_each_setting_has_a_flag_and_help(command, table):
    options = {option.name: option for option in typer.main.get_command(app).commands[command].params}
    assert table.model_fields
    for name in table.model_fields:
        option = options[name]
        assert option.opts == [flag_name(name)]
        assert option.help.endswith(".") and option.rich_help_panel, name
        assert option.is_flag or option.metavar, name


def test_the_limits_that_a_resumed_run_may_raise_are_not_frozen():
    assert [name for name in Limits.model_fields if RUN[name].frozen] == []


def test_a_repeated_flag_may_also_hold_commas(inline_toy):
    toy = inline_toy(challenger=solver(5))
    for family in "wxyz":
        toy.add_provider(family)
    toy.run("--iters", 0, "--run-id", "r", "--disable-family", "x,y", "--disable-family", "z")
    assert toy.events("r")[0]["settings"]["disable_family"] == ["x", "y", "z"]


def test_flags_overrule_loop_toml_and_the_mission_fills_in_what_neither_sets(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.configure("alpha = 0.02\nplateau = 4")
    mission = toy.write("mission.toml", 'hypothesis = "Less is better."\nbudget = 2\nmin_effect = 0.01')
    toy.run("--run-id", "r", "--alpha", 0.03, "--mission", mission, "--min-effect", 0.02)
    frozen = toy.events("r")[0]
    expected = {"seed_count": 3, "plateau": 4, "alpha": 0.03, "min_effect": 0.02, "time": 5, "iters": 3}
    assert {key: frozen["settings"][key] for key in expected} == expected
    assert frozen["limits"]["budget"] == 2


def test_a_resumed_run_keeps_what_is_not_given_again_and_loop_toml_moves_no_limit(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.pool.faults.append(KeyboardInterrupt())
    assert toy.run("--run-id", "r", "--iters", 0, "--time", 2, "--budget", 7).json["resumable"]
    toy.configure("budget = 9")
    plan = toy.run("--run-id", "r", "--dry-run").json
    assert (plan["seconds"], plan["iterations"], plan["budget_usd"]) == (2, 0, 7)
    assert toy.run("--run-id", "r", "--dry-run", "--budget", 8).json["budget_usd"] == 8
    assert "--time is 3.0 but was 2.0" in toy.run("--run-id", "r", "--time", 3).stderr
