"""The run: a small driver and one file per step."""
