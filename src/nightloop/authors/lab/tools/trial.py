"""The `try` tool, which compares the draft with its parent."""

from collections.abc import Sequence

from pydantic import Field

from nightloop.authors.lab.bench import Bench
from nightloop.authors.lab.comparison import MAX_PAIRS, compare
from nightloop.authors.lab.comparison_text import describe
from nightloop.authors.lab.contract import Arguments, Lab, ToolError, ToolResult
from nightloop.config.run import Names
from nightloop.search.quoting import one_line

MAX_SECONDS = 86_400


class CellArguments(Arguments):
    seconds: float | None = Field(
        None,
        gt=0,
        le=MAX_SECONDS,
        description="For each cell. The default is the race's time; a gain at another may not carry over.",
    )
    targets: Names | None = Field(None, description="Development targets. The default is all of them.")


class TryArguments(CellArguments):
    pairs: int | None = Field(
        None, ge=1, le=MAX_PAIRS, description="The default is at least 8, with as many on each target."
    )


class Try:
    name = "try"
    description = (
        "Run the draft and its parent on the same fresh instances and seeds. It gives the gain (positive is "
        "better) with its interval, by target too, both solvers' counters, and how many pairs would settle "
        "the question. A pair takes two cells of your time. It stops at the draft's first failure."
    )
    arguments = TryArguments

    def use(self, arguments: TryArguments, lab: Lab) -> ToolResult:
        bench, (name, against) = lab.bench, lab.against or ("its parent", lab.parent)
        comparison = compare(
            bench,
            bench.solver_in(lab.draft),
            against,
            seed=lab.seed,
            pairs=arguments.pairs,
            seconds=arguments.seconds,
            targets=chosen_targets(bench, arguments.targets),
        )
        if not comparison.pairs:
            raise no_time_for("A pair", 2 * comparison.seconds, bench)
        text, failed = describe(comparison, "the draft", name), comparison.finding == "failed"
        if bench.shows_output and comparison.output.strip() and not failed:
            text += f"\n\nWhat the evaluator said of the draft in one cell:\n{comparison.output.strip()}"
        return ToolResult(text, failed=failed)


def chosen_targets(bench: Bench, names: Sequence[str] | None) -> list[str]:
    for name in names or ():
        if name not in bench.targets:
            raise ToolError(
                f"There is no target {one_line(name, 60)!r}. Choose from: {', '.join(bench.targets)}."
            )
    return list(dict.fromkeys(names or bench.targets))


def no_time_for(what: str, seconds: float, bench: Bench) -> ToolError:
    return ToolError(
        f"Nothing was measured. {what} takes {seconds:g} s and any compiling, and you have "
        f"{bench.seconds_left():.1f} s left. Ask for fewer `seconds`, or finish without this experiment."
    )
