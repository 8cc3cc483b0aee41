"""What `loop import` reads from a task, and how it refuses a bad one."""

import json
from pathlib import Path

import pytest
import yaml

from nightloop.commands.importing import import_task
from nightloop.commands.importing.folder import TaskFolder
from nightloop.config.tables import read_text
from nightloop.errors import UsageError
from nightloop.store.workspace import Workspace
from tests.problem.imported.tasks import FUNCTION, PROGRAM, SCRIPT, SHINKA, imported, write_task

SETTINGS = """
max_iterations: 5
llm:
  api_key: "not-a-real-key"
prompt:
  system_message: Guess well.
evaluator:
  timeout: 7
  cascade_thresholds: [0.1, 0.2]
"""
STAGED = FUNCTION + "evaluate_stage1 = evaluate\n"


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_settings_come_from_a_yaml_file_of_any_name(tmp_path, saved):
    files = {"initial_program.py": PROGRAM, "evaluator.py": STAGED, "phase one.yml": SETTINGS}
    files |= {"data.yaml": "points: [1]\n", "requirements.txt": "scipy>=1  # why\nopenevolve\n-e ../..\n"}
    report, problem = imported(tmp_path, {name: saved(text) for name, text in files.items()})
    assert (problem.brief, problem.manifest.seconds) == ("Guess well.\n", 7)
    assert (problem.task.stage_thresholds, problem.manifest.requirements) == ((0.1, 0.2), ("scipy>=1",))
    assert report.ignored == ["max_iterations", "llm.api_key", "requirements.txt, line 3"]
    assert problem.starting_solver.files == {"solver.py": PROGRAM.encode()}


def test_keys_hidden_files_and_outside_links_stay_behind(tmp_path):
    (tmp_path / "elsewhere").write_text("not-a-real-key", encoding="utf-8")
    (write_task(tmp_path / "my task", {}) / "link").symlink_to(tmp_path / "elsewhere")
    files = {
        "evaluator.py": FUNCTION,
        "config.yaml": SETTINGS,
        ".env": "not-a-real-key",
        "env/pyvenv.cfg": "",
    }
    report, problem = imported(tmp_path, files)
    assert set(problem.task_files) == {"initial_program.py", "evaluator.py", "config.yaml"}
    assert not any(
        b"not-a-real-key" in path.read_bytes() for path in report.folder.rglob("*") if path.is_file()
    )
    assert len(report.warnings) == 3


def test_a_launcher_is_read_and_not_run(tmp_path):
    launcher = (
        'raise SystemExit\nTEXT = """Guess well."""\n'
        'job = LocalJobConfig(time="00:02:05", extra_cmd_args={"size": 3})\n'
        "EvolutionConfig(task_sys_msg=TEXT + more(), num_generations=4, init_program_path='a/first.cpp')\n"
    )
    report, problem = imported(
        tmp_path, {"evaluate.py": SHINKA, "run_evo.py": launcher, "first.cpp": "int a;"}
    )
    assert (problem.brief, problem.manifest.seconds) == ("Guess well.\n", 125)
    assert (problem.task.interface, problem.task.arguments) == ("results", ("--size", "3"))
    assert (problem.program_name, problem.tools) == ("solver.cpp", ("g++",))
    assert report.ignored == ["evo_config.num_generations"]


def test_packages_and_tools_are_worked_out_from_the_code(tmp_path):
    files = {
        "initial_program.py": "import numpy, board\n",
        "board.py": "from sklearn.cluster import KMeans\n",
        "unused.py": "import torch\n",
        "evaluator.py": "import subprocess, rare\ntry:\n    import cupy\nexcept ImportError:\n    pass\n"
        'subprocess.run(["gfortran", "a.f90"])\nprint("make it faster")\n' + FUNCTION,
    }
    _, problem = imported(tmp_path, files)
    assert (problem.manifest.requirements, problem.tools) == (("rare", "scikit-learn"), ("gfortran",))
    assert set(problem.shown_in_shell(problem.starting_solver).files) == {"board.py", "solver.py"}


@pytest.mark.parametrize(("script", "concealed"), [('run "$1" "${2}"', ("test",)), ('run "$1" # not $2', ())])
def test_the_test_side_is_concealed_only_if_the_script_has_one(tmp_path, script, concealed):
    _, problem = imported(tmp_path, SCRIPT | {"evaluator/evaluate.sh": script})
    assert problem.manifest.targets.confirmation == concealed


def test_the_workspace_may_be_the_task_folder(tmp_path):
    folder = write_task(tmp_path, {"evaluator.py": FUNCTION, "loop.toml": ""})
    for name in ("one", "two"):
        import_task(Workspace(folder), folder, name)
    assert set(Workspace(folder).problem("two").task_files) == {"initial_program.py", "evaluator.py"}


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"evaluator.py": None}, {}, "holds no evaluator"),
        ({"initial_program.py": None}, {}, "holds no starting program"),
        ({"initial_program.py": "\n"}, {}, "is empty"),
        ({"initial_program.rs": "fn a() {}"}, {}, "Choose one with --program"),
        ({"evaluator.py": "def judge(path): pass"}, {}, "neither defines evaluate"),
        ({"evaluator.py": "\ndef evaluate(:"}, {}, "evaluator.py, line 2: this is not valid Python"),
        ({"config.yaml": "a: 1\nb: [\n"}, {}, "config.yaml, line 3: this is not valid YAML"),
        ({"config.yaml": "- 1"}, {}, "must hold settings"),
        ({"config.yaml": "evaluator:\n  timeout: soon"}, {}, "evaluator.timeout cannot be 'soon'"),
        ({"config.yaml": "evaluator:\n  timeout: -1"}, {}, "evaluator.timeout cannot be -1"),
        ({"requirements.txt": "scipy\nnot a name"}, {}, "requirements.txt, line 2"),
        ({}, {"config": Path("other.yaml")}, "--config names other.yaml"),
    ],
)
def test_a_bad_task_names_its_cause_and_writes_nothing(tmp_path, files, options, cause):
    with pytest.raises(UsageError, match=cause):
        imported(tmp_path, {"evaluator.py": FUNCTION, **files}, **options)
    assert not (tmp_path / "workspace").exists()


@pytest.mark.parametrize(
    "line",
    [
        "api_key: >-\n    not-a-real-key",
        'api_key:\n    "not-a-real-key"',
        "api_key : not-a-real-key",
        "openai_api_key: &key not-a-real-key\n  copy: *key",
        "models: [{name: a, api_key: 'x, not-a-real-key'}]",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_key_stays_behind_however_it_is_written(tmp_path, line, encoding):
    text = f"llm:\n  {line}\n  api_base: here # why\nother:\n  api_key: ${{KEY}}\n"
    (write_task(tmp_path / "my task", {}) / "Mine.YAML").write_text(text, encoding)
    report, _ = imported(tmp_path, {"evaluator.py": FUNCTION})
    copy = read_text(report.folder / "task/Mine.YAML")
    assert "not-a-real-key" not in copy and "# why" in copy
    assert yaml.safe_load(copy)["llm"]["api_base"] == "here"
    assert yaml.safe_load(copy)["other"]["api_key"] == "${KEY}"
    assert "The api_key in Mine.YAML was not copied." in report.warnings
    assert report.settings_files == ["Mine.YAML"]


def test_what_lies_about_in_a_working_folder_is_no_obstacle(tmp_path):
    (write_task(tmp_path / "my task", {}) / "data.yaml").write_bytes("town: Málaga".encode("cp1252"))
    backups = {"initial_program.py~": PROGRAM, "initial_program.py.bak": PROGRAM, "evaluator.py.orig": ""}
    _, problem = imported(tmp_path, {"evaluator.py": FUNCTION, **backups})
    assert problem.task.program == "initial_program.py"
    assert problem.task_files["data.yaml"] == "town: Málaga".encode("cp1252")


def test_settings_written_as_json_keep_their_emoji(tmp_path):
    settings = json.dumps({"system_message": "Guess well \N{DIRECT HIT}"})
    _, problem = imported(tmp_path, {"evaluator.py": FUNCTION, "mine.yaml": settings})
    assert problem.brief == "Guess well \N{DIRECT HIT}\n"


def test_a_system_message_that_names_a_missing_file_is_not_the_brief(tmp_path):
    files = {"evaluator.py": FUNCTION, "config.yaml": "prompt:\n  system_message: ../prompts/pack.txt\n"}
    report, problem = imported(tmp_path, files)
    assert "pack.txt" not in problem.brief
    assert any("no system message" in warning for warning in report.warnings)


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["scripts/evaluate.sh", "evaluator.py"], "evaluator.py"),
        (["scripts/evaluate.sh", "evaluate.py"], "evaluate.py"),
        (["scripts/evaluate.sh", "evaluator/evaluate.sh", "evaluator.py"], "evaluator/evaluate.sh"),
        (["judge/evaluate.sh", "judge/evaluator.py"], "judge/evaluate.sh"),
    ],
)
def test_the_usual_evaluators_come_before_a_script_in_another_folder(tmp_path, names, chosen):
    folder = write_task(tmp_path / "task", dict.fromkeys(names, FUNCTION))
    assert TaskFolder(folder, ()).evaluator() == chosen
