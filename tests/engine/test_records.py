"""Record hunting, through the command line: a verified solution is its own proof."""

import itertools
import json
import shutil
from collections import Counter

import pytest

from nightloop.store.best.solutions import BestSolution
from nightloop.store.chain import Chain
from tests.engine.test_crashes import Cut, assert_whole_champion
from tests.toy import Toy, proposal, solver

GOAL = 'goal = "solution"'
A, B = 107, 101  # The toy's value on each target is this, plus the solver's excess.


def starting(excess):
    return f"def solve(instance, seconds, seed, start):\n    return {excess}\n"


def only_on_a(excess):
    return solver(f"{excess} if instance['base'] == {A} else 50")


@pytest.fixture
def hunt(inline_toy):
    return lambda name="workspace", extra="", **options: inline_toy(
        name, manifest=f"{GOAL}\n{extra}", **options
    )


def race(toy, run_id, *sources, flags=()):
    paths = [toy.write(f"{run_id}-{number}.py", source) for number, source in enumerate(sources)]
    given = itertools.chain.from_iterable(("--candidate", path) for path in paths)
    return toy.run("--run-id", run_id, "--iters", 0, *given, *flags)


def stored(toy, target):
    return json.loads((toy.root / f"best/toy/solutions/{target}.json").read_bytes())


def champion(toy):
    path = toy.root / "best/toy/solver.py"
    return path.read_text() if path.exists() else None


def verifies(toy):
    return toy.loop("verify").code == 0


def test_a_tiny_noiseless_gain_on_one_instance_is_promoted_in_two_cells(hunt):
    toy = hunt()
    toy.write(
        "problems/toy/problem.toml", f'direction = "min"\nseconds = 5\n{GOAL}\n[targets]\ndevelopment = ["a"]'
    )
    done = race(toy, "one", solver(10 - 1e-9), flags=("--min-effect", 0.5))
    assert (done.code, done.json["promoted"], done.json["cells"]) == (0, True, 2)
    assert done.json["confirmation"] is None and not done.json["claims"]["beats_champion"]
    assert champion(toy) == solver(10 - 1e-9) and verifies(toy)
    assert "It holds the best solution of 1 of 1 target (a)" in done.stdout
    for text in (done.stdout, (toy.root / "runs/one/toy/report.html").read_text()):
        assert "no claim is made about" in text
    assert "for holding the most targets" in toy.loop("report").stdout
    assert "for holding the most targets" in toy.loop("problems").stdout
    assert toy.loop("show", "one").code == 0
    assert "no claim is made about" in toy.run("--eval-only").stdout


def test_a_gain_within_the_resolution_or_a_suspect_one_takes_nothing(hunt):
    toy = hunt(extra="resolution = 1e-6")
    toy.write("problems/toy/records.csv", f"target,value\na,{A + 9}\n")
    done = race(toy, "one", solver(10 - 1e-9), solver(0))
    assert done.statuses == ["lost", "suspect"]
    assert (stored(toy, "a")["solution"], champion(toy)) == (10, None)


def test_the_champion_holds_the_most_targets_and_the_latest_wins_a_tie(hunt):
    toy = hunt(extra="any_target = true")
    race(toy, "one", solver(9))
    race(toy, "third-target", flags=("--targets", "extra"))
    assert not race(toy, "fewer", only_on_a(8)).json["promoted"]  # It has one target, and the champion two.
    assert stored(toy, "a")["solution"] == 8
    latest = solver(f"7 if instance['base'] == {B} else 50")
    assert race(toy, "tie", latest).json["promoted"]
    assert champion(toy) == latest and verifies(toy)


def test_a_start_is_the_best_solution_so_far_and_the_ledger_names_it(hunt):
    toy = hunt(start=starting("10 if start is None else start"))
    done = race(toy, "one", starting("start - 1"))
    assert done.json["promoted"] and stored(toy, "b")["solution"] == 9
    cells = {(each["candidate"], each["position"]): each["cell"] for each in toy.events("one", "raced")}
    assert cells["champion", 0]["start"] is None
    assert (cells["c1", 0]["start"], cells["c1", 0]["start_value"]) == (
        cells["champion", 0]["solution"],
        A + 10,
    )
    assert race(toy, "two").json["status"] == "completed"
    assert stored(toy, "b")["solution"] == 8
    assert toy.loop("report").json["changed"].count("toy: a new best solution of a, b.") == 2


def test_no_start_is_given_under_the_ordinary_goal(inline_toy):
    toy = inline_toy()
    assert race(toy, "one", starting("5")).statuses == ["failed"]


@pytest.mark.in_order
def test_handing_back_the_start_earns_nothing_and_the_holder_is_the_next_parent(hunt):
    toy = hunt()
    sources = [solver(5), starting("start"), starting("start - 0.001"), starting("start + 0")]
    toy.add_provider("one", generation=[proposal(source) for source in sources])
    done = toy.run("--iters", 4, "--run-id", "one")
    assert done.statuses == ["runner_up", "lost", "promoted", "lost"]
    gains = [one["race_gain"] for one in done.json["candidates"]]
    assert gains[2] > gains[0] > gains[1] == 0
    last = toy.prompts("one", "generation")[-1]
    assert "start - 0.001" in last.partition("## The current solver")[2].partition("\n## ")[0]
    for said in (f"a: the best so far is {A + 4.999}", "start=None", "only handed back its start"):
        assert said in last
    assert "confirm" not in last and "hidden" not in last
    assert len(toy.prompts("one", "review")) == 1


def test_a_blocked_solver_keeps_its_solutions_and_is_never_the_champion(hunt):
    toy = hunt()
    toy.add_provider("one", generation=[proposal(solver(5))], review=["Bad.\nVERDICT: flag", "VERDICT: pass"])
    done = toy.run("--iters", 1)
    assert done.statuses[0] == "blocked" and "Its solutions stand" in done.stdout
    assert not toy.run("--iters", 1).json["promoted"]
    assert (stored(toy, "a")["solution"], champion(toy)) == (5, None) and verifies(toy)


@pytest.mark.in_order
def test_a_solution_from_the_lab_is_kept_and_its_solver_reviewed(hunt):
    toy = hunt()
    tried = (
        proposal(starting("(start or 10) - 4 if start in (None, 10) else start")) + 'TOOL: try {"pairs": 2}\n'
    )
    toy.add_provider("one", generation=[tried, 'TOOL: give_up {"reason": "No more ideas."}\n'])
    done = toy.run("--iters", 1, "--turns", 3)
    assert done.json["promoted"] and stored(toy, "a")["solution"] == 6
    assert "start in (None, 10)" in toy.prompts("one", "review")[0] and verifies(toy)


def test_a_models_solver_waits_for_a_night_with_a_reviewer(hunt, monkeypatch):
    monkeypatch.setattr("nightloop.models.outages.PATIENCE_SECONDS", 0)
    toy = hunt()
    toy.add_provider("one", generation=[proposal(solver(5))], review=["exit 1"])
    assert not toy.run("--iters", 1).json["promoted"]
    shutil.rmtree(toy.root / "runs")
    assert "no model to review it" in toy.run("--provider", "tuner").stdout
    toy.script("one", generation=[proposal(solver(6))], review=["VERDICT: pass"])
    assert toy.run("--iters", 1).json["promoted"] and champion(toy) == solver(5) and verifies(toy)


def test_spare_time_goes_to_the_best_solver_until_it_repeats_itself(hunt):
    toy = hunt()
    toy.write("problems/toy/records.csv", f"target,value,proven\nb,{B + 8},true\n")
    done = race(
        toy, "one", starting(f"max(start - 1, 8 * (instance['base'] == {B}))"), flags=("--wall-minutes", 60)
    )
    everyones = [each["cell"] for each in toy.events("one", "hunted")]
    spare = [cell for cell in everyones if cell["solver"] == done.json["champion_hash"]]
    assert spare[-4:] == everyones[-4:]  # Before the candidate had a result, the champion was the best.
    assert (stored(toy, "a")["solution"], stored(toy, "b")["solution"]) == (0, 8)
    counts = Counter(cell["draw"]["target"] for cell in spare)
    assert counts["b"] <= 4 < 9 <= counts["a"] < 60  # Nothing beats the proven optimum of b.
    assert len({cell["draw"]["seed"] for cell in spare}) == len(spare)


@pytest.mark.in_order
def test_a_solver_that_reads_its_seed_gets_many_more_tries(hunt):
    counts = []
    for name, excess in (("plain", "10"), ("seeded", "10 + 0 * seed")):
        toy = hunt(name, start=solver(excess))
        counts.append(race(toy, "one", flags=("--wall-minutes", 60, "--targets", "a")).json["cells"])
    assert counts == [4, 64]


def test_a_study_is_refused_because_no_average_is_measured(hunt):
    toy = hunt()
    toy.add_provider("one")
    done = toy.loop(
        "study", toy.write("study/PROBLEM_STATEMENT.md", "Does it help?").parent, "--problem", "toy"
    )
    assert done.code == 2 and 'goal = "solution"' in done.stderr


def test_a_rollback_holds_until_the_solver_is_given_again(hunt):
    toy = hunt()
    race(toy, "one", solver(5))
    assert toy.loop("rollback", "--problem", "toy").code == 0
    assert "it was rolled back" in race(toy, "two").stdout
    assert champion(toy) == solver(10) and verifies(toy)
    assert race(toy, "three", solver(5)).json["promoted"] and verifies(toy)


@pytest.mark.parametrize("damage", ["source", "holder", "value", "worse"])
def test_verify_notices_a_false_title(hunt, damage):
    toy = hunt()
    race(toy, "one", solver(5))
    path = toy.root / "best/toy/solutions/a.json"
    best = BestSolution.from_bytes(path.read_bytes(), path)
    first = toy.events("one", "frozen")[0]["champion"]
    changes = {"holder": {"solver": first}, "value": {"value": 1}, "worse": {"value": A + 6, "solution": 6}}
    if damage == "source":
        toy.write(f"best/toy/finders/{best.solver}/solver/solver.py", solver(4))
    else:
        path.write_bytes(best.model_copy(update=changes[damage]).to_bytes())
    assert toy.loop("verify").code == 1


def test_a_start_that_the_changed_rules_refuse_is_not_given(hunt):
    toy = hunt()
    race(toy, "one", solver(1))
    path = toy.folder / "problem.py"
    path.write_text(path.read_text().replace("solution < 0", "solution < 3"))
    assert race(toy, "two", starting("4 if start is None else start")).json["promoted"]
    assert stored(toy, "a")["solution"] == 4 and verifies(toy)


def test_a_bundle_claims_no_average_and_verifies_by_itself(hunt, tmp_path):
    toy = hunt()
    race(toy, "one", solver(5))
    shutil.rmtree(toy.root / "runs")
    assert toy.loop("approve", "--problem", "toy", "--yes").code == 0
    assert toy.loop("publish", "--problem", "toy", "--out", tmp_path / "bundle").code == 0
    readme = (tmp_path / "bundle/README.md").read_text()
    assert "held the best solution of 2 of 2 targets" in readme and "no claim is made about" in readme
    assert "pair" not in readme
    assert toy.main("--workspace", tmp_path / "bundle", "verify").code == 0


def test_a_rollback_over_two_promotions_holds_for_both(hunt):
    toy = hunt()
    race(toy, "one", solver(5))
    assert race(toy, "two", only_on_a(4)).json["promoted"]
    assert toy.loop("rollback", "--problem", "toy", "--to", "0000").code == 0
    assert not race(toy, "three").json["promoted"]
    assert champion(toy) == solver(10) and verifies(toy)


@pytest.mark.slow
@pytest.mark.in_order("The workers are real.")
@pytest.mark.parametrize("then", ["yield 20", "yield -1"])
def test_a_better_solution_is_kept_whatever_follows_it_in_the_cell(tmp_path, then):
    toy = Toy(tmp_path, manifest=GOAL)
    race(toy, "one", f"def solve(instance, seconds, seed):\n    yield 3\n    {then}\n")
    assert stored(toy, "a")["solution"] == 3 and verifies(toy)


@pytest.mark.slow
@pytest.mark.in_order("The workers are real.")
@pytest.mark.parametrize("excesses", [(8, 0), (0, 9.5)])
def test_a_cell_with_any_suspect_answer_keeps_nothing(tmp_path, excesses):
    toy = Toy(tmp_path, manifest=GOAL)
    toy.write("problems/toy/records.csv", f"target,value\na,{A + 9}\n")
    source = f"def solve(instance, seconds, seed):\n    yield from {excesses}\n"
    assert race(toy, "one", source, flags=("--targets", "a")).statuses == ["suspect"]
    assert stored(toy, "a")["solution"] == 10 and verifies(toy)


def test_a_suspect_value_from_a_spare_cell_reaches_the_morning(hunt):
    toy = hunt()
    ledger = str(toy.root / "runs/one/toy/ledger.jsonl")
    toy.write("problems/toy/solver.py", solver(f"0 if 'hunted' in open({ledger!r}).read() else 10"))
    toy.write("problems/toy/records.csv", f"target,value\na,{A + 9}\n")
    race(toy, "one", flags=("--wall-minutes", 60))
    assert "toy: a value on a is suspect" in " ".join(toy.loop("report").stdout.split())


@pytest.mark.in_order("nothing is raced")
def test_solve_gives_the_stored_solution_if_a_champion_without_a_start_does_worse(hunt, monkeypatch):
    toy = hunt()
    race(toy, "one", "import os\n" + solver("int(os.environ.get('TOY_EXCESS', 5))"))
    monkeypatch.setenv("TOY_EXCESS", "9")
    solve = ("solve", "a", "--problem", "toy", "--json")
    assert toy.loop(*solve).json["value"] == A + 5
    assert toy.loop(*solve, "--solver", toy.write("mine.py", solver(7))).json["value"] == A + 7


@pytest.mark.in_order
def test_solve_and_try_give_the_start_and_store_nothing(hunt):
    toy = hunt()
    race(toy, "one", solver(5))
    for excess, value in (("start + 1", A + 5), ("1 / 0", A + 5), ("start - 1", A + 4)):
        path = toy.write("mine.py", starting(excess))
        assert toy.loop("solve", "a", "--problem", "toy", "--solver", path, "--json").json["value"] == value
    assert toy.loop("try", "--problem", "toy", path, "--json").json["gain"] > 0
    assert stored(toy, "a")["solution"] == 5


@pytest.mark.slow
@pytest.mark.parametrize("stride", [pytest.param(1, marks=pytest.mark.slow), 17])
@pytest.mark.parametrize("written", [True, False], ids=["after", "before"])
def test_a_cut_at_every_ledger_event(hunt, monkeypatch, lines_to_cut, written):
    """A cut before an event is written may come after a solution was stored, or the champion replaced."""
    monkeypatch.setattr("nightloop.running.leave_page", lambda *arguments, **options: None)  # slow
    monkeypatch.setattr("nightloop.engine.records.cells.REPEATS_WITHOUT_SEED", 2)
    append, best = Chain.append, starting("max(min(start, 8) - 1, 6)")
    flags = ("--run-id", "night", "--iters", 1, "--wall-minutes", 60)
    for line in lines_to_cut:
        toy = hunt(f"cut-{line}", challenger=solver(8))
        toy.add_provider("one", generation=[proposal(best)])

        def append_and_cut(chain, values, line=line):
            if chain.path.name == "ledger.jsonl" and chain.head.lines + 1 == line:
                if written:
                    append(chain, values)
                raise Cut
            return append(chain, values)

        with monkeypatch.context() as patch:
            patch.setattr(Chain, "append", append_and_cut)
            try:
                toy.run(*flags)
                break
            except Cut:
                before = toy.events("night")
        assert_whole_champion(toy.root)
        assert verifies(toy), line
        result, after = toy.run(*flags).json, toy.events("night")
        assert after[: len(before)] == before and not result["resumable"]
        assert len(toy.events("night", "titles_counted")) == 1 and verifies(toy)
        if any(event["failure"] for event in toy.events("night", "call_ended")):
            continue  # A call that the cut lost is paid for, and may not be made again.
        assert result["promoted"] and champion(toy) == best, line
        assert (stored(toy, "a")["solution"], stored(toy, "b")["solution"]) == (6, 6)
    assert line > 30


def test_a_cut_after_the_deadlines_count_ends_the_run_even_with_more_time(hunt, monkeypatch):
    toy, append, counted = hunt(challenger=solver(8)), Chain.append, []

    def append_and_cut(chain, values):
        written = append(chain, values)
        if values.get("type") == "title_taken" and values["title"]["value"] == B + 8:
            patch.setattr("nightloop.engine.state.clock.Clock.left", lambda clock: 0)
        if values.get("type") == "titles_counted":
            counted.append(values["winner"])
            raise Cut
        return written

    toy.add_provider("one", generation=["sleep 60"])
    with monkeypatch.context() as patch:
        patch.setattr(Chain, "append", append_and_cut)
        with pytest.raises(Cut):
            toy.run("--run-id", "night", "--wall-minutes", 1)
    result = toy.run("--run-id", "night", "--wall-minutes", 60).json
    assert (counted, result["promoted"], result["stop_reason"]) == (["c1"], True, "deadline")


@pytest.mark.slow
def test_real_workers_pass_the_start(tmp_path):
    toy = Toy(tmp_path, manifest=GOAL, start=starting("10 if start is None else start - 1"))
    assert "It answered in time" in toy.loop("check", "--problem", "toy").stdout
    assert race(toy, "one", starting("start / 2")).json["promoted"]
    assert toy.loop("solve", "a", "--problem", "toy", "--json").json["value"] == A + 2.5
