"""loop init"""

from importlib.resources import files

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output

_IGNORED = "runs/\ndata/\nbundles/\n.nightloop/\nmemory/*/index.sqlite\n"
_HASHED = "# These files are hashed, so git must never convert their line ends.\n"
_NOTES = """<!--
Notes for the models, about {scope}. Every role sees them, and the reviewer blocks a change that breaks a
rule in them. Write ideas to try, or rules such as "Never change the function `split`".
{more}A comment like this one is never sent.
-->
"""
_SHARED_NOTES = _NOTES.format(scope="all problems", more="Notes for one problem go in notes/<problem>.md.\n")


def init(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """Set up a workspace with a commented loop.toml and notes. Nothing that exists is overwritten."""
    from nightloop.files import write_atomically
    from nightloop.problem.finding import problem_folders
    from nightloop.store.workspace import Workspace

    home = Workspace.locate(workspace)
    starters = {
        home.config_file: (files("nightloop.cli") / "starter.toml").read_bytes(),
        home.root / ".gitignore": _IGNORED.encode(),
        home.root / ".gitattributes": f"{_HASHED}/memory/** -text\n/instances/** -text\n".encode(),
        home.problems / ".gitattributes": f"{_HASHED}* -text\n".encode(),
        home.notes: _SHARED_NOTES.encode(),
    }
    for problem in problem_folders(home.problems):
        starters[home.problem_notes(problem)] = _NOTES.format(scope=problem, more="").encode()
    created = [path for path in starters if not path.exists()]
    for path in created:
        write_atomically(path, starters[path])
    for folder in (home.best, home.root / "runs", home.problems):
        folder.mkdir(exist_ok=True)
    news = "Wrote loop.toml" if home.config_file in created else "Kept the loop.toml that is"
    shown = f"{news} in {home.root}.\nNext: loop doctor, then loop run --problem cvrp"
    Output(json, quiet).finish(
        shown, {"ok": True, "workspace": home.root, "created": [home.relative(path) for path in created]}
    )
