"""The checks that only read a problem's files."""

from collections.abc import Iterator

from nightloop.commands.check.examiner.messages import Finding, listed
from nightloop.errors import UsageError
from nightloop.models.guard import HIDDEN_NAME, without_names
from nightloop.problem.downloads import public_instances
from nightloop.problem.folder import Problem
from nightloop.problem.records import read_records
from nightloop.problem.shapes import SOLVER_FOLDER
from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.proposal import BadProposal
from nightloop.search.tunables import tunables


def read_findings(problem: Problem) -> Iterator[Finding]:
    for topic, check in (("targets", _targets), ("brief", _brief), ("tuning", _markers), ("tables", _tables)):
        try:
            yield from check(problem)
        except UsageError as error:
            yield Finding(topic, str(error).replace(f"{problem.folder}/", ""), "Correct that file.")


def _names(problem: Problem) -> tuple[list[str], list[str]]:
    tables = list(filter(None, (problem.manifest.targets, problem.manifest.public)))
    return (
        [name for table in tables for name in table.development],
        [name for table in tables for name in table.confirmation],
    )


def _targets(problem: Problem) -> Iterator[Finding]:
    development, concealed = _names(problem)
    if both := sorted(set(development) & set(concealed)):
        yield Finding(
            "targets",
            f"The development and confirmation lists overlap: {listed(both)}.",
            "Keep each name in one list of problem.toml. A target that was raced on confirms nothing.",
        )
    elif development:
        yield Finding(
            "targets", f"{len(development)} development and {len(concealed)} concealed; none is both."
        )


def _brief(problem: Problem) -> Iterator[Finding]:
    development, concealed = _names(problem)
    if not (problem.folder / "brief.md").exists():
        remedy = "Describe the task, the instance's keys and the solution's shape. The tuner needs none."
        yield Finding("brief", "There is no brief.md, so a model is told only the title.", remedy, False)
    sources = {
        _folder_of(problem) + path: data.decode(errors="replace")
        for path, data in problem.starting_solver.files.items()
    }
    for file, text in {"brief.md": problem.brief, **sources}.items():
        leaked = [name for name in concealed if _mentions(text, name, development)]
        if leaked:
            remedy = "Remove the name. No prompt that holds one is sent."
            yield Finding("brief", f"{file} names a concealed target: {listed(leaked)}.", remedy)


def _folder_of(problem: Problem) -> str:
    return "" if problem.shape == "file" else f"{SOLVER_FOLDER}/"


def _mentions(text: str, name: str, shown: list[str]) -> bool:
    """Whether the text names the target, judged by the same rule that guards prompts."""
    scrubbed = without_names(text, [name], shown)
    return scrubbed.count(HIDDEN_NAME) > text.count(HIDDEN_NAME)


def _markers(problem: Problem) -> Iterator[Finding]:
    challengers = {f"challengers/{name}": solver for name, solver in problem.challengers.items()}
    count, faults = 0, []
    example = "int STEPS = 10;  // tune: 4..30" if problem.shape == "program" else "STEPS = 10  # tune: 4..30"
    for path, solver in {"": problem.starting_solver, **challengers}.items():
        try:
            count += len(tunables(solver))
        except BadProposal as error:
            marker = f"Write `{example}`, and add ` log` for a logarithmic range."
            remedy = marker if error.kind == "bad_marker" else "Correct that line."
            faults.append(Finding("tuning", _located(str(error), path, solver, problem), remedy))
    if faults:
        yield from faults
    elif count:
        noun = "constant" if count == 1 else "constants"
        yield Finding("tuning", f"The tuner can change {count} {noun}.")
    else:
        remedy = f"Mark one, as in `{example}`, or run with a model."
        yield Finding("tuning", "No constant is marked, so the tuner has nothing to try.", remedy, False)


def _located(error: str, challenger: str, solver: Solver, problem: Problem) -> str:
    """An error names a file within its solver, so say which solver that is."""
    if not challenger:
        return error if problem.shape == "file" else f"In {_folder_of(problem)}: {error}"
    is_one_file = solver.files.keys() == {ENTRY}
    return error.replace(ENTRY, challenger, 1) if is_one_file else f"In {challenger}: {error}"


def _tables(problem: Problem) -> Iterator[Finding]:
    read_records(problem, problem.folder)
    pinned, public = public_instances(problem), problem.manifest.public
    names = (*public.development, *public.confirmation) if public else ()
    if unknown := [name for name in names if name not in pinned]:
        text = f"[public] names targets that instances.csv lacks: {listed(unknown)}."
        yield Finding("tables", text, "Add a row for each.")
