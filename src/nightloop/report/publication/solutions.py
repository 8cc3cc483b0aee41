"""Which of a workspace's best solutions may be released, and which of those beat a record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from nightloop.engine.cells.instances import Instances
from nightloop.problem.folder import Instance, Problem
from nightloop.problem.records import Record, read_records
from nightloop.problem.solutions import display_value
from nightloop.problem.targets import Targets
from nightloop.report.text import number
from nightloop.store.best.solutions import BestSolution
from nightloop.store.measurements import CellRecord, Draw, gap_to_record, is_suspect
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class RecordClaim:
    best: BestSolution
    record: Record
    display: Callable[[float], float]
    """It converts a value to the sign that the instance's own file uses."""

    def shown(self, value: float) -> str:
        return number(self.display(value))

    def sentence(self) -> str:
        return (
            f"{self.best.target}: {self.shown(self.best.value)} "
            f"beats the record {self.shown(self.record.value)} "
            f"({self.record.source or 'no source given'}, {self.record.date or 'undated'})."
        )


def released_instance(targets: Targets, best: BestSolution) -> Instance:
    """Run the release check and return the solution's instance.

    Raise a ValueError if it cannot be released.
    """
    problem = targets.problem
    if not problem.hooks.has("release_check"):
        raise ValueError("the problem has no release check")
    if best.rules_hash != problem.rules_hash:
        raise ValueError("the problem has changed since it was found")
    cell = CellRecord(solver=best.solver, draw=Draw(target=best.target, seed=0), instance=best.instance)
    instance = Instances(targets).of_cell(cell)
    if instance is None:
        raise ValueError("its instance is not installed, or is not the one that it was found on")
    try:
        problem.hooks.call("release_check", instance.values, best.solution, best.value)
    except ValueError as error:
        raise ValueError(f"it fails the release check: {error}") from error
    return instance.values


def record_claims(
    workspace: Workspace, problem: Problem, solutions: list[BestSolution]
) -> tuple[list[RecordClaim], list[str]]:
    """The claims that the stored records allow, and why other values beyond a record are not claimed."""
    data = workspace.data(problem.name)
    shipped, stored = read_records(problem, problem.folder), read_records(problem, data)
    claims, withheld = [], []
    for best in solutions:
        record = hardest_record(problem, best.target, stored, shipped)
        if record is None or not beats_record(problem, best, record):
            continue
        try:
            if is_suspect(problem, record, best.value):
                raise ValueError("it is so far beyond the record that the verifier is suspect")
            # Not the workspace's targets: a user's own file may only share its name with the record's.
            instance = released_instance(Targets(problem, data), best)
        except ValueError as error:
            withheld.append(f"No record is claimed for {best.target}: {error}.")
        else:
            claims.append(RecordClaim(best, record, partial(display_value, problem, instance)))
    return claims, withheld


def hardest_record(problem: Problem, target: str, *tables: Mapping[str, Record]) -> Record | None:
    """The best record in any of the tables. One source can lag behind a result published elsewhere."""
    sign = 1 if problem.manifest.direction == "min" else -1
    records = (table[target] for table in tables if target in table)
    return min(records, key=lambda record: sign * record.value, default=None)


def beats_record(problem: Problem, best: BestSolution, record: Record) -> bool:
    return gap_to_record(problem.manifest.metric, record.value, best.value) < 0
