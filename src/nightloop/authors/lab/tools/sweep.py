"""The `sweep` tool, which tells what each value of several constants is worth."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from nightloop.authors.lab.comparison import failed_cell, spread_over, usual_count
from nightloop.authors.lab.comparison_text import describe_failure, percent, span, table
from nightloop.authors.lab.constants import Constant, constants_in, named
from nightloop.authors.lab.contract import Lab, ToolError, ToolResult
from nightloop.authors.lab.sweeping import Sweeper, Variant
from nightloop.authors.lab.tools.trial import CellArguments, chosen_targets, no_time_for
from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.fingerprint import syntax_tree
from nightloop.search.quoting import one_line
from nightloop.stats.gain import mean
from nightloop.stats.intervals import interval
from nightloop.stats.settling import finding

MAX_VALUES_EACH = 5
MAX_VALUES = 10
MAX_ROUNDS = 1000
FAILURE_BYTES = 400

_WORDS = {"better": "better", "worse": "worse", "tie": "no effect", "open": "not settled"}


class SweepArguments(CellArguments):
    constants: dict[str, list[Any]] = Field(
        min_length=1,
        description=(
            'Each name with the values to try, such as {"COOLING": [0.9, 0.99], "USE_SWAP": [false]}. '
            f"The present value is always included. Give at most {MAX_VALUES_EACH} others for a name, and "
            f"{MAX_VALUES} in all."
        ),
    )
    rounds: int | None = Field(
        None, ge=2, le=MAX_ROUNDS, description="How many cells each variant gets. The default is at least 8."
    )


class Sweep:
    name = "sweep"
    description = (
        "Vary several of the draft's constants at once, and get each value's effect against the present "
        "value, with its interval. A constant is `NAME = literal` at module level, a `#define` or `const` "
        "line, or a line with a `tune:` marker. "
        "Put each of your changes behind a boolean to tell the good ones from the bad. There is about "
        "one variant for each value, and each is compiled once. The draft is not changed."
    )
    arguments = SweepArguments

    def use(self, arguments: SweepArguments, lab: Lab) -> ToolResult:
        bench = lab.bench
        solver, targets = bench.solver_in(lab.draft), chosen_targets(bench, arguments.targets)
        sweeper = Sweeper(
            bench, solver, _literals(solver, arguments.constants), arguments.seconds or bench.seconds
        )
        rounds = arguments.rounds or usual_count(targets)
        sweeper.run(spread_over(targets, rounds, lab.seed))
        if reading := sweeper.failures.get(()):
            cause = describe_failure(failed_cell(reading))
            return ToolResult(f"The draft fails as it stands, so mend it first: {cause}", failed=True)
        if not sweeper.rounds and not sweeper.failures:
            size = sweeper.round_size
            raise no_time_for(f"One round of {size} variants", size * sweeper.seconds, bench)
        return ToolResult(_describe(sweeper, rounds))


def _literals(solver: Solver, asked: Mapping[str, Sequence[object]]) -> dict[Constant, list[str]]:
    if ENTRY in solver.files:
        syntax_tree(solver.files[ENTRY])  # A syntax error would otherwise be reported as a missing constant.
    constants, literals = constants_in(solver), {}
    for name, values in asked.items():
        constant = named(constants, name)
        present = constant.literal(constant.value)
        others = [each for each in dict.fromkeys(map(constant.literal, values)) if each != present]
        if constant in literals:
            raise ToolError(f"{constant.name} is named twice. Give all its values in one list.")
        if not 1 <= len(others) <= MAX_VALUES_EACH:
            raise ToolError(
                f"Give {name} from 1 to {MAX_VALUES_EACH} values other than its present "
                f"{one_line(present, 60)}, not {len(others)}."
            )
        literals[constant] = others
    if (count := sum(map(len, literals.values()))) > MAX_VALUES:
        raise ToolError(f"That is {count} new values, and the limit is {MAX_VALUES}. Split the sweep in two.")
    return literals


def _describe(sweeper: Sweeper, rounds_asked: int) -> str:
    lines = [
        "Each value's gain over the draft's present value; positive is better. "
        f"Rounds: {sweeper.rounds}, of {sweeper.round_size} variants at {sweeper.seconds:g} s a cell.",
        table([["constant", "now", "value", "gain", "95% interval", ""], *_rows(sweeper)]),
    ]
    if sweeper.out_of_time:
        lines.append(f"Cut short: there was time for {sweeper.rounds} of {rounds_asked} rounds.")
    if sweeper.unanswered:
        lines.append(f"{sweeper.unanswered} cells found nothing, and each counts as a large loss.")
    if sweeper.one_at_a_time:
        lines.append("A combination failed, so from then on the values were tried one at a time.")
    if sweeper.rounds and len(sweeper.literals) > 1:
        lines.append(
            "Effects are taken to add up. Set the values that you choose, and check them with `try`."
        )
    for variant, reading in sweeper.failures.items():
        lines.append(f"With {_settings(variant)}: {describe_failure(failed_cell(reading), FAILURE_BYTES)}")
    return "\n".join(lines)


def _rows(sweeper: Sweeper) -> list[list[str]]:
    rows = []
    for constant, literals in sweeper.literals.items():
        for literal in literals:
            effects = sweeper.effects.get((constant, literal), [])
            if ((constant, literal),) in sweeper.failures:
                result = ["-", "-", "failed"]
            elif effects:
                error = span(interval(effects) if len(effects) > 1 else None)
                result = [percent(mean(effects)), error, _WORDS[finding(effects)]]
            else:
                result = ["-", "-", "not measured"]
            rows.append(
                [
                    constant.name,
                    one_line(constant.literal(constant.value), 40),
                    one_line(literal, 40),
                    *result,
                ]
            )
    return rows


def _settings(variant: Variant) -> str:
    return " and ".join(f"{constant.name} = {one_line(literal, 40)}" for constant, literal in variant)
