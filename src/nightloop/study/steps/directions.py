"""Asks a model for research directions, and registers the ones that are kept as hypotheses."""

from functools import partial

from nightloop.engine.setup.resolve import promoted_champion
from nightloop.engine.setup.upgrade import problem_for_new_run
from nightloop.engine.state.history import History
from nightloop.models import roles
from nightloop.problem.solver import Solver
from nightloop.search.briefing import joined, section
from nightloop.search.prompts import memory_sections
from nightloop.study import prompts, replies
from nightloop.study.asking import Question
from nightloop.study.context import Study
from nightloop.study.events import Direction, Hypothesis, Registered, Suggested, Weighed, novelty_keys
from nightloop.study.steps import checkpoint, reading


def register(study: Study) -> None:
    state = study.state
    if state.registered:
        return
    suggested = state.suggested or _suggest(study)
    while len(state.weighed) < len(suggested.directions):
        _weigh(study, suggested, len(state.weighed))
    chosen = _kept(study)
    if study.options.checkpoint or state.offered or not chosen:
        chosen = checkpoint.users_choice(study, chosen)
    first_iters = study.options.first_iters or 0
    if len(chosen) == 1 or first_iters == study.settings.iters:
        first_iters = 0
    second_alpha = study.settings.alpha / 2 if first_iters else 0.0
    hypotheses = tuple(
        Hypothesis(
            **direction.model_dump(),
            id=f"h{number}",
            run_id=f"{state.opened.run_prefix}-h{number}",
            alpha=(study.settings.alpha - second_alpha) / len(chosen),
        )
        for number, direction in enumerate(chosen, start=1)
    )
    problem = study.problem
    study.record(
        Registered(
            metric=problem.manifest.metric,
            rules_hash=problem.rules_hash,
            hypotheses=hypotheses,
            first_iters=first_iters,
            second_alpha=second_alpha,
        )
    )


def _suggest(study: Study) -> Suggested:
    study.watcher.note("Asking for research directions.")
    promoted = promoted_champion(study.workspace, study.problem)
    champion = (
        promoted.solver if promoted else problem_for_new_run(study.workspace, study.problem).starting_solver
    )
    history, count = History(study.workspace, study.problem.name), study.options.directions
    memory = memory_sections(history.memory(), champion.hash, history.blobs.solver)
    found = reading.for_the_statement(study, "directions")
    prompt = prompts.directions(_background(study, memory, found), _source(champion), count)
    read = partial(replies.read_directions, least_threshold=study.settings.min_effect)
    answer = study.ask(Question("directions", roles.DIRECTIONS, prompt), read)
    suggested = Suggested(
        directions=tuple(answer.value[:count]),
        family=answer.by.family,
        memory=study.log.blobs.put(memory.encode()),
    )
    study.record(suggested)
    return suggested


def _weigh(study: Study, suggested: Suggested, index: int) -> None:
    """A direction that has been tried is reframed once. It is dropped if the new form was tried too."""
    direction = suggested.directions[index]

    def context(key: str, wording: Direction) -> str:
        found = reading.for_a_direction(study, key, wording)
        about = f"{wording.title} {wording.query} {wording.hypothesis}"
        return _background(study, study.log.blobs.text(suggested.memory), found, about)

    def judge(key: str, wording: Direction) -> replies.Novelty:
        prompt = prompts.novelty(context(key, wording), wording, _kept(study))
        read = partial(replies.read_novelty, papers=study.state.papers)
        return study.ask(Question(key, roles.NOVELTY, prompt, suggested.family), read).value

    first_key, reframed_key = novelty_keys(index)
    novelty = first = judge(first_key, direction)
    if not first.is_new:
        prompt = prompts.reframe(context(first_key, direction), direction, first.reason)
        question = Question(f"reframe/{index}", roles.REFRAME, prompt)
        read = partial(replies.read_directions, least_threshold=study.settings.min_effect)
        direction = study.ask(question, read).value[0]
        novelty = judge(reframed_key, direction)
    study.record(
        Weighed(direction=direction, kept=novelty.is_new, reframed=not first.is_new, reason=novelty.reason)
    )
    verdict = "New" if first.is_new else "Reframed" if novelty.is_new else "Dropped as already tried"
    study.watcher.note(f"{verdict}: {direction.title}")


def _kept(study: Study) -> list[Direction]:
    return [each.direction for each in study.state.weighed if each.kept]


def _background(study: Study, memory: str, found: str, about: str = "") -> str:
    background = prompts.background(study.statement, study.references, study.problem.brief, about)
    return joined(background, section("A search of the literature", found), memory)


def _source(solver: Solver) -> str:
    return joined(*(f"FILE: {name}\n{data.decode(errors='replace')}" for name, data in solver.files.items()))
