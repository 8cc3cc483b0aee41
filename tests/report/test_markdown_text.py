import pytest

from nightloop.report.text import markdown_text
from nightloop.study.paper.document import escaped, prose_as_text


@pytest.mark.parametrize("escape", [markdown_text, escaped])
def test_a_name_cannot_become_mathematics_or_emphasis(escape):
    assert escape("$a$ __init__ ~b~ &lt; \u202e") == r"\$a\$ \_\_init\_\_ \~b\~ \&lt; ?"


def test_a_models_prose_keeps_its_code_placeholders_and_citations():
    kept = r"`a_b$` {{run.race_gain}} [@my_notes.md] \$ *so*"
    assert prose_as_text(f"$x$ _y_ {kept}") == rf"\$x\$ \_y\_ {kept}"
