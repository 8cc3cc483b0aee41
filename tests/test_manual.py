"""The manual's links lead somewhere, and its reference keeps up with the command line."""

import re

import pytest
from typer.main import get_command

from nightloop.cli.app import app
from nightloop.engine.results.result import RunResult
from tests.support import ROOT

READMES = [ROOT / "README.md", ROOT / "best/README.md", ROOT / "runs/README.md"]
PAGES = [*READMES, *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    """The page without its code blocks, in which a comment would look like a heading."""
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    linked = page.parent / path if path else page
    return linked.exists() and (not anchor or anchor in anchors(linked))


def first_columns(page):
    return " ".join(re.findall(r"^\|([^|]+)\|", prose(ROOT / page), flags=re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_every_flag_of_loop_run_has_a_row_in_the_reference():
    options = get_command(app).commands["run"].params
    flags = {flag for option in options if not option.hidden for flag in option.opts}
    assert "--problem" in flags
    assert flags - set(re.findall(r"`(--[\w-]+)", first_columns("docs/reference/settings.md"))) == set()


def test_every_json_key_of_a_run_has_a_row_in_the_reference():
    keys = set(RunResult.model_json_schema(mode="serialization")["properties"])
    assert keys - set(re.findall(r"`(\w+)`", first_columns("docs/reference/output.md"))) == set()
