"""The folder that is published: a workspace of its own, with submission files, a summary and checksums."""

import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from nightloop.engine.results.verify import Verification
from nightloop.errors import UsageError
from nightloop.files import read_tree, write_tree
from nightloop.problem.solutions import display_value, solution_suffix, solution_text
from nightloop.problem.solver import sha256
from nightloop.publish.summary import Submission, summary
from nightloop.report.publication.proposal import Publication, checksums
from nightloop.report.publication.solutions import released_instance
from nightloop.store.workspace import Workspace

CHECKSUMS = "SHA256SUMS"
_GIT_ATTRIBUTES = b"# These files are hashed, so git must never convert them.\n* -text -filter -ident\n"


@dataclass(frozen=True)
class Bundle:
    problem: str
    files: Mapping[str, bytes]

    @property
    def name(self) -> str:
        """The name depends on the contents, so that one bundle never replaces another."""
        return f"{self.problem}-{sha256(self.files[CHECKSUMS])[:12]}"

    def write(self, folder: Path) -> None:
        """Write the whole bundle or nothing, and never overwrite other files."""
        if folder.is_dir() and read_tree(folder) == self.files:
            return
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"{folder} already holds something else, and is untouched. Name another --out.")
        draft = folder.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            write_tree(draft, self.files)
            if folder.exists():  # it may be someone's current folder, so fill it rather than replace it
                shutil.copytree(draft, folder, dirs_exist_ok=True)
            else:
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def assemble(workspace: Workspace, publication: Publication, found: Verification) -> Bundle:
    submissions, left_out = _submissions(workspace, publication)
    files = {
        **publication.files,
        **{one.path: one.text.encode() for one in submissions},
        "README.md": summary(publication, submissions, left_out, found).encode(),
        ".gitattributes": _GIT_ATTRIBUTES,
    }
    return Bundle(publication.problem.name, {**files, CHECKSUMS: checksums(files).encode()})


def _submissions(workspace: Workspace, publication: Publication) -> tuple[list[Submission], list[str]]:
    """The solutions in the field's own format, and why any other has no such file."""
    problem, submissions, left_out = publication.problem, list[Submission](), list[str]()
    targets, suffix = workspace.targets(problem), solution_suffix(problem)
    for best in () if problem.is_repository else publication.solutions:
        try:
            instance = released_instance(targets, best)
            text = solution_text(problem, instance, best.solution, best.value, suffix)
        except ValueError as error:
            left_out.append(f"There is no submission file for {best.target}: {error}.")
        else:
            path = f"submissions/{quote(best.target, safe='')}{suffix}"
            submissions.append(Submission(best, path, display_value(problem, instance, best.value), text))
    return submissions, left_out
