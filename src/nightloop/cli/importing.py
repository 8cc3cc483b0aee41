"""loop import"""

from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output

_INTERFACES = {
    "function": "evaluate(path), as OpenEvolve and SkyDiscover call it",
    "results": "--program_path and --results_dir, as ShinkaEvolve runs it",
    "script": "PROGRAM train|test, as SkyDiscover runs it",
}


def import_(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The task's folder. It is copied.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What to call the problem.")],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The task's YAML file, if it has several.")
    ] = None,
    program: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The starting program, if its name is unusual.")
    ] = None,
    evaluator: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The evaluator, if its name is unusual.")
    ] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Make a problem from an OpenEvolve, ShinkaEvolve or SkyDiscover task."""
    from nightloop.commands.importing import import_task
    from nightloop.store.workspace import Workspace

    done = import_task(
        Workspace.locate(workspace), folder, name, config=config, program=program, evaluator=evaluator
    )
    contract, task = done.contract, done.contract.imported
    rows = {
        "program": task.program,
        "evaluator": f"{task.evaluator}: {_INTERFACES[task.interface]}",
        "thresholds": ", ".join(f"{each:g}" for each in task.stage_thresholds),
        "settings": ", ".join(done.settings_files),
        "time": f"up to {contract.seconds:g} s a cell",
        "packages": ", ".join(contract.requirements),
        "tools": ", ".join(contract.tools),
        "ignored": ", ".join(done.ignored),
    }
    lines = [
        f"Wrote {done.folder}.",
        *(f"  {label:<11} {text}" for label, text in rows.items() if text),
        *(f"  {'note':<11} {text}" for text in done.warnings),
        "The task's evaluator runs the candidate, so its scores are not independently verified.",
        "If it fixes its own seeds or data, a confirmed gain is shown on those alone.",
        f"Next: loop check {name}, then loop run --problem {name}",
    ]
    facts = {
        "ok": True,
        "problem": name,
        "folder": done.folder,
        **task.model_dump(include={"interface", "program", "evaluator"}),
        **contract.model_dump(include={"seconds", "requirements", "tools"}),
        "ignored": done.ignored,
        "warnings": done.warnings,
    }
    Output(json, quiet).finish("\n".join(lines), facts)
