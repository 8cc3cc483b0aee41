"""The built-in author, which searches a solver's `# tune:` constants by Bayesian optimisation."""

from nightloop.search.memory import Tuning
from nightloop.search.tunables import Tunable, tunables
from nightloop.search.tuner.proposing import propose, tuning_of

__all__ = ["Tunable", "Tuning", "propose", "tunables", "tuning_of"]
