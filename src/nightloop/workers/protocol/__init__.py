"""The harness that runs a solver inside its sandbox, and the host's side of talking to it."""
