"""From a task's folder to a problem's, whole or not at all."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nightloop.commands.importing.folder import TaskFolder, is_yaml
from nightloop.commands.importing.keys import without_keys
from nightloop.commands.importing.needs import Needs
from nightloop.commands.importing.settings import Settings
from nightloop.config.tables import validate
from nightloop.errors import UsageError
from nightloop.problem.imported.contract import TASK_FOLDER, Contract
from nightloop.problem.scaffold import write_problem
from nightloop.store.workspace import Workspace

DEFAULT_SECONDS = 300
_NO_BRIEF = "Improve this program, so that the task's evaluator gives it a higher score."
_OUR_OWN = ("loop.toml", "problems", "best", "runs", "memory", "notes", "notes.md")


@dataclass(frozen=True)
class Imported:
    folder: Path
    contract: Contract
    settings_files: list[str]
    ignored: list[str]
    warnings: list[str]


def import_task(
    workspace: Workspace,
    source: Path,
    name: str,
    *,
    config: Path | None = None,
    program: Path | None = None,
    evaluator: Path | None = None,
) -> Imported:
    """Copy a task into the workspace as a problem. None of its code is run."""
    folder = TaskFolder(source.expanduser(), _workspace_files(workspace, source.expanduser().resolve()))
    settings = Settings(folder, config)
    program_name = _chosen(folder, settings, program, "--program", "evo_config.init_program_path")
    evaluator_name = _chosen(folder, settings, evaluator, "--evaluator", "job_config.eval_program_path")
    evaluator_name, program_name = evaluator_name or folder.evaluator(), program_name or folder.program()
    if not folder.text(program_name).strip():
        raise UsageError(f"The starting program {folder.path / program_name} is empty.")
    needs = Needs(folder, program_name, evaluator_name)
    values = {
        "title": f"imported from {folder.path.name}",
        "seconds": _seconds(settings),
        "requirements": needs.requirements(),
        "tools": needs.tools(),
        "imported": {"program": program_name, **_evaluation(folder, settings, needs, evaluator_name)},
    }
    if memory := settings.take(int, "evaluator.memory_limit_mb"):
        values["memory_mb"] = max(memory, 2048)  # The limit also has to hold the evaluator and its files.
    contract = validate(Contract, values, lambda key: f"{folder.path}: the task's {key}")
    brief, contents = _brief(folder, settings), folder.contents()
    texts = {path: folder.text_of_any_file(path) for path in contents if is_yaml(path)}
    blanked = {path: new.encode() for path, text in texts.items() if (new := without_keys(text)) != text}
    files = {f"{TASK_FOLDER}/{path}": data for path, data in (contents | blanked).items()}
    files |= {"problem.toml": _toml(contract).encode(), "brief.md": f"{brief or _NO_BRIEF}\n".encode()}
    warnings = _warnings(folder, settings, needs, contract, brief)
    warnings += [f"The api_key in {path} was not copied." for path in blanked]
    written = write_problem(name, workspace.problems, files)
    return Imported(written, contract, settings.files, [*settings.ignored, *needs.ignored], warnings)


def _workspace_files(workspace: Workspace, source: Path) -> list[Path]:
    """A user may import the folder that they work in."""
    return [workspace.root / name for name in _OUR_OWN] if workspace.root == source else [workspace.root]


def _chosen(folder: TaskFolder, settings: Settings, given: Path | None, flag: str, key: str) -> str | None:
    if given:
        return folder.named(given, flag)
    # A path in the settings may start from the top of the task's own repository.
    name = Path(settings.take(str, key) or "").name
    return name if name in folder.sizes else None


def _evaluation(folder: TaskFolder, settings: Settings, needs: Needs, evaluator: str) -> dict[str, Any]:
    interface = folder.interface(evaluator)
    values: dict[str, Any] = {"interface": interface, "evaluator": evaluator, "helpers": needs.helpers()}
    if interface == "script":
        return values | {"container_folder": needs.container_folder(), "has_test": needs.reads_the_mode()}
    if interface == "results":
        extra = settings.take(dict[str, Any], "job_config.extra_cmd_args") or {}
        return values | {
            "arguments": [word for key, each in extra.items() for word in (f"--{key}", str(each))]
        }
    has_stages = "evaluate_stage1" in folder.names_in(evaluator)
    if settings.take(bool, "evaluator.cascade_evaluation") is not False and has_stages:
        values["stage_thresholds"] = settings.take(list[float], "evaluator.cascade_thresholds") or [0.5, 0.75]
    return values | {"unscored_metrics": settings.take(list[str], "database.feature_dimensions") or []}


def _seconds(settings: Settings) -> float:
    if (timeout := settings.take(float, "evaluator.timeout")) is not None:
        if not timeout > 0:
            raise settings.mistake("evaluator.timeout", "it must be a positive number of seconds")
        return timeout
    # YAML reads 1:30:00 as a number of seconds.
    limit = str(settings.take(object, "job_config.time") or DEFAULT_SECONDS)
    if not re.fullmatch(r"\d+(:\d+){0,2}", limit):
        raise settings.mistake("job_config.time", "it must be a time such as 00:05:00")
    return float(sum(int(part) * 60**place for place, part in enumerate(reversed(limit.split(":")))))


def _brief(folder: TaskFolder, settings: Settings) -> str:
    """The system message may also be the name of a file or of a template."""
    keys = ("prompt.system_message", "evo_config.task_sys_msg", "llm.system_message", "system_message")
    message = (settings.take(str, *keys) or "").strip()
    # JSON escapes an emoji as two halves, which the YAML reader does not join.
    message = message.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if re.search(r"\s", message) and message not in folder.sizes:
        return message
    template = f"{message or 'system_message'}.txt"
    templates = Path(settings.take(str, "prompt.template_dir") or ".").name
    for name in (message.removeprefix("./"), f"{templates}/{template}"):
        if name in folder.sizes:
            return folder.text(name).strip()
    return "" if message == "system_message" or message.endswith((".txt", ".md")) else message


def _warnings(
    folder: TaskFolder, settings: Settings, needs: Needs, contract: Contract, brief: str
) -> list[str]:
    warnings = [f"{name} was not copied." for name in folder.left_out]
    if settings.other_files:
        warnings.append(f"To use {' or '.join(settings.other_files[:5])} instead, import with --config.")
    if not brief:
        warnings.append("The task has no system message. Describe it to the models in brief.md.")
    markers = re.findall(r"(?m)^\W*EVOLVE-BLOCK-(START|END)\b", folder.text(contract.imported.program))
    if markers != ["START", "END"] * (len(markers) // 2):
        warnings.append(f"The EVOLVE-BLOCK markers of {contract.imported.program} are not in pairs.")
    if missing := [tool for tool in contract.tools if not shutil.which(tool)]:
        warnings.append(f"Install {', '.join(missing)}, or correct `tools` in problem.toml.")
    if unsupported := needs.unsupported():
        warnings.append(f"The task imports {', '.join(unsupported)}, for which nightloop has no stand-in.")
    if contract.imported.interface == "script" and not contract.imported.has_test:
        warnings.append(f"{contract.imported.evaluator} ignores `train` and `test`, so nothing is concealed.")
    return warnings


def _toml(contract: Contract) -> str:
    """JSON's strings, numbers and lists are also TOML's."""

    def lines(values: dict[str, Any]) -> str:
        return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())

    top = contract.model_dump(exclude={"imported"}, exclude_unset=True)
    return f"{lines(top)}\n[imported]\n{lines(contract.imported.model_dump(exclude_defaults=True))}"
