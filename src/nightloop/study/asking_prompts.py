"""The two texts that go with any question of a study or a paper, whatever it asks."""

from nightloop.search.prompts.renderer import Templates

MAX_CORRECTION_BYTES = 12_000

_TEMPLATES = Templates("nightloop.study")

SYSTEM = _TEMPLATES.text("system.md")


def correction(reply: str, fault: str) -> str:
    """Returns the section that is added to a question when its last reply could not be used."""
    reply_bytes = MAX_CORRECTION_BYTES - 2_000  # The rest is for the fault and the template's own words.
    return _TEMPLATES.render("correction.md", reply=reply, reply_bytes=reply_bytes, fault=fault)
