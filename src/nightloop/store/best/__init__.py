"""best/: the champions and the best solutions, with the solvers that found them."""
