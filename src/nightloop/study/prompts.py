"""What a study asks of models. The text is in `templates/`. Nothing here has seen a confirmation.

Each question starts with a `context`, which is the text that `background` returns.
"""

from collections.abc import Mapping, Sequence

from nightloop.literature.ranking import excerpts
from nightloop.problem.scaffold import TEMPLATE_FILES, template
from nightloop.search.briefing import MAX_BRIEF_BYTES
from nightloop.search.prompts.renderer import Templates
from nightloop.search.quoting import as_data, fenced
from nightloop.study.events import Direction
from nightloop.study.statement import MAX_STATEMENT_BYTES

MAX_REFERENCE_BYTES = 60_000


def _quoted(direction: Direction) -> str:
    return as_data(f"{direction.title}: {direction.hypothesis}", 3_000)


def _listing(files: Mapping[str, bytes]) -> str:
    listings = [f"FILE: {name}\n{fenced(data.decode(errors='replace'))}" for name, data in files.items()]
    return "\n\n".join(listings)


_TEMPLATES = Templates("nightloop.study", quoted=_quoted, listing=_listing)


def background(statement: str, references: Mapping[str, str], brief: str = "", about: str = "") -> str:
    """Of long references it shows the passages that bear on `about`, or else on the statement."""
    return _TEMPLATES.render(
        "background.md",
        statement=statement,
        statement_bytes=2 * MAX_STATEMENT_BYTES,
        brief=brief,
        brief_bytes=MAX_BRIEF_BYTES,
        references=excerpts(references, about or statement, MAX_REFERENCE_BYTES),
        reference_bytes=MAX_REFERENCE_BYTES,
    )


def gaps(context: str) -> str:
    return _TEMPLATES.render("gaps.md", context=context)


def draft(context: str) -> str:
    return _TEMPLATES.render("draft.md", context=context, example=template(), file_names=TEMPLATE_FILES)


def redraft(context: str, files: Mapping[str, bytes], objection: str) -> str:
    return _TEMPLATES.render(
        "redraft.md", context=context, files=files, objection=objection, file_names=TEMPLATE_FILES
    )


def attack(context: str, files: Mapping[str, bytes]) -> str:
    return _TEMPLATES.render("attack.md", context=context, files=files)


def directions(context: str, champion: str, count: int) -> str:
    return _TEMPLATES.render("directions.md", context=context, champion=champion, count=count)


def novelty(context: str, direction: Direction, kept: Sequence[Direction]) -> str:
    return _TEMPLATES.render("novelty.md", context=context, direction=direction, kept=kept)


def reframe(context: str, direction: Direction, reason: str) -> str:
    return _TEMPLATES.render("reframe.md", context=context, direction=direction, reason=reason)
