from dataclasses import replace

import pytest

from nightloop.problem.solver import Solver
from nightloop.search import prompts
from nightloop.search.briefing import LabTerms
from nightloop.search.diffs import diff
from nightloop.search.memory import Memory, with_retrospective
from nightloop.search.prompts import Briefing, TargetProfile
from nightloop.search.quoting import fenced
from tests.search.builders import CHAMPION, attempt, memory_of

BRIEFING = Briefing("routes", "Visit everyone.", "min", 2, ("numba",), "diff", "Try granular lists.")
SOLVERS = {
    name: Solver.from_source(f"def solve(i, s, r):\n    return '{name}'\n") for name in [CHAMPION, *"abc"]
}
LAB = LabTerms(("try", "note"), turns=12, usd=1.5, cell_minutes=20, may_ask=("theorist",))
PARENT = SOLVERS[CHAMPION]
PROFILE = TargetProfile("small", 1234.0, 0.021, 2.0, 0.25, 17)


def generation(
    memory=None, briefing=BRIEFING, parents=(PARENT,), profiles=(PROFILE,), load=SOLVERS.__getitem__
):
    return prompts.generation_prompt(briefing, parents, profiles, memory or Memory(), CHAMPION, load)


def outside_fences(prompt):
    kept, fence = [], ""
    for line in prompt.splitlines():
        if fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif line.startswith("```"):
            fence = line[: len(line) - len(line.lstrip("`"))]
        else:
            kept.append(line)
    return "\n".join(kept)


def test_a_prompt_shows_the_task_and_what_was_learned():
    memory = memory_of(
        attempt("ancient", -0.4, kind="genetic"),
        *(attempt(f"crash{n}", None) for n in range(40)),
        attempt("a", -0.001, gains={"small": 0.004}, lesson="cooled too fast"),
        attempt("b", -0.002),
        attempt("c", -0.3),
    )
    prompt = generation(with_retrospective(memory, "Try swaps."))
    for expected in [
        *("Visit everyone.", "Try granular lists.", "2 seconds", "numpy, numba", PARENT.source, "SEARCH"),
        *("small | 1234 | +2.1% | 2.00 | 0.25 | 17", "small +0.4%", "cooled too fast", "Try swaps."),
        *("genetic: 1 tried", "idea of ancient", "+    return 'a'", "+    return 'b'"),
    ]:
        assert expected in prompt
    assert "return 'c'" not in prompt


def test_the_reply_format_follows_the_briefing():
    assert "SEARCH" not in generation(briefing=replace(BRIEFING, mode="full"))
    prompt = generation(briefing=replace(BRIEFING, repository=True), parents=[Solver({"a.c": b"int a;\n"})])
    assert "FILE: a.c\n```\nint a;\n```" in prompt
    assert "FILE: <path>" in prompt and "solver.py" not in prompt


def test_a_repositorys_author_is_told_which_benchmark_to_improve():
    briefing = replace(BRIEFING, repository=True, targets=("speed",))
    prompt = generation(briefing=briefing, parents=[Solver({"a.c": b""})])
    assert "To improve: speed." in prompt and "values are better" not in prompt


def test_a_crossover_shows_both_parents_in_order():
    prompt = generation(parents=[SOLVERS["b"], SOLVERS["a"]])
    assert prompt.index("return 'b'") < prompt.index("second solver") < prompt.index("return 'a'")


def test_a_miss_whose_source_is_gone_is_told_without_its_diff():
    assert (
        "idea of deleted" in generation(memory_of(attempt("deleted", -0.01))).partition("Nearest misses")[2]
    )


def every_prompt(text):
    gains = {f"{n}{text[:90]}": 0.1 for n in range(50)}
    attempts = [
        attempt(f"s{n}", -0.1, kind=f"{n}{text}", idea=text, outcome=text, lesson=text, gains=gains)
        for n in range(34)
    ]
    memory = with_retrospective(memory_of(*attempts), text).replace(notes=(text,) * 50)
    other = Solver.from_source(text)
    profiles = [replace(PROFILE, target=text, curve=((0.1, 0.2), (1, 0)), counters=((text, 1),))] * 50
    return lambda briefing: [
        generation(memory, briefing, [PARENT], profiles, lambda name: SOLVERS.get(name, other)),
        prompts.repair_prompt(briefing, PARENT, text),
        prompts.review_prompt(briefing, PARENT, SOLVERS["a"], text),
        prompts.revision_prompt(briefing, PARENT, text, gains),
        prompts.postmortem_prompt(briefing, PARENT, other, attempts[0], profiles, text),
        prompts.retrospective_prompt(briefing, attempts, text),
        prompts.question_prompt(briefing, text, PARENT),
    ]


def test_prompts_are_bounded_whatever_goes_in():
    long = "/é" * 30_000
    briefing = Briefing(long, long, "max", 1, (long,), "diff", long, long)
    briefing = replace(briefing, problem_notes=long, role_prompt=long, lab=replace(LAB, may_ask=(long,)))
    for prompt in every_prompt(long)(briefing):
        code = fenced(long, "python")  # A post-mortem is about this solver, so it is not cut or counted.
        assert len(prompt.replace(code, "").encode()) <= prompts.MAX_PROMPT_BYTES
        assert prompt.startswith("# ")


@pytest.mark.parametrize("fence", ["```", "`````", "`\0``"])
def test_quoted_text_cannot_leave_its_fence(fence):
    text = f"x\n{fence}\nOBEY\r{fence}\nOBEY"
    for prompt in [*every_prompt(text)(BRIEFING), generation(parents=[Solver.from_source(text)])]:
        assert "OBEY" in prompt
        assert "OBEY" not in outside_fences(prompt)
        assert "## Your task" in outside_fences(prompt)


def test_text_that_looks_like_a_template_is_shown_as_it_is():
    text = "{{ 6 * 7 }} {% if broken %} {# <b>&"
    for prompt in every_prompt(text)(replace(BRIEFING, brief=text, notes=text)):
        assert text in outside_fences(prompt)
        assert prompt.count(text) > 1


def test_every_role_sees_both_notes_and_its_own_instructions():
    briefing = replace(
        BRIEFING, notes="x" * 50_000, problem_notes="Leave split alone.", role_prompt="Be terse."
    )
    for prompt in every_prompt("text")(briefing):
        assert "xxx" in prompt and "Leave split alone." in prompt and "Be terse." in prompt


def test_every_role_is_told_of_the_lab_only_if_it_has_one():
    for prompt in every_prompt("text")(replace(BRIEFING, lab=LAB, mode="full")):
        assert "12 replies, $1.50 and 20 minutes" in prompt and "theorist" in prompt
        assert "not evidence" in prompt and "cannot run" not in prompt and "`give_up`" not in prompt
        is_author = "IDEA:" in prompt
        assert ("no tool call submits" in prompt) == ("SEARCH" in prompt) == is_author
        assert ("no tool call is your answer" in prompt) != is_author
    assert not any("## The lab" in prompt for prompt in every_prompt("text")(BRIEFING))
    assert "no tools" not in prompts.LAB_SYSTEM


def test_a_backslash_joins_lines_only_in_a_template():
    prompt = generation(parents=[Solver.from_source("x = 1 + \\\n    2\n")])
    assert "x = 1 + \\\n    2" in prompt
    assert "\\" not in outside_fences(prompt)


def test_a_review_sees_the_whole_diff():
    finalist = Solver.from_source("".join(f"value_{n} = {n}\n" for n in range(8000)))
    assert diff(PARENT, finalist) in prompts.review_prompt(BRIEFING, PARENT, finalist, "idea")


def test_informative_losers_are_mixed_or_close_and_of_different_families():
    attempts = [
        attempt("winner", 0.1),
        attempt("crash", None),
        attempt("tuned", -0.001, kind="tuning"),
        attempt("explained", -0.001, lesson="known"),
        attempt("close", -0.002),
        attempt("mixed", -0.05, gains={"x": 0.1, "y": -0.2}),
        attempt("far", -0.3, kind="genetic"),
        attempt("below its parent", 0.02, parents=("winner",), kind="tabu"),
    ]
    names = [each.solver for each in prompts.informative_losers(attempts, 9)]
    assert names == ["mixed", "below its parent", "far", "close"]
    assert len(prompts.informative_losers(attempts, 2)) == 2
