"""loop run"""

from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.options import (
    JsonOption,
    ModelChainOption,
    ModelOption,
    QuietOption,
    SandboxOption,
    TimeOption,
    UnisolatedOption,
    WorkersOption,
    WorkspaceOption,
    given,
    option,
)
from nightloop.cli.output import Output

_NOT_SETTINGS = ("workspace", "json", "quiet", "no_publish", "routing_journal", "routing_override")


def run(
    problem: Annotated[str | None, option("What", "See `loop problems`.", metavar="NAME")] = None,
    targets: Annotated[str | None, option("What", "Development or opt-in targets.", metavar="A,B")] = None,
    eval_only: Annotated[
        bool | None, option("What", "Verify and rerun the champion; call no provider.", "--eval-only")
    ] = None,
    candidate: Annotated[
        list[Path] | None, option("What", "Race this solver too. Repeatable.", metavar="FILE")
    ] = None,
    refresh_records: Annotated[
        bool | None, option("What", "Update the best known values first.", "--refresh-records")
    ] = None,
    mission: Annotated[
        Path | None, option("What", "Bind the run to a hypothesis and a budget.", metavar="FILE")
    ] = None,
    run_id: Annotated[str | None, option("What", "Name the run. Repeat it to resume.", metavar="ID")] = None,
    dry_run: Annotated[
        bool | None, option("What", "Show the plan, first prompt and worst-case cost.", "--dry-run")
    ] = None,
    provider: Annotated[
        str | None, option("Who", "A provider's name, paired or tuner.", metavar="NAME")
    ] = None,
    model: ModelOption = None,
    routing: Annotated[
        str | None,
        option("Who", "Or ordered, auto, paired, NAME-only.", metavar="POLICY", default="scheduled"),
    ] = None,
    model_chain: ModelChainOption = None,
    disable_family: Annotated[
        list[str] | None, option("Who", "Never call this family. Repeatable.", metavar="NAME")
    ] = None,
    tuner: Annotated[bool | None, option("Who", "Run the tuner beside the models.", "--tuner")] = None,
    generation_mode: Annotated[
        str | None, option("Who", "Ask for full files or a diff.", metavar="MODE", default="full")
    ] = None,
    max_generation_failures: Annotated[
        int | None,
        option("Who", "Barren iterations in a row that end proposing; 0: no limit.", metavar="N", default=2),
    ] = None,
    postmortem_limit: Annotated[
        int | None, option("Who", "Losers that get a post-mortem.", metavar="N", default=3)
    ] = None,
    postmortem_budget: Annotated[
        float | None, option("Who", "For all post-mortems.", metavar="USD", default=0.5)
    ] = None,
    iters: Annotated[
        int | None,
        option(
            "Limits", "Times each provider is asked.", metavar="N", default="40, or 3 with the tuner alone"
        ),
    ] = None,
    budget: Annotated[float | None, option("Limits", "For all calls.", metavar="USD", default=30)] = None,
    call_budget: Annotated[
        float | None, option("Limits", "For one call.", metavar="USD", default="one full reply")
    ] = None,
    ledger: Annotated[
        Path | None, option("Limits", "Share --budget with other runs through this file.", metavar="FILE")
    ] = None,
    wall_minutes: Annotated[
        float | None, option("Limits", "Minutes of work, over all resumes.", metavar="M")
    ] = None,
    deadline_epoch: Annotated[float | None, option("Limits", "End by this Unix time.", metavar="T")] = None,
    plateau: Annotated[
        int | None, option("Limits", "End proposing after N candidates with no new leader.", metavar="N")
    ] = None,
    alpha: Annotated[
        float | None, option("Gate", "The chance of a wrong promotion.", metavar="P", default=0.01)
    ] = None,
    min_effect: Annotated[
        float | None, option("Gate", "The least gain worth promoting.", metavar="GAIN", default="1e-4")
    ] = None,
    development_seeds: Annotated[
        int | None, option("Gate", "Fewest seeds behind a finalist.", metavar="N", default=3)
    ] = None,
    seed_count: Annotated[
        int | None, option("Gate", "Fewest seeds behind a confirmation or a rerun.", metavar="N", default=3)
    ] = None,
    screen_fraction: Annotated[
        float | None, option("Gate", "Share of the targets in the first stage.", metavar="F", default=0.25)
    ] = None,
    time: TimeOption = None,
    workers: WorkersOption = None,
    sandbox: SandboxOption = None,
    allow_unisolated: UnisolatedOption = None,
    cluster_address: Annotated[
        str | None, option("Where", "Run cells on this Dask scheduler.", "--cluster", metavar="ADDRESS")
    ] = None,
    evidence_root: Annotated[
        Path | None, option("Where", "Keep runs here, in place of runs/.", metavar="DIR")
    ] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
    # Discovery Loop's cron lines hold these. Runs never publish, and the ledger records all routing.
    no_publish: Annotated[bool, typer.Option("--no-publish", hidden=True)] = False,
    routing_journal: Annotated[str | None, typer.Option(hidden=True)] = None,
    routing_override: Annotated[bool, typer.Option("--routing-override", hidden=True)] = False,
) -> None:
    """Race candidates against the champion, and promote one if fresh pairs confirm it.

    Every flag can also be set in loop.toml, with underscores for dashes.
    """
    flags = {name: value for name, value in locals().items() if name not in _NOT_SETTINGS}
    flags |= {
        "disable_family": ",".join(disable_family or []) or None,
        "routing_override": routing_override or None,
    }
    _run(workspace, given(**flags), Output(json, quiet))


def _run(location: Path | None, flags: dict[str, object], output: Output) -> None:
    from nightloop.commands.dry_run import preview
    from nightloop.engine.setup.repeat import repeats_a_finished_run
    from nightloop.report.terminal.progress import watch
    from nightloop.report.terminal.summary import preview_summary, run_summary
    from nightloop.running import run_and_report
    from nightloop.store.workspace import Workspace

    workspace = Workspace.locate(location)
    settings = workspace.config.overridden(flags)
    if repeats_a_finished_run(workspace, settings, flags):
        output.note(f"The run {settings.run_id} had already finished. This is its result.")
    if settings.dry_run:
        plan = preview(workspace, settings)
        return output.finish(preview_summary(plan), plan.model_dump(mode="json"), needs_a_person=True)
    with watch(output.stderr, quiet=output.quiet) as watcher:
        launched = run_and_report(workspace, settings, watcher)
    result = launched.result
    shown, facts = run_summary(launched), result.model_dump(mode="json")
    return output.finish(shown, facts, result.exit_code, needs_a_person=bool(result.attention))
