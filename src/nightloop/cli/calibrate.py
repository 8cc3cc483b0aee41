"""loop calibrate"""

import math
from dataclasses import replace
from typing import Annotated

import typer

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.options import JsonOption, ProblemOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import RUN
from nightloop.report.text import counted, duration

STEADY_PAIRS = 10


@with_flags(
    replace(RUN["targets"], panel=""),
    replace(RUN["seed_count"], panel="", help="Pairs per target."),
    RUN["time"],
    RUN["workers"],
    RUN["sandbox"],
    RUN["allow_unisolated"],
)
def calibrate(
    problem: ProblemOption,
    flags: Flags,
    hours: Annotated[
        float, typer.Option(min=0.001, max=1000, metavar="H", help="The length of your night.")
    ] = 8,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Race the champion against itself, to learn its noise and the smallest gain a night can detect."""
    from nightloop.commands.calibrate import calibration
    from nightloop.engine.setup.resolve import RunRequest
    from nightloop.report.terminal.progress import watch
    from nightloop.report.terminal.summary import run_summary
    from nightloop.running import run_and_report
    from nightloop.stats.confirmation import PAIRS_PER_NIGHT
    from nightloop.stats.power import USEFUL_CELLS
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    request = RunRequest({"problem": problem, **flags}, mode="calibration")
    with watch(output.stderr, quiet=quiet) as watcher:
        launched = run_and_report(home, request, watcher)
    if launched.state is None or launched.result.exit_code:
        return output.finish(run_summary(launched), launched.result.model_dump(mode="json"), 1)
    found = calibration(launched.state, hours)
    lines = [
        f"Noise: one pair's gain varies by {found.noise:.3%} (standard "
        f"deviation of {counted(found.pairs, 'pair')})."
    ]
    if found.detectable_gain is None:
        lines.append(
            f"A night of {duration(hours * 3600)} is too short to confirm anything at this time per cell."
        )
    elif math.isclose(found.noise, 0):
        lines.append(
            "The champion gives the same values on every seed, so a candidate's own noise sets the limit."
        )
    else:
        lines += [
            f"A night of {duration(hours * 3600)} has room for {found.night_cells:,} cells.",
            f"That confirms a gain of {found.detectable_gain:.3%} about four times in five. "
            "Smaller gains take more nights.",
        ]
        if found.night_cells > USEFUL_CELLS:
            lines.append(
                f"A confirmation takes at most {PAIRS_PER_NIGHT} pairs a night, so a longer night finds "
                "no smaller gain. Spend the rest on more candidates or a longer --time."
            )
    if found.pairs < STEADY_PAIRS:
        lines.append(f"Fewer than {STEADY_PAIRS} pairs give only a rough figure: raise --seed-count.")
    return output.finish(
        "\n".join(lines), {"run_id": launched.result.run_id, "status": "completed", **vars(found)}
    )
