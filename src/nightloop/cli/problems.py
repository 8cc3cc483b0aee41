"""loop problems"""

from typing import TYPE_CHECKING

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import NightloopError
from nightloop.report.text import short

if TYPE_CHECKING:
    from nightloop.store.workspace import Workspace


def problems(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """List the problems, with their targets and champions."""
    from nightloop.problem.finding import problem_folders
    from nightloop.store.workspace import Workspace

    home = Workspace.locate(workspace)
    listed = [_describe(home, name) for name in problem_folders(home.problems)]
    shown = "\n\n".join(text for text, _ in listed)
    Output(json, quiet).finish(shown, {"problems": [facts for _, facts in listed]})


def _describe(home: "Workspace", name: str) -> tuple[str, dict[str, object]]:
    from nightloop.report.gains import words_of_champion
    from nightloop.store.best.champions import Champions

    try:
        problem = home.problem(name)
        in_use, champion = home.targets(problem).in_use(), Champions(home, name).current()
    except NightloopError as error:  # one broken problem must not hide the others
        return f"{name}\n  broken    {error}", {"name": name, "error": str(error)}
    manifest, decision = problem.manifest, champion.provenance.decision if champion else None
    words = words_of_champion(Champions(home, name))
    promoted = (
        f"{short(champion.solver.hash)}, {words.beside('its parent', decision.mean)}"
        if champion and decision
        else "the starting solver"
    )
    if champion and champion.provenance.holds:
        promoted = f"{short(champion.solver.hash)}, promoted for holding the most targets"
    lines = [
        f"{name}{': ' if manifest.title else ''}{manifest.title}",
        f"  targets   {in_use.name}: {len(in_use.development)} development, "
        f"{len(in_use.concealed)} concealed; {manifest.seconds:g} s a cell{manifest.cell_size.if_bigger}",
        f"  champion  {promoted}",
    ]
    if manifest.public and in_use.development == manifest.targets.development:
        lines.append(f"  data      {manifest.public.name} is not installed: loop data fetch {name}")
    if missing := problem.missing_requirements():
        lines.append(f"  missing   {missing}")
    return "\n".join(lines), {
        "name": name,
        "title": manifest.title,
        "direction": manifest.direction,
        "seconds": manifest.seconds,
        "target_set": in_use.name,
        "development": in_use.development,
        "concealed": len(in_use.concealed),
        "champion_hash": champion.solver.hash if champion else None,
        "missing": missing,
    }
