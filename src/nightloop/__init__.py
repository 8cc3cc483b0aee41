"""nightloop improves optimisation solvers overnight and promotes only what it can prove.

The names in `__all__` are the public Python API. Every submodule is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nightloop.errors import BusyError, DamagedError, MachineError, NightloopError, ProblemError, UsageError

__all__ = [
    "BusyError",
    "Comparison",
    "DamagedError",
    "MachineError",
    "NightloopError",
    "Preview",
    "ProblemError",
    "RunResult",
    "SolveResult",
    "UsageError",
    "VerifyResult",
    "compare",
    "run",
    "solve",
    "verify",
]

if TYPE_CHECKING:
    from nightloop.api import (
        Comparison,
        Preview,
        RunResult,
        SolveResult,
        VerifyResult,
        compare,
        run,
        solve,
        verify,
    )
else:

    def __getattr__(name: str) -> object:
        """Import the API at its first use, so that `import nightloop` and `loop --help` stay quick."""
        if name in __all__:
            return getattr(import_module("nightloop.api"), name)
        raise AttributeError(f"module 'nightloop' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
