"""A study's questions wait for a provider that is down. The replies are scripted."""

import pytest

from nightloop.models.budget import Budget
from nightloop.models.choice import choose_models
from nightloop.models.guard import guard_for
from nightloop.models.roles import GAPS
from nightloop.store.workspace import Workspace
from nightloop.study.asking import Asker, NoProvider, Question
from nightloop.study.folder import StudyFolder


@pytest.fixture
def ask(inline_toy, monkeypatch, tmp_path):
    monkeypatch.setattr("nightloop.models.routing.BACK_OFF_SECONDS", (0.01, 0.01))
    monkeypatch.setattr("nightloop.models.routing.RETRY_SECONDS", (0.01,))
    monkeypatch.setattr("nightloop.models.outages.PATIENCE_SECONDS", 0.01)

    def ask(**waiting):
        toy = inline_toy()
        toy.add_provider("one", price="{}", gaps=["exit 69"] * 5 + ["Fine."])
        workspace = Workspace.locate(toy.root)
        choice = choose_models(workspace.config.providers)
        asker = Asker(
            StudyFolder(tmp_path / "study").read_log(), choice, Budget("study", 1, None), None, **waiting
        )
        return asker.ask(Question("key", GAPS, "Any gaps?"), str.strip, guard_for(workspace, choice)).value

    return ask


def test_a_question_waits_for_as_long_as_it_may(ask):
    assert ask(wait_minutes=60) == "Fine."


def test_with_no_deadline_it_gives_up_and_says_why(ask):
    with pytest.raises(NoProvider, match="no deadline"):
        ask()


def test_a_pause_or_a_stop_ends_the_wait(ask):
    def stop():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        ask(wait_minutes=60, obey_control=stop)
