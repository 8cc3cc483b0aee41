"""The `loop` command: one file per command. Each imports what it needs when it runs, so --help is quick."""

from nightloop.cli.app import main

__all__ = ["main"]
