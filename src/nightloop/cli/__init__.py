"""The `loop` command."""
