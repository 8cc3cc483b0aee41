"""A write-up: a Markdown paper whose numbers come from ledgers, and a notebook that recomputes them."""

from nightloop.study.paper.one_run import write_paper

__all__ = ["write_paper"]
