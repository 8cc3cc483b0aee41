"""Runs as a terminal shows them: while they work, when they end, and in `loop show`."""
