"""Sets the paper's Markdown as a PDF, with Typst.

All text reaches Typst inside string literals, so nothing that a model or a catalogue wrote can be run.
"""

import re
from importlib.util import find_spec
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from nightloop.errors import NightloopError, UsageError
from nightloop.files import write_atomically

PDF = "paper.pdf"

_STYLE = """\
#set page(paper: "a4", margin: 2.4cm, numbering: "1")
#set text(size: 10.5pt, lang: "en")
#set par(justify: true)
#show heading: set block(above: 1.4em, below: 0.8em)
#show quote: set block(above: 0.9em, below: 1.1em)
#show link: set text(fill: rgb("#1f4e85"))
#show table: set text(size: 8.5pt)
#show table: set par(justify: false)
#show table.cell.where(y: 0): strong
#set table(stroke: (_, y) => if y == 0 { (bottom: 0.6pt) }, inset: (x: 5pt, y: 3.5pt))
"""
_WRAPPERS = {"strong": "strong", "em": "emph", "blockquote": "quote.with(block: true)", "paragraph": "block"}


def require_typesetter() -> None:
    if find_spec("typst") is None:
        raise UsageError("--pdf needs the typesetter Typst. Install it with: pip install 'nightloop[pdf]'")


def typeset(markdown: Path) -> Path:
    """Write the PDF beside the Markdown file, and return its path."""
    import typst

    tree = SyntaxTreeNode(MarkdownIt("js-default").parse(markdown.read_text(encoding="utf-8")))
    source = f"{_STYLE}#{_content(tree)}".encode()
    try:
        data = typst.compile(source, root=str(markdown.parent))  # type: ignore[type-var]
    except typst.TypstError as error:
        raise NightloopError(f"{markdown} is written, but Typst could not set it: {error}") from error
    write_atomically(markdown.with_name(PDF), data)
    return markdown.with_name(PDF)


def _content(node: SyntaxTreeNode) -> str:
    return "[" + "".join(f"#({_expression(child)})" for child in node.children) + "]"


def _expression(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            return _string(node.content)
        case "softbreak" | "hardbreak":
            return '" "'
        case "code_inline" | "code_block" | "fence":
            return f"raw({_string(node.content)})"
        case "heading" if node.tag == "h1":
            return f"title({_content(node)})"
        case "heading":
            return f"heading(level: {int(node.tag[1]) - 1}, {_content(node)})"
        case "bullet_list" | "ordered_list":
            return f"{'list' if node.type == 'bullet_list' else 'enum'}({_each(node.children)})"
        case "table":
            head, *rows = (row.children for part in node.children for row in part.children)
            cells = [cell for row in rows for cell in row]
            return f"table(columns: {len(head)}, table.header({_each(head)}), {_each(cells)})"
        case "image" if re.fullmatch(r"figures/[\w.-]+", str(node.attrs["src"])):
            return f"align(center, image({_string(str(node.attrs['src']))}, width: 90%))"
        case "link" if str(node.attrs["href"]).startswith("https://"):
            return f"link({_string(str(node.attrs['href']))}, {_content(node)})"
        case kind if kind in _WRAPPERS:
            return f"{_WRAPPERS[kind]}({_content(node)})"
    return _content(node)


def _each(nodes: list[SyntaxTreeNode]) -> str:
    return ", ".join(map(_content, nodes))


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
