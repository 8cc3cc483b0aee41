"""A model that answers the comments on a pull request. It always starts from what the reviewers read."""

from dataclasses import dataclass

from nightloop.authors.contract import Assignment
from nightloop.problem.solver import Solver
from nightloop.search.development import Development
from nightloop.search.prompts import pull_request_prompt


@dataclass(frozen=True)
class Reviser:
    head: Solver

    def propose(self, known: Development) -> Assignment:
        base = known.solvers[known.champion].solver
        prompt = pull_request_prompt(known.briefing, base, self.head, known.tonight)
        return Assignment(prompt, (self.head.hash,), 0, known.iterations)
