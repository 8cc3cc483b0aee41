"""Helpers that several test folders share."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def benchmark_data(relative):
    """A path in the benchmark data, which is not part of the repository. Skips the test without it."""
    path = Path(os.environ.get("NIGHTLOOP_TEST_DATA", ROOT.parent / "shared" / "data")) / relative
    if not path.exists():
        pytest.skip(f"benchmark data {relative} is absent; set NIGHTLOOP_TEST_DATA to its folder")
    return path


def unavailable(reason):
    """Skip a test whose tool is missing, except in CI, where every tool is installed."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
