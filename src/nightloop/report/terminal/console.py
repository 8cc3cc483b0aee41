"""The console through which every table and live display reaches a terminal."""

from collections.abc import Iterable
from typing import Any

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from nightloop.report.text import plain


class PlainConsole(Console):
    """Shows control characters as text, so that no view has to remember to."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(plain(text), **options)

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        if isinstance(renderable, Table):  # Its columns must be measured with what will be shown.
            for cell in (cell for column in renderable.columns for cell in column.cells):
                if isinstance(cell, Text):
                    cell.plain = plain(cell.plain)
        for segment in super().render(renderable, options):
            is_safe = segment.control or segment.text.isprintable()
            yield segment if is_safe else Segment(plain(segment.text), segment.style)
