"""What may be sent to a model, and what may be stored, outside a run."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from nightloop.config.secrets import redact
from nightloop.models import guard
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class Screen:
    workspace: Workspace
    folder: Path
    secrets: tuple[str, ...]
    concealed: Collection[str] = ()
    shown: Collection[str] = ()

    def sendable(self, prompt: str) -> str:
        """A user's paper may well name a concealed target, so such names are blanked before the check."""
        roots = (self.workspace.root, self.folder, Path.home())
        clean = guard.scrub(
            prompt, concealed=self.concealed, secrets=self.secrets, roots=roots, shown=self.shown
        )
        guard.check_prompt(
            clean, concealed=self.concealed, secrets=self.secrets, roots=roots, shown=self.shown
        )
        return clean

    def storable(self, text: str) -> str:
        text = redact(text.encode(errors="replace").decode(), self.secrets)
        return self.workspace.portable(text.replace(f"{self.folder}/", ""))
