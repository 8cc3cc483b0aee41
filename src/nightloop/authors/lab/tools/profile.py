"""The `profile` tool, which shows where the draft's time goes and how its value improves."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from nightloop.authors.lab.bench import Reading, Trial
from nightloop.authors.lab.contract import Arguments, Lab, ToolError, ToolResult
from nightloop.authors.lab.tools.scripts import answer_in, script
from nightloop.config.tables import did_you_mean
from nightloop.search.quoting import clip, one_line
from nightloop.workers.pool import Cell, Outcome
from nightloop.workers.runner import WARM_UP_SECONDS

LEAST_SECONDS = 3
"""A shorter solve is repeated, to get enough samples."""

_SMALLEST_SHARE = 0.005
_OUTPUT_CHARACTERS = 1200
_TOO_SHORT_SECONDS = 0.05


class ProfileArguments(Arguments):
    target: str | None = Field(None, description="A development target. The default is the first.")


class _Entry(BaseModel):
    share: float
    function: str
    file: str
    line: int
    source: str


class _Report(BaseModel):
    samples: int
    functions: list[_Entry]
    lines: list[_Entry]
    python_lines: list[_Entry]


class _BenchmarkAnswer(BaseModel):
    seed: int
    output: str


class Profile:
    name = "profile"
    description = (
        "Run the draft on one development target, as in the race, and show its verified value over time, "
        "its counters and the end of its output. Then run it under a sampler, and show where its time goes, "
        "by function and by source line, in Python, numba and compiled code alike."
    )
    arguments = ProfileArguments

    def use(self, arguments: ProfileArguments, lab: Lab) -> ToolResult:
        bench = lab.bench
        target = arguments.target or next(iter(bench.targets))
        if target not in bench.targets:
            name, hint = one_line(target, 60), did_you_mean(target, bench.targets)
            raise ToolError(
                f"There is no development target {name!r}.{hint} There are: {', '.join(bench.targets)}."
            )
        trial = Trial(bench.solver_in(lab.draft), target, lab.seed, bench.seconds)
        measured = bench.measure([[trial]])
        if not measured:
            raise ToolError("There is no time left for a profile. Submit your draft, or give up.")
        [[reading]] = measured
        parts = [_plain_run(reading, bench.metric.direction)]
        if not reading.outcome.failure:
            parts += _sampled_run(trial, lab)
            if reading.outcome.seconds_used < _TOO_SHORT_SECONDS:
                parts.append(
                    "A run this short cannot be sampled fairly: starting it hides its own work. "
                    "To time that work, repeat it in a loop of your own with `shell`."
                )
        if output := _printed(reading.outcome).strip():
            parts.append(f"The end of its output:\n{output[-_OUTPUT_CHARACTERS:]}")
        return ToolResult("\n\n".join(parts), failed=reading.score.failure is not None)


def _printed(outcome: Outcome) -> str:
    """A repository's benchmark sends its output as the cell's answer."""
    answer = answer_in(outcome, _BenchmarkAnswer)
    return outcome.log + (answer.output if answer else "")


def _plain_run(reading: Reading, direction: str) -> str:
    trial, outcome, score = reading.trial, reading.outcome, reading.score
    lines = [f"On {trial.target}, the draft used {outcome.seconds_used:.2f} of its {trial.seconds:g} s."]
    if score.failure:
        lines.append(f"It failed ({score.failure.kind}): {score.failure.detail}")
    elif score.value is None:
        lines.append("It found no solution.")
    else:
        better = "lower" if direction == "min" else "higher"
        curve = ", ".join(f"{value:.10g} at {seconds:.2f} s" for seconds, value in score.curve)
        lines.append(f"Values of its answers ({better} is better): {curve}.")
    counters = ", ".join(f"{name} = {value:.10g}" for name, value in score.counters.items())
    lines.append(
        f"Counters: {counters or 'none. To report some, print a JSON object of numbers on one line'}."
    )
    return "\n".join(lines)


def _sampled_run(trial: Trial, lab: Lab) -> list[str]:
    bench = lab.bench
    # The script builds the draft again, and the spare second is for the bench's own look at its deadline.
    seconds = min(WARM_UP_SECONDS + trial.seconds + LEAST_SECONDS, bench.seconds_left() - 1)
    order = {"cell_seconds": trial.seconds, "least_seconds": LEAST_SECONDS}
    runnable, instance = bench.runnable(trial.solver), bench.instance(trial)
    cell = Cell(runnable, instance, seconds, trial.seed, script("profile", order))
    finished = bench.run([[cell]]) if seconds > max(trial.seconds, LEAST_SECONDS) else []
    if not finished:
        return ["There was no time left to sample it."]
    [[outcome]] = finished
    if report := answer_in(outcome, _Report):
        return _tables(report)
    if outcome.failure:
        cause = f"{outcome.log[-800:]}\n{clip(outcome.failure.detail, 500)}".strip()
        return [f"It could not be sampled:\n{cause}"]
    return [f"Building it again and sampling it did not finish in the {seconds:.0f} s that there were."]


def _tables(report: _Report) -> list[str]:
    tables = [
        _table(
            f"Time by function, without what it calls ({report.samples} samples; warm_up is left out):",
            report.functions,
            most=20,
        ),
        _table("Time by line of compiled code. A slow step may show on the line after it:", report.lines, 25),
        _table("The Python process's time by line, with all that the line calls:", report.python_lines, 12),
    ]
    if not report.samples:
        tables.append("Compiled code was not sampled: this machine forbids ptrace, or the draft only waited.")
    return list(filter(None, tables))


def _table(title: str, entries: Sequence[_Entry], most: int) -> str:
    rows = [_row(entry) for entry in entries[:most] if entry.share >= _SMALLEST_SHARE]
    return "\n".join([title, *rows]) if rows else ""


def _row(entry: _Entry) -> str:
    if entry.line:
        place = f"{entry.file}:{entry.line} in {one_line(entry.function, 60)}: {entry.source}"
    else:
        place = f"{entry.function} ({entry.file})" if entry.file else entry.function
    return f"{entry.share:6.1%}  {one_line(place, 160)}"
