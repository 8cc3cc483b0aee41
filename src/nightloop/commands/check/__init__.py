"""`loop check`: finding a problem's faults before they cost a night."""

from nightloop.commands.check.checking import check_in_sandbox, check_problem
from nightloop.commands.check.findings import CheckReport

__all__ = ["CheckReport", "check_in_sandbox", "check_problem"]
