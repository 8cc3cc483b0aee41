"""What a run found: its result, its evidence, and the recheck of both."""
