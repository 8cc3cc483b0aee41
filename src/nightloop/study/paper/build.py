"""Writing a paper's files: the Markdown, its figures, its notebook and its BibTeX."""

import os
from collections.abc import Iterator
from pathlib import Path

from nightloop.files import write_tree
from nightloop.models import roles
from nightloop.models.guard import Guard
from nightloop.problem.solver import sha256
from nightloop.search.user_notes import MAX_NOTES_BYTES
from nightloop.stats.confirmation import wealth_path
from nightloop.stats.gain import finite
from nightloop.study.asking import Asker, NoMoney, Question, Unusable, with_notes
from nightloop.study.asking_prompts import SYSTEM
from nightloop.study.paper import prose
from nightloop.study.paper.citations import bibtex
from nightloop.study.paper.document import bibliography, markdown
from nightloop.study.paper.escaping import escaped
from nightloop.study.paper.facts import decided
from nightloop.study.paper.notebook import notebook
from nightloop.study.paper.subject import Source, Subject
from nightloop.study.paper.typeset import PDF

PAPER = "paper.md"
NOTEBOOK = "paper.ipynb"
BIBLIOGRAPHY = "references.bib"
CALLS_IN_HAND = 2


def kept_for_prose(asker: Asker) -> float:
    """Enough for the prose and a correction, at their worst."""
    size = len(SYSTEM) + prose.MAX_PROMPT_BYTES + 2 * MAX_NOTES_BYTES
    dearest = max(asker.client.worst_case(name, size) for name in asker.client.choice.authors)
    return CALLS_IN_HAND * dearest


def ask_for_prose(subject: Subject, asker: Asker, guard: Guard) -> prose.Prose:
    prompt = prose.prompt(subject)
    question = Question(f"paper/{sha256(prompt.encode())[:16]}", roles.PAPER, prompt)
    question = with_notes(question, guard.workspace, subject.problem)
    try:
        answer = asker.ask(question, lambda reply: prose.read_sections(reply, subject), guard)
    except NoMoney:
        return prose.template_prose(subject, "no call to a model fitted the budget")
    except Unusable as error:
        raise Unusable(f"The paper was not built. {error} Repeat the command to ask again.") from error
    return prose.Prose(
        answer.value,
        f"A model wrote the prose of the abstract, the introduction and the discussion (provider "
        f"{escaped(answer.by.provider)}, {escaped(answer.by.model or answer.by.family)}). It saw how each "
        "experiment ended, but no measurement. The rest is a fixed template, and every number is filled in "
        "from the ledgers.",
    )


def build(subject: Subject, written: prose.Prose, folder: Path) -> Path:
    paths = {
        source.key: Path(os.path.relpath(source.path.resolve(), folder.resolve())).as_posix()
        for source in subject.sources
    }
    figures = dict(figure for source in subject.sources for figure in _figures(source))
    files = {f"figures/{name}": image for name, image in figures.items()}
    files[NOTEBOOK] = notebook(subject, paths)
    if papers := bibliography(subject, written):
        files[BIBLIOGRAPHY] = bibtex(papers).encode()
    files[PAPER] = markdown(subject, written, paths, figures).encode()  # last, so that it marks a whole build
    for outdated in (BIBLIOGRAPHY, PDF):
        (folder / outdated).unlink(missing_ok=True)
    write_tree(folder, files)
    return folder / PAPER


def _figures(source: Source) -> Iterator[tuple[str, bytes]]:
    from nightloop.study.paper.figures import confirmation_figure, race_figure

    state = source.state
    if state is None:
        return
    if raced := {one.name: finite(one.gains) for one in state.candidates.values() if one.gains}:
        yield f"{source.key}-race.png", race_figure(raced)
    for confirmation in decided(state):
        plan, gains = confirmation.opened.plan, state.gains(confirmation)
        image = confirmation_figure(finite(gains, plan.cap), wealth_path(plan, gains), plan.threshold)
        yield f"{source.key}-confirmation-{confirmation.opened.candidate}.png", image
