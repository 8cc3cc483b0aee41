"""Deleting what a workspace no longer needs, for `loop prune`."""
