"""Filling templates. Every string is escaped, and loses its secrets, local paths and control characters."""

import base64
import hashlib
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from nightloop.config.secrets import configured_secrets, redact
from nightloop.report import text
from nightloop.report.outline import moment
from nightloop.store.workspace import Workspace

TEMPLATES = Path(__file__).parent / "templates"
MAX_DIFF_LINES = 3000

_FOLDERS_OF_A_PATH = re.compile(r"(?<![^\s\"'(=])/(?:[\w.@+-]+/)+(?=[\w.])")


class Renderer:
    def __init__(self, workspace: Workspace, *more_templates: Path) -> None:
        self._workspace = workspace
        self._secrets = configured_secrets(workspace.config.providers.values())
        style = (TEMPLATES / "style.css").read_text(encoding="utf-8")
        self.policy = f"default-src 'none'; base-uri 'none'; img-src data:; style-src '{_source_hash(style)}'"
        """A Content-Security-Policy that allows only what the page holds."""
        self._environment = Environment(
            loader=FileSystemLoader([*more_templates, TEMPLATES]),
            autoescape=True,
            finalize=self._shown,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        wording = (text.counted, text.duration, text.money, text.number, text.percent, text.short)
        self._environment.filters |= {word.__name__: word for word in wording}
        self._environment.filters |= {"diff_lines": self._diff_lines, "gap": _gap, "moment": moment}
        self._environment.globals |= {"style": Markup(style), "policy": self.policy}

    def render(self, template: str, **values: object) -> str:
        return self._environment.get_template(template).render(values)

    def _shown(self, value: object) -> object:
        if isinstance(value, float):
            return round(value, 2)
        if isinstance(value, str) and not isinstance(value, Markup):
            return _FOLDERS_OF_A_PATH.sub(".../", self._cleaned(value))
        return value

    def _cleaned(self, words: str) -> str:
        return text.plain(self._workspace.portable(redact(words, self._secrets)))

    def _diff_lines(self, diff: str, most: int = MAX_DIFF_LINES) -> list[tuple[str, Markup]]:
        """Return each line with its kind.

        Only the workspace's and the home folder's paths are shortened, because a reader must see which other
        files the code opens.
        """
        lines = self._cleaned(diff).removesuffix("\n").split("\n")
        if (more := len(lines) - most) > 0:
            lines[most:] = [f"@@ {text.counted(more, 'more line')}: `loop show` prints them @@"]
        return [(_kind_of(line), Markup.escape(line)) for line in lines]


def _gap(share: float | None) -> str:
    """A gap is shown without a plus sign, which would make it look like a gain."""
    return text.percent(share).removeprefix("+")


def _kind_of(line: str) -> str:
    if line.startswith(("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null", "@@")):
        return "hunk"
    return {"+": "add", "-": "cut"}.get(line[:1], "same")


def _source_hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
