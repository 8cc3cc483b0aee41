"""The list of commands, and the one place where an error becomes a message and an exit status."""

import signal
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated

import typer

from nightloop.cli import (
    approve,
    calibrate,
    check,
    dashboard,
    data,
    doctor,
    export,
    importing,
    init,
    mcp,
    new,
    night,
    pause,
    problems,
    prune,
    publish,
    repair,
    report,
    resume,
    revise,
    rollback,
    run,
    schedule,
    score,
    show,
    solve,
    status,
    stop,
    study,
    trial,
    verify,
)
from nightloop.cli.help import GroupedCommands, GroupedOptions
from nightloop.cli.output import Output
from nightloop.cli.streams import lost_output, prepare_streams
from nightloop.errors import NightloopError, describe_os_error

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Improve and solve": [
        run.run,
        trial.try_,
        solve.solve,
        score.score,
        verify.verify,
        calibrate.calibrate,
        study.study,
        mcp.mcp,
    ],
    "Set up": [init.init, doctor.doctor, problems.problems, new.new, importing.import_, check.check],
    "Unattended": [
        night.night,
        schedule.schedule,
        status.status,
        pause.pause,
        resume.resume,
        stop.stop,
        prune.prune,
    ],
    "The morning after": [
        report.report,
        show.show,
        dashboard.dashboard,
        approve.approve,
        publish.publish,
        revise.revise,
        export.export,
        rollback.rollback,
        repair.repair,
    ],
}

app = typer.Typer(
    cls=GroupedCommands,
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for panel, commands in COMMANDS.items():
    for command in commands:
        name = command.__name__.removesuffix("_")  # Python keeps the names `try` and `import` for itself
        app.command(name, cls=GroupedOptions, rich_help_panel=panel)(command)
app.add_typer(data.app, name="data", rich_help_panel="Set up")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"nightloop {version('nightloop')}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Improve optimisation solvers overnight, and promote only what fresh evidence confirms.

    Start with: loop run --problem cvrp
    """


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = _with_command_first(list(sys.argv[1:] if arguments is None else arguments))
    prepare_streams()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    output = Output(json="--json" in arguments, quiet="--quiet" in arguments)
    exit_code = _run(arguments, output)
    if error := lost_output():
        return output.fail(f"The output could not be written: {error.strerror}.", exit_code or 1)
    return exit_code


def _run(arguments: list[str], output: Output) -> int:
    try:
        return int(app(arguments or ["--help"], prog_name="loop", standalone_mode=False) or 0)
    except NightloopError as error:
        return output.fail(str(error), error.exit_code)
    except typer.TyperException as error:
        return output.fail(_usage_message(error, arguments), 2)
    except OSError as error:
        return output.fail(describe_os_error(error), 1)
    except (KeyboardInterrupt, typer.Abort):
        return output.fail("Interrupted.", 1)


def _usage_message(error: typer.TyperException, arguments: list[str]) -> str:
    """Typer names the option, but not the value that it could not read."""
    flags = getattr(getattr(error, "param", None), "opts", ())
    words = [word for argument in arguments for word in argument.split("=", 1)]
    given = "".join(f" (got {value!r})" for flag, value in pairwise(words) if flag in flags)
    return f"{error.format_message().rstrip('.')}{given}. See --help."


def _with_command_first(arguments: list[str]) -> list[str]:
    """Shared options may come before the command, and flags with no command mean `run`."""
    shared: list[str] = []
    while arguments and arguments[0].partition("=")[0] in ("--workspace", "--json", "--quiet"):
        count = 2 if arguments[0] == "--workspace" else 1
        shared, arguments = shared + arguments[:count], arguments[count:]
    if arguments and arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version"):
        arguments = ["run", *arguments]
    return arguments + shared if arguments or not shared else ["run", *shared]
