"""nightloop improves optimisation solvers overnight and promotes only what it can prove."""
