"""Importing a problem's trusted code by path."""

import importlib
import sys
import uuid
from pathlib import Path
from types import ModuleType


def import_from_folder(folder: Path, module: str = "problem") -> ModuleType:
    """Import `folder/module.py` inside a package of its own, so that two problems never share a name."""
    package = ModuleType(f"nightloop_problem_{uuid.uuid4().hex}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    return importlib.import_module(f"{package.__name__}.{module}")
