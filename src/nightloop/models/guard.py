"""The guard keeps secrets, local paths and concealed names out of what is sent to a model or stored."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nightloop.config.secrets import (
    catalogue_secrets,
    configured_secrets,
    find_local_path,
    find_secret,
    notice_secrets,
    redact,
)
from nightloop.errors import NightloopError
from nightloop.models.choice import ModelChoice
from nightloop.problem.solver import Solver
from nightloop.store.workspace import Workspace

HIDDEN_NAME = "[name]"


class PromptRefused(NightloopError):
    """A prompt holds something that must not be sent. The message never repeats it."""

    def __init__(self, what: str) -> None:
        self.what = what
        super().__init__(
            f"The prompt was not sent, because it holds {what}. "
            "Look in the problem's brief.md, your notes and the solver's source."
        )


@dataclass(frozen=True)
class Guard:
    """Prompts are built from development data alone, so this is a second line of defence."""

    workspace: Workspace
    secrets: Collection[str]
    concealed: Collection[str] = ()
    shown: Collection[str] = ()
    """The development targets. One may contain a concealed name, as `grid14-api` contains `grid14`."""
    folder: Path | None = None
    """Another local folder to keep private, such as a study's."""
    users_own: Mapping[str, bytes] = field(default_factory=dict)
    """A repository's files. A candidate is not blamed for one that it leaves alone, which may go unshown."""

    def check(self, text: str) -> None:
        """Raise PromptRefused if the text holds anything that must not be sent."""
        if secret := find_secret(text, self.secrets):
            raise PromptRefused(f"a secret ({secret})")
        if path := find_local_path(text, self._roots):
            raise PromptRefused(path)
        if without_names(text, self.concealed, self.shown) != text:
            raise PromptRefused("the name of a concealed target")

    def may_show(self, solver: Solver) -> bool:
        return self._passes(data for path, data in solver.files.items() if self.users_own.get(path) != data)

    def _passes(self, files: Iterable[bytes]) -> bool:
        try:
            self.check(b"\n".join(files).decode(errors="replace"))
        except PromptRefused:
            return False
        return True

    def scrub(self, text: str) -> str:
        """Return the text without anything that `check` would refuse."""
        present = [root for root in self._roots if find_local_path(text, [root])]
        folders = [str(folder) for root in present for folder in (root.absolute(), root.resolve())]
        return without_names(redact(text, [*self.secrets, *folders]), self.concealed, self.shown)

    def scrubbed_solver(self, solver: Solver) -> Solver:
        """A copy of a draft that can be shown. It may not run as the draft does."""
        if self._passes(solver.files.values()):
            return solver
        texts = {path: self.scrub(data.decode(errors="replace")) for path, data in solver.files.items()}
        return Solver({path: text.encode() for path, text in texts.items()})

    def storable(self, text: str) -> str:
        """Return the text without secrets and local paths. A user may read concealed names, so those stay."""
        text = redact(text.encode(errors="replace").decode(), self.secrets)
        if self.folder:
            text = text.replace(f"{self.folder}/", "")
        return self.workspace.portable(text)

    @property
    def _roots(self) -> list[Path]:
        return [root for root in (self.workspace.root, self.folder, Path.home()) if root]


def without_names(text: str, concealed: Collection[str], shown: Collection[str]) -> str:
    hidden = set(filter(is_distinctive, concealed))
    if not hidden:
        return text
    allowed = set(filter(is_distinctive, shown)) - hidden
    names = "|".join(map(re.escape, sorted(hidden | allowed, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{names})(?!\w)", re.IGNORECASE)
    return pattern.sub(lambda found: found[0] if found[0] in allowed else HIDDEN_NAME, text)


def guard_for(
    workspace: Workspace,
    choice: ModelChoice,
    concealed: Collection[str] = (),
    shown: Collection[str] = (),
    folder: Path | None = None,
) -> Guard:
    """A guard for the keys of every provider that is configured or chosen, and for the notices' URLs."""
    secrets = configured_secrets([*workspace.config.providers.values(), *choice.providers.values()])
    secrets += catalogue_secrets(workspace.config.literature)
    return Guard(workspace, secrets + notice_secrets(workspace.config.night), concealed, shown, folder)


def is_distinctive(name: str) -> bool:
    """Whether a name is unlikely to turn up by chance in code or prose, as `e`, `103` and `large` would."""
    if not re.search(r"[^\W\d_]", name):
        return False
    if re.search(r"\d", name):
        return len(name) >= 5
    return len(name) >= (8 if re.search(r"[-_.]", name) else 14)
