"""A model as an author. This chooses what it builds on, and writes its prompt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from nightloop.authors.contract import Assignment
from nightloop.problem.solver import Solver
from nightloop.search.development import Development
from nightloop.search.lines import is_exhausted, is_false_start, line_parents, starts_line
from nightloop.search.memory import Attempt, remember
from nightloop.search.population import Parents, choose_parents
from nightloop.search.prompts import Aim, generation_prompt


class ModelAuthor:
    def propose(self, known: Development) -> Assignment:
        shown = {digest: each.solver for digest, each in known.solvers.items() if each.may_show}

        def load(digest: str) -> Solver:
            return shown.get(digest, known.solvers[known.champion].solver)

        eligible = [each for each in known.possible_parents if each.solver in shown]
        parents, aim = _plan(known, eligible)
        first, memory = known.solvers[parents.solvers[0]], reduce(remember, known.unmeasured, known.memory)
        prompt = generation_prompt(
            known.briefing,
            [load(parent) for parent in parents.solvers],
            first.profiles,
            memory.replace(near_misses=tuple(miss for miss in memory.near_misses if miss.solver in shown)),
            known.champion,
            load,
            output=first.output,
            aim=aim,
        )
        return Assignment(prompt, parents.solvers, parents.island, known.iterations)


def _plan(known: Development, eligible: Sequence[Attempt]) -> tuple[Parents, Aim]:
    # A hypothesis is tested by a small change, and a repository is not ours to rewrite.
    if not known.briefing.hypothesis and not known.briefing.repository:
        tonight = (*known.tonight, *known.unmeasured)
        solvers = {digest: each.solver for digest, each in known.solvers.items()}
        usable = [each for each in eligible if not is_false_start(each, solvers)]
        exhausted = is_exhausted(known.past, tonight)
        if line := line_parents(tonight, usable, known.champion, known.iterations, exhausted):
            if not starts_line(line, known.iterations):
                return line, "continue_line"
            return replace(line, solvers=(_sure_parent(known, line.solvers[0]),)), "start_line"
    parents = choose_parents(eligible, known.champion, known.iterations)
    first, *others = _with_best_challenger(parents, known, eligible).solvers
    solvers_shown = dict.fromkeys([_sure_parent(known, first), *others])
    return replace(parents, solvers=tuple(solvers_shown)), "improve"


def _sure_parent(known: Development, wanted: str) -> str:
    sure = known.to_build_on(wanted)
    return sure if known.solvers[sure].may_show else known.champion


def _with_best_challenger(parents: Parents, known: Development, eligible: Sequence[Attempt]) -> Parents:
    """Among the solvers that no model wrote, the race's ranking decides which one is built on.

    An island goes by mean gains, which rest on other targets for a candidate that has had fewer cells.
    """
    usable = {attempt.solver for attempt in eligible if attempt.trusted_gain is not None}
    given = [digest for digest in known.ranking if digest in usable and not known.solvers[digest].family]
    first, *others = parents.solvers
    if first not in given:
        return parents
    return replace(parents, solvers=tuple(dict.fromkeys([given[0], *others])))
