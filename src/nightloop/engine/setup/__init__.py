"""Before a run starts: checking its inputs, and fixing them for good."""
