"""Fills in the Jinja templates that hold the text of every prompt.

A template reads as the model will see it, with two exceptions. A line that holds only a `{% tag %}` leaves
nothing behind, and a backslash at the end of a line joins it to the next, so that paragraphs can be wrapped.

Text from users and models is only ever a value in a template. It is never rendered as a template itself.
"""

from collections.abc import Callable
from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING

from nightloop.search.quoting import as_data, clip, fenced, one_line

if TYPE_CHECKING:
    from jinja2 import Environment


class Templates:
    """The files in a package's `templates` folder. They can use the quoting functions and `filters`."""

    def __init__(self, package: str, **filters: Callable[..., str]) -> None:
        self._folder = files(package) / "templates"
        self._filters = {"as_data": as_data, "clip": clip, "fenced": fenced, "one_line": one_line, **filters}

    def render(self, template: str, /, **values: object) -> str:
        """Returns the filled-in template, without the newline that ends its last line."""
        return self._environment.get_template(template).render(values).removesuffix("\n")

    def text(self, template: str) -> str:
        """Returns a template that has nothing to fill in. This does not import Jinja."""
        return self._source(template).removesuffix("\n")

    def _source(self, template: str) -> str:
        return (self._folder / template).read_text(encoding="utf-8").replace("\\\n", "")

    @cached_property
    def _environment(self) -> "Environment":
        from jinja2 import Environment, FunctionLoader, StrictUndefined

        environment = Environment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters.update(self._filters)
        return environment
