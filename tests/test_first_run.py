"""What a new user does first, with nothing faked but the models' replies."""

import importlib.util
import json
import subprocess
import sys
import zipfile

import pytest

from nightloop.workers.sandboxes import diagnose
from tests.support import ROOT, unavailable
from tests.toy import Toy, finish, proposal, start_loop

SISR = (ROOT / "problems/cvrp/challengers/sisr.py").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_paired_cvrp_run_in_docker_repairs_reviews_confirms_and_promotes(tmp_path):
    """On a copy of the problem without its challenger, which a scripted reply then offers."""
    if obstacle := diagnose("docker"):
        unavailable(obstacle)
    toy = Toy(tmp_path)
    for path in (ROOT / "problems/cvrp").glob("*.*"):
        toy.write(f"problems/cvrp/{path.name}", path.read_text(encoding="utf-8"))
    toy.write("loop.toml", 'sandbox = "docker"\n')
    alone = (
        "def solve(instance, seconds, seed):\n    return [[c] for c in range(1, len(instance['demands']))]\n"
    )
    crashing = proposal("def solve(instance, seconds, seed):\n    return routes\n")
    toy.add_provider(
        "one",
        generation=[crashing],
        repair=[proposal(SISR, "Ruin and recreate.")],
        retrospective=["Keep ruining."],
    )
    toy.add_provider("two", generation=[proposal(alone, "One route each.")], retrospective=["Keep ruining."])
    night = ("run", "--problem", "cvrp", "--iters", 1, "--targets", "mixed-180,random-220", "--time", 1)
    result = toy.loop(*night)
    assert (result.code, sorted(result.statuses)) == (0, ["failed", "lost", "promoted"]), result.stderr
    assert (result.json["sandbox"], len(toy.prompts("two", "review"))) == ("docker", 1)
    assert (tmp_path / "best/cvrp/solver.py").read_text(encoding="utf-8") == SISR
    assert toy.loop("verify").json["problems"][0]["solutions"] >= 24
    prompt = toy.loop(*night, "--dry-run").json["prompt"]
    assert "One route each." in prompt and "Keep ruining." in prompt


@pytest.mark.slow
def test_the_wheel_holds_the_problems_and_works_in_an_empty_folder(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "__pycache__" in name]
        wheel.extractall(tmp_path / "site")
    (tmp_path / "empty").mkdir()
    arguments = (
        "--problem",
        "cvrp",
        "--eval-only",
        "--targets",
        "random-120",
        "--seed-count",
        1,
        "--time",
        5,
    )
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    result = finish(start_loop(tmp_path / "empty", *arguments, "--sandbox", "process", **installed))
    assert (result.code, result.json["cells"]) == (0, 1)
    found = [sys.executable, "-c", "from nightloop.problem.finding import BUILT_IN; print(BUILT_IN)"]
    assert str(tmp_path / "site") in subprocess.check_output(found, env=installed, cwd=tmp_path, text=True)


@pytest.mark.parametrize(("arguments", "for_typer"), [(["--help"], set()), (["run", "--help"], {"pydantic"})])
def test_help_imports_nothing_heavy(arguments, for_typer):
    code = (
        "import json, sys; from nightloop.cli import main; "
        f"main({arguments}); print(json.dumps([*sys.modules]))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1])
    heavy = {"numpy", "pydantic", "docker", "matplotlib", "jinja2", "rich.console", "nightloop.config.run"}
    assert all(map(importlib.util.find_spec, heavy))  # A module that was renamed could never be found here.
    assert heavy & set(modules) <= for_typer


def test_the_constraints_pin_every_package_and_hold_no_address():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert lines and all("==" in line and "/" not in line for line in lines)
