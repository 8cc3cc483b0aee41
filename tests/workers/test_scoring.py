"""Verifying a cell's earlier answers, which give its curve."""

from types import SimpleNamespace

import pytest

from nightloop.workers import scoring
from nightloop.workers.pool import Answer, Outcome


@pytest.mark.parametrize(("verifier_seconds", "verified"), [(0.01, 12), (8, 2)])
def test_a_slow_verifier_is_not_run_on_every_answer(monkeypatch, verifier_seconds, verified):
    calls = []
    problem = SimpleNamespace(
        is_repository=False,
        hunts_records=False,
        evaluate=lambda instance, solution, seed: calls.append(solution) or solution,
    )
    monkeypatch.setattr(scoring, "monotonic", lambda: len(calls) * verifier_seconds, raising=False)
    answers = tuple(Answer(number / 2, str(number).encode()) for number in range(12))
    scored = scoring.score(problem, {}, 0, Outcome(answers, 12, None, 10, 10, "", "here", "here"))
    assert (scored.value, len(calls)) == (11, verified)
    assert scored.curve == tuple((number / 2, number) for number in range(12 - verified, 12))
