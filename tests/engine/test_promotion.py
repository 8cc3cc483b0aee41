import hashlib
import json
import shutil
import subprocess

import pytest

from tests.toy import solver


@pytest.fixture
def promoted(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.result = toy.run("--run-id", "first")
    toy.best = toy.root / "best" / "toy"
    return toy


def provenance(toy):
    return json.loads((toy.root / "best/toy/confirmation.json").read_bytes())


def flip_a_byte(path, share=0.5):
    data = bytearray(path.read_bytes())
    data[int((len(data) - 1) * share)] ^= 1
    path.write_bytes(data)


def test_a_better_challenger_is_promoted_and_bound_to_its_evidence(promoted):
    result, bound = promoted.result.json, provenance(promoted)
    assert (promoted.result.code, result["status"], result["promoted"]) == (0, "completed", True)
    assert [(one["provider"], one["status"]) for one in result["candidates"]] == [("bundled", "promoted")]
    champion = (promoted.best / "solver.py").read_bytes()
    assert champion.decode() == solver(5)
    assert hashlib.sha256(champion).hexdigest() == bound["candidate_hash"] == result["champion_hash"]
    evidence = (promoted.root / bound["evidence_path"]).read_bytes()
    assert hashlib.sha256(evidence).hexdigest() == bound["evidence_hash"]
    assert bound["parent"] == hashlib.sha256(solver(10).encode()).hexdigest()
    assert 0 < bound["alpha_spent"] <= 0.01
    assert promoted.loop("verify").json["ok"]


def test_the_verdict_gives_the_gain_with_its_interval_and_the_population(promoted):
    assert "New champion: c1 (bundled: better.py)" in promoted.result.stdout
    assert "95% interval" in promoted.result.stdout
    assert "the 2 concealed targets alone" in promoted.result.stdout


def test_confirmation_uses_concealed_targets_fresh_seeds_and_both_orders(promoted):
    pairs = [event["pair"] for event in promoted.events("first", "paired")]
    raced = {event["cell"]["draw"]["seed"] for event in promoted.events("first", "raced")}
    assert {pair["candidate"]["draw"]["target"] for pair in pairs} <= {"hidden-one", "hidden-two"}
    assert all(pair["champion"]["draw"] == pair["candidate"]["draw"] for pair in pairs)
    seeds = {pair["candidate"]["draw"]["seed"] for pair in pairs}
    assert len(seeds) == len(pairs) and not seeds & raced


@pytest.mark.slow
def test_one_changed_byte_in_any_file_of_the_champion_fails_verify_by_name(promoted):
    kept = [path for path in promoted.best.rglob("*") if path.is_file() and path.name != ".gitattributes"]
    in_run = [promoted.root / "runs/first/toy" / name for name in ("evidence.json", "ledger.jsonl")]
    assert len(kept) > 10
    for path in [*kept, *in_run]:
        original = path.read_bytes()
        for share in (0, 0.5, 1) if path.name != "ledger.jsonl" else (0, 0.5):
            flip_a_byte(path, share)
            verified = promoted.loop("verify")
            path.write_bytes(original)
            assert verified.code == 1, (path, share)
            assert path.relative_to(promoted.root).as_posix() in verified.stdout
    assert promoted.loop("verify").code == 0


def test_a_run_refuses_an_edited_champion_and_rollback_restores_it_without_losing_the_edit(promoted):
    promoted.write("best/toy/solver.py", solver(1))
    refused = promoted.run()
    assert (refused.code, refused.json["status"]) == (1, "check_failed")
    assert "loop rollback --problem toy --to 1" in refused.stdout
    assert promoted.loop("rollback", "--problem", "toy", "--to", "1").code == 0
    assert promoted.loop("verify").code == 0
    assert [path.read_text() for path in promoted.best.glob("edited-*.py")] == [solver(1)]


def test_best_verifies_alone_after_a_git_clone_that_converts_line_ends(promoted, inline_toy):
    clone = inline_toy("clone")
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Keep the champion"]):
        subprocess.run([*git, *command], cwd=promoted.root / "best", check=True)
    subprocess.run([*git, "clone", "-q", promoted.root / "best", clone.root / "best"], check=True)
    shutil.rmtree(promoted.root)
    (found,) = clone.loop("verify").json["problems"]
    assert (found["faults"], found["not_rechecked"], found["champions"]) == ([], [], 1)
    assert found["solutions"] >= 24


def test_after_the_problem_changes_verify_lists_what_it_could_not_recheck(promoted):
    promoted.write("problems/toy/problem.py", "def load(target): return {}\ndef evaluate(i, s): return 1\n")
    verified = promoted.loop("verify")
    assert verified.code == 0
    assert verified.json["problems"][0]["solutions"] == 0
    assert "not rechecked" in verified.stdout
    listed = verified.json["problems"][0]["not_rechecked"]
    assert len(listed) == len(set(listed))


def test_a_history_that_lost_its_last_line_is_blamed_and_no_rollback_is_advised(promoted):
    history = promoted.best / "history.jsonl"
    history.write_bytes(history.read_bytes().splitlines(keepends=True)[0])
    (fault,) = promoted.loop("verify").json["faults"]
    assert "history.jsonl has lost its end" in fault and "rollback" not in fault


def test_rollback_goes_back_one_champion_at_a_time_and_is_recorded(promoted):
    second = promoted.run("--iters", 0, "--candidate", promoted.write("mine.py", solver(2)))
    assert second.statuses == ["promoted", "duplicate"]
    for expected in (solver(5), solver(10)):
        assert promoted.loop("rollback", "--problem", "toy").code == 0
        assert (promoted.best / "solver.py").read_text() == expected
        assert promoted.loop("verify").code == 0
    assert promoted.loop("rollback", "--problem", "toy").code == 2
    history = map(json.loads, (promoted.best / "history.jsonl").read_text().splitlines())
    assert [line["action"] for line in history] == ["started", *["promoted"] * 2, *["rolled_back"] * 2]


def test_a_probe_says_so_at_the_start_and_cannot_promote(promoted):
    probe = promoted.run("--iters", 0, "--time", 1, "--candidate", promoted.write("mine.py", solver(2)))
    assert (probe.code, probe.json["probe"], probe.json["promoted"]) == (0, True, False)
    assert probe.stderr.index("is a short run") < probe.stderr.index("c1 from file")
    assert "led the race" in probe.stdout
    assert (promoted.best / "solver.py").read_text() == solver(5)


def test_a_candidate_that_is_better_on_development_targets_only_is_rejected(inline_toy):
    toy = inline_toy(challenger=solver("1 if instance['base'] < 108.5 else 12"))
    result = toy.run("--iters", 0)
    assert (result.code, result.statuses, result.json["confirmed"]) == (0, ["rejected"], False)
    assert not (toy.root / "best/toy/solver.py").exists()


def test_a_loser_can_still_set_the_best_solution_of_a_target(inline_toy):
    toy = inline_toy(challenger=solver("3 if instance['base'] == 107 else 60"))
    assert toy.run("--iters", 0).statuses == ["lost"]
    assert json.loads((toy.root / "best/toy/solutions/a.json").read_bytes())["value"] == 110


def test_two_runs_cannot_both_promote_over_the_same_champion(inline_toy, monkeypatch):
    toy = inline_toy()
    submit, quick = toy.pool.submit, []

    def let_another_run_overtake(cells, host_class=None):
        monkeypatch.setattr(toy.pool, "submit", submit)
        quick.append(toy.run("--iters", 0, "--candidate", toy.write("quick.py", solver(7))))
        return submit(cells, host_class)

    monkeypatch.setattr(toy.pool, "submit", let_another_run_overtake)
    late = toy.run("--iters", 0, "--candidate", toy.write("slow.py", solver(5)))
    assert quick[0].json["promoted"]
    assert (late.json["confirmed"], late.json["promoted"], late.json["publishable"]) == (True, False, False)
    assert "the champion changed" in late.stdout
    assert late.json["champion_hash"] == quick[0].json["champion_hash"]
    assert (toy.root / "best/toy/solver.py").read_text() == solver(7)


def test_no_stored_file_holds_a_local_path(promoted):
    stored = [path for name in ("best", "runs", "memory") for path in (promoted.root / name).rglob("*")]
    assert not [path for path in stored if path.is_file() and bytes(promoted.root) in path.read_bytes()]


@pytest.mark.parametrize(
    ("flags", "warned"),
    [((), False), (("--alpha", 0.05), True), (("--alpha", 0.05, "--lifetime-alpha", 0.25), False)],
)
def test_the_user_hears_when_the_lifetime_promise_is_tighter_than_alpha(inline_toy, flags, warned):
    notices = inline_toy().run("--dry-run", "--json", *flags).json["notices"]
    assert any("--lifetime-alpha" in notice for notice in notices) == warned
