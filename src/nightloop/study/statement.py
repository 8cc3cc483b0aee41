"""Reads the user's statement and references, and checks that a resumed study still has the same ones."""

import re
from dataclasses import dataclass

from nightloop.config.tables import did_you_mean, read_text
from nightloop.errors import UsageError
from nightloop.literature.cache import Cache
from nightloop.literature.references import Reference, is_pdf, read_reference, reference_files
from nightloop.problem.finding import problem_folders
from nightloop.problem.solver import sha256
from nightloop.store.workspace import Workspace
from nightloop.study.events import Opened
from nightloop.study.folder import StudyFolder

MAX_STATEMENT_BYTES = 40_000

_PROBLEM_LINE = re.compile(
    r"^[ *_-]*problem[*_]*:[ *`\"']*([A-Za-z0-9][\w-]*)[ *`\"'.]*$", re.I | re.M | re.A
)


@dataclass(frozen=True)
class Material:
    statement: str
    references: dict[str, Reference]


def read_material(workspace: Workspace, folder: StudyFolder) -> Material:
    if not folder.statement.is_file():
        raise UsageError(f"There is no {folder.statement}. Write the question there, in plain words.")
    statement = read_text(folder.statement)
    if not statement.strip():
        raise UsageError(f"{folder.statement} is empty. Write the question there, in plain words.")
    if len(statement.encode()) > MAX_STATEMENT_BYTES:
        raise UsageError(
            f"{folder.statement} is longer than {MAX_STATEMENT_BYTES:,} bytes. Move details to references/."
        )
    files, cache = reference_files(folder.references), Cache.of(workspace)
    return Material(statement, {name: read_reference(name, path, cache) for name, path in files.items()})


def text_hash(text: str) -> str:
    return sha256(text.encode())


def require_unchanged(folder: StudyFolder, opened: Opened, material: Material) -> None:
    before = {f"references/{name}": each for name, each in opened.references.items()}
    now = {f"references/{name}": each.hash for name, each in material.references.items()}
    before[folder.statement.name], now[folder.statement.name] = (
        opened.statement,
        text_hash(material.statement),
    )
    for name in sorted({*before, *now}):
        if name not in before:
            change = "is new. Remove it"
        elif name not in now or now[name] != before[name].hash:
            copy = "" if is_pdf(name) else f" from record/blobs/{before[name].text}"
            change = f"has changed. Restore it{copy}"
        else:
            continue
        raise UsageError(
            f"The study cannot be resumed: {name} {change}, or move {folder.record} away to begin anew."
        )


def choose_problem(
    workspace: Workspace, folder: StudyFolder, statement: str, flag: object
) -> tuple[str, bool]:
    """Returns the problem's name, and whether it has yet to be drafted."""
    existing = problem_folders(workspace.problems)
    if flag:
        return workspace.problem(str(flag)).name, False
    if line := _PROBLEM_LINE.search(statement):
        if line[1] not in existing and (hint := did_you_mean(line[1], existing)):
            raise UsageError(
                f"{folder.statement.name} names the problem {line[1]!r}, which does not exist.{hint} "
                "To have a new one drafted, give it a name less like that one."
            )
        return line[1], line[1] not in existing
    mentioned = [name for name in existing if f"`{name}`" in statement]
    if len(mentioned) > 1:
        raise UsageError(f"{folder.statement.name} names {' and '.join(mentioned)}. Choose with --problem.")
    if mentioned:
        return mentioned[0], False
    name = slug(folder.path.name)
    while name in existing:
        name += "-new"
    return name, True


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or "study"


def title_of(statement: str) -> str:
    heading = re.search(r"^#+ +(.+)$", statement, re.MULTILINE)
    return heading[1] if heading else ""
