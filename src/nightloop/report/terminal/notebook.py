"""A lab notebook for the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from nightloop.report.notebook import Entry, Notebook
from nightloop.report.text import counted, plain

MAX_LINES = 24
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def shown_notebook(notebook: Notebook, *, whole: bool) -> RenderableType:
    """Unless it is wanted `whole`, each long text and diff is cut."""
    title = plain(f"Lab notebook {notebook.id}: {notebook.provider} as {notebook.role}")
    parts: list[RenderableType] = [Text.assemble((title, "bold"), (f"  {notebook.summary}", "dim"))]
    for number, entry in enumerate(notebook.turns, 1):
        parts.append(Text.assemble((f"\nTurn {number}", "bold"), (f"  {entry.spent}", "dim")))
        parts += (Padding(part, (0, 0, 0, indent), expand=False) for indent, part in _entry(entry, whole))
    return Group(*parts, Text(f"\n{plain(notebook.ending)}", style="bold"))


def coloured(diff: str) -> Text:
    lines = plain(diff).removesuffix("\n").split("\n")
    return Text("\n").join(Text(line, style=_DIFF_STYLES.get(line[:1], "")) for line in lines)


def _entry(entry: Entry, whole: bool) -> Iterator[tuple[int, Text]]:
    """Yield each part with its indent."""

    def fitted(words: str) -> str:
        lines = plain(words).strip("\n").split("\n")
        if not whole and len(lines) > MAX_LINES + 1:
            half = MAX_LINES // 2
            lines[half:-half] = [f"... {counted(len(lines) - MAX_LINES, 'more line')} ..."]
        return "\n".join(lines)

    if entry.said:
        yield 2, Text(fitted(entry.said))
    if entry.diff:
        yield 4, coloured(fitted(entry.diff))
    for each in entry.experiments:
        yield 2, Text.assemble((f"> {plain(each.tool)} ", "bold cyan"), (fitted(each.arguments), "cyan"))
        yield 4, Text(fitted(each.output or "(no result)"), style="red" if each.failed else "")
        if each.answered_in:
            yield 4, Text(f"It worked that out in {each.answered_in}.", style="dim")
        if each.diff:
            yield 4, coloured(fitted(each.diff))
    if entry.remark:
        yield 2, Text(fitted(entry.remark), style="yellow")
