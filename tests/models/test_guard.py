from pathlib import Path

import pytest

from nightloop.models.guard import PromptRefused, check_prompt, scrub

PRIVATE = {
    "concealed": ["e", "103", "large", "X-n502-k39", "glass4", "grid14"],
    "secrets": ["dummy-key-12345"],
    "roots": [Path("/srv/my workspace")],
}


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
        check_prompt(text, **PRIVATE)
    assert private not in str(caught.value)
    clean = scrub(text, **PRIVATE)
    assert clean.startswith("could not open") and private not in clean
    check_prompt(clean, **PRIVATE)


def test_ordinary_words_and_longer_names_pass():
    text = "e = 103 is large for hourglass4, glass42 and X-n502-k390"
    check_prompt(text, **PRIVATE)
    assert scrub(text, **PRIVATE) == text


def test_a_development_name_may_contain_a_concealed_one():
    check_prompt("grid14-api", shown=["grid14-api"], **PRIVATE)
    with pytest.raises(PromptRefused):
        check_prompt("grid14-api and grid14", shown=["grid14-api"], **PRIVATE)
