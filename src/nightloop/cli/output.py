"""Where a command's words go: progress to stderr, the result to stdout, and JSON last for programs."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

import typer

from nightloop.report.text import plain

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

LOG_WIDTH = 1000  # a log's reader wraps lines as they like


@dataclass
class Output:
    json: bool = False
    quiet: bool = False

    @cached_property
    def stderr(self) -> "Console":
        return _console(sys.stderr)

    def note(self, text: str) -> None:
        if not self.quiet:
            self.stderr.print(plain(text))

    def finish(
        self,
        shown: "RenderableType",
        result: Mapping[str, object],
        exit_code: int = 0,
        *,
        needs_a_person: bool = False,
    ) -> None:
        """Show the result, and leave with `exit_code` unless it is 0. A string is shown as plain text."""
        if not self.quiet or exit_code or needs_a_person:
            _show(shown, sys.stderr if self.json else sys.stdout)
        self._print_json(result, silent=self.quiet and not exit_code and not needs_a_person)
        if exit_code:
            raise typer.Exit(exit_code)

    def fail(self, message: str, exit_code: int) -> int:
        print(f"loop: {plain(message)}", file=sys.stderr)
        self._print_json({"ok": False, "status": "error", "error": message}, silent=False)
        return exit_code

    def _print_json(self, result: Mapping[str, object], *, silent: bool) -> None:
        if self.json or not (sys.stdout.isatty() or silent):
            import json

            print(json.dumps(result, default=str), flush=True)


def _show(shown: "RenderableType", stream: TextIO) -> None:
    if isinstance(shown, str):
        print(plain(shown), file=stream)
        return
    console = _console(stream)
    with console.capture() as captured:
        console.print(shown)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), file=stream)


def _console(stream: TextIO) -> "Console":
    from nightloop.report.terminal.console import PlainConsole

    width = None if stream.isatty() else LOG_WIDTH
    return PlainConsole(file=stream, width=width, markup=False, highlight=False, emoji=False)
