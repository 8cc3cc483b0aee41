"""Record hunting: the run of a problem whose goal is the best solution, which is its own proof."""
