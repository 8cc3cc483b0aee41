import json
import os
import pty
import re
import subprocess
import sys

import pytest

from nightloop.report.text import plain
from tests.support import benchmark_data
from tests.toy import Toy, finish, proposal, solver, start_loop

SQUARE = """NAME: square\nTYPE: CVRP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nCAPACITY: 2
NODE_COORD_SECTION\n1 0 0\n2 0 30\n3 40 30\n4 40 0
DEMAND_SECTION\n1 0\n2 1\n3 1\n4 1\nDEPOT_SECTION\n1\n-1\n"""


def test_solve_uses_the_first_challenger_and_then_the_champion(inline_toy):
    toy = inline_toy(challenger=solver(5))
    assert toy.loop("solve", "--problem", "toy", "a").json["value"] == 112
    toy.run("--iters", 0, "--candidate", toy.write("mine.py", solver(2)))
    out = toy.root / "answer.json"
    assert toy.loop("solve", "--problem", "toy", "a", "--out", out).json["value"] == 109
    assert toy.loop("score", "--problem", "toy", "a", out).json["value"] == 109


@pytest.mark.parametrize(
    ("routes", "code", "said"),
    [
        ("Route #1: 2 3\nRoute #2: 1\nCost 180\n", 0, "Feasible, with value 180."),
        ("Route #1: 2 3\nRoute #2: 1\nCost 175\n", 0, "The file states 175"),
        ("Route #1: 1 2 3\n", 1, "Infeasible"),
    ],
)
def test_score_reads_the_fields_own_files(inline_toy, routes, code, said):
    toy = inline_toy()
    result = toy.loop("score", "--problem", "cvrp", toy.write("a.vrp", SQUARE), toy.write("a.sol", routes))
    assert (result.code, result.json["feasible"]) == (code, not code)
    assert said in result.stdout
    assert bool(result.json["reason"]) == bool(code)


@pytest.mark.slow
def test_every_published_cvrp_solution_scores_at_its_stated_cost(inline_toy):
    toy, instances = inline_toy(), sorted(benchmark_data("cvrp").glob("*/*.vrp"))
    assert len(instances) == 110
    for instance in instances:
        result = toy.loop("score", "--problem", "cvrp", instance, instance.with_suffix(".sol")).json
        assert result["value"] == pytest.approx(result["stated"], abs=0.005), instance.name
        assert not result["stated_differs"]


def test_fetched_instances_become_the_targets(inline_toy):
    toy = inline_toy()
    assert toy.loop("--problem", "cvrp", "--dry-run").json["target_set"] == "generated instances"
    assert toy.loop("data", "fetch", "cvrp", "--from", benchmark_data("cvrp/X")).json["installed"] == 100
    plan = toy.loop("--problem", "cvrp", "--dry-run").json
    assert (plan["target_set"], len(plan["targets"])) == ("CVRPLIB X", 10)
    assert "39 concealed" in plan["population"]


def test_a_folder_of_the_users_own_instances_replaces_the_problems(inline_toy):
    toy = inline_toy()
    for number in range(6):
        toy.write(f"depots/day-{number}.VRP", SQUARE.replace("40 30", f"4{number} 30"))
    toy.configure('[problems.cvrp]\ninstances = "depots"')
    plan = toy.loop("--problem", "cvrp", "--dry-run").json
    assert plan["population"].endswith("alone") and "concealed" in plan["population"]
    assert set(plan["targets"]) < {f"day-{number}" for number in range(6)}


@pytest.mark.slow
def test_init_overwrites_nothing_and_doctor_accepts_what_it_writes(tmp_path):
    assert "loop.toml" in finish(start_loop(tmp_path, "init")).json["created"]
    checks = finish(start_loop(tmp_path, "doctor")).json["checks"]
    assert {check["name"]: check["state"] for check in checks}["loop.toml"] == "ok"
    (tmp_path / "loop.toml").write_text("budget = 1")
    assert finish(start_loop(tmp_path, "init")).json["created"] == []
    assert (tmp_path / "loop.toml").read_text() == "budget = 1"


@pytest.mark.slow
def test_doctor_gives_a_remedy_for_each_failed_check(tmp_path):
    toy = Toy(tmp_path)
    toy.configure('[providers.api]\nkind = "openai"\nfamily = "f"\nmodel = "m"\napi_key_env = "UNSET_KEY"')
    result = toy.loop("doctor")
    failed = [check for check in result.json["checks"] if check["state"] == "failed"]
    assert (result.code, [check["name"] for check in failed]) == (1, ["api"])
    assert "UNSET_KEY" in failed[0]["detail"]


def test_problems_lists_the_built_in_ones_and_the_workspaces_own(inline_toy):
    names = {problem["name"] for problem in inline_toy().loop("problems").json["problems"]}
    hunts = {"autocorrelation", "erdos_overlap", "heilbronn"}
    others = {"circle_packing", "cvrp", "matrix_multiplication", "miplib_heur", "pglib_opf"}
    assert names == {*hunts, *others, "toy"}


def test_quiet_prints_nothing_unless_a_person_is_needed_and_json_prints_only_json(inline_toy):
    toy = inline_toy(challenger=solver(20))
    calm = toy.run(
        "--iters", 0, "--quiet", "--no-publish", "--routing-journal", "unused", "--routing-override"
    )
    assert (calm.code, calm.stdout, calm.stderr) == (0, "", "")
    assert "No work" in toy.run("--iters", 0, "--quiet").stdout
    assert json.loads(toy.run("--iters", 0, "--json").stdout)["status"] == "no_work"


@pytest.mark.slow
def test_the_workspace_can_come_from_the_environment_and_flags_from_loop_toml(tmp_path):
    toy = Toy(tmp_path / "there")
    toy.configure('problem = "toy"\ntime = 7\ndry_run = true')
    assert finish(start_loop(tmp_path, "run", LOOP_WORKSPACE=str(toy.root))).json["seconds"] == 7
    assert toy.loop("run", "--time", 8).json["seconds"] == 8


@pytest.mark.slow
def test_a_terminal_gets_a_live_table_and_a_models_text_cannot_steer_it(tmp_path):
    toy = Toy(tmp_path)
    toy.add_provider("one", generation=[proposal(solver(20), "Be [bold]loud[/bold] \x1b]0;owned\x07 now.")])
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "nightloop", "run", "--problem", "toy", "--iters", "1"]
    environment = {"TERM": "xterm", "HOME": str(tmp_path / "home"), "COLUMNS": "120", "PATH": os.defpath}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        with pytest.raises(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:  # it ends with EIO
            while chunk := terminal.read(4096):
                screen += chunk
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", screen.decode())
    assert process.returncode == 0
    assert "Racing" in text and "race gain" in text and "[bold]loud[/bold]" in text
    assert "\x1b" not in text and '"run_id"' not in text


def test_plain_text_keeps_letters_and_drops_controls():
    assert plain("é\t−\n\x1b[2J\u202e\r") == "é\t−\n?[2J??"  # noqa: RUF001
