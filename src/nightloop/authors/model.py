"""A model as an author. This chooses what it builds on, and writes its prompt."""

from nightloop.authors.contract import Assignment
from nightloop.problem.solver import Solver
from nightloop.search.development import Development
from nightloop.search.population import choose_parents
from nightloop.search.prompts import generation_prompt


class ModelAuthor:
    def propose(self, known: Development) -> Assignment:
        shown = {digest: each.solver for digest, each in known.solvers.items() if each.may_show}

        def load(digest: str) -> Solver:
            return shown.get(digest, known.solvers[known.champion].solver)

        eligible = [each for each in known.possible_parents if each.solver in shown]
        parents, memory = choose_parents(eligible, known.champion, known.iterations), known.memory
        prompt = generation_prompt(
            known.briefing,
            [load(parent) for parent in parents.solvers],
            known.solvers[parents.solvers[0]].profiles,
            memory.replace(near_misses=tuple(miss for miss in memory.near_misses if miss.solver in shown)),
            known.champion,
            load,
        )
        return Assignment(prompt, parents.solvers, parents.island, known.iterations)
