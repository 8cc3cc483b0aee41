from dataclasses import replace
from pathlib import Path

import pytest

from nightloop.models.guard import Guard, PromptRefused
from nightloop.store.workspace import Workspace

GUARD = Guard(
    Workspace(Path("/srv/my workspace")),
    secrets=["dummy-key-12345"],
    concealed=["e", "103", "large", "X-n502-k39", "glass4", "grid14"],
)


@pytest.mark.parametrize(
    ("private", "kind"),
    [
        ("X-n502-k39", "concealed"),
        ("GLASS4", "concealed"),
        ("dummy-key-12345", "secret"),
        ("/srv/my workspace", "local path"),
    ],
)
def test_private_text_is_refused_until_it_is_scrubbed(private, kind):
    text = f"could not open '{private}.txt' twice: {private}"
    with pytest.raises(PromptRefused, match=kind) as caught:
        GUARD.check(text)
    assert private not in str(caught.value)
    clean = GUARD.scrub(text)
    assert clean.startswith("could not open") and private not in clean
    GUARD.check(clean)


def test_ordinary_words_and_longer_names_pass():
    text = "e = 103 is large for hourglass4, glass42 and X-n502-k390"
    GUARD.check(text)
    assert GUARD.scrub(text) == text


def test_a_development_name_may_contain_a_concealed_one():
    replace(GUARD, shown=["grid14-api"]).check("grid14-api")
    with pytest.raises(PromptRefused):
        replace(GUARD, shown=["grid14-api"]).check("grid14-api and grid14")
