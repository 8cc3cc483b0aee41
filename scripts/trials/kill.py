"""Kill real runs with SIGKILL at random moments, resume them, and check what docs/resilience.md promises.

python scripts/trials/kill.py [--kills 200] [--seed 1] [--sandbox auto]
"""

import argparse
import hashlib
import json
import random
import time
from collections import Counter
from pathlib import Path

from trial_workspace import Trial, instant_solver, trial

MOST_EVENTS_BETWEEN_KILLS = 14


def check_champion(workspace: Trial) -> None:
    solver, provenance = (
        workspace.root / "best/instant" / name for name in ("solver.py", "confirmation.json")
    )
    assert solver.exists() == provenance.exists(), "best/ holds half a champion"
    if solver.exists():
        stated = json.loads(provenance.read_bytes())["candidate_hash"]
        assert hashlib.sha256(solver.read_bytes()).hexdigest() == stated, "best/ holds a mixture"


def descendants(pid: int) -> set[int]:
    try:
        lists = [path.read_text(encoding="utf-8") for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it ended while we looked
        return set()
    children = {int(child) for listed in lists for child in listed.split()}
    return children.union(*map(descendants, children))


def is_alive(pid: int) -> bool:
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def one_run(moments: random.Random, sandbox: str) -> int:
    """Take one run to its end, killing it all the way. Returns the number of kills."""
    with trial() as workspace:
        workspace.add_instant_problem()
        workspace.write("problems/instant/challengers/best.py", instant_solver(2))
        workspace.add_scripted_provider([instant_solver(excess) for excess in (20, 6, 30)])
        command = ("run", "--problem", "instant", "--run-id", "x", "--iters", 3, "--sandbox", sandbox)
        kills = 0
        while True:
            before, process = workspace.events("x"), workspace.start(*command)
            wanted = len(before) + moments.randint(0, MOST_EVENTS_BETWEEN_KILLS)
            while len(workspace.events("x")) < wanted and process.poll() is None:
                time.sleep(0.005)
            time.sleep(moments.random() / 10)
            if process.poll() is not None:
                break
            children = descendants(process.pid)
            process.kill()
            process.communicate()
            kills += 1
            check_champion(workspace)
            assert workspace.events("x")[: len(before)] == before, "a recorded event was lost"
            deadline = time.monotonic() + 5
            while any(map(is_alive, children)):
                assert time.monotonic() < deadline, "a process outlived its host by five seconds"
                time.sleep(0.02)
        check_ending(workspace, json.loads(process.communicate()[0])["promoted"])
        return kills


def check_ending(workspace: Trial, promoted: bool) -> None:
    champion = workspace.root / "best/instant/solver.py"
    assert promoted and champion.read_text(encoding="utf-8") == instant_solver(2), "the verdict changed"
    cells = Counter((event["candidate"], event["position"]) for event in workspace.events("x", "raced"))
    cells.update(("pair", event["pair"]["index"]) for event in workspace.events("x", "paired"))
    assert set(cells.values()) == {1}, "a finished cell was repeated"
    calls = workspace.root / "calls"
    served = calls.read_text(encoding="utf-8").split() if calls.exists() else []
    assert served.count("generation") <= 3, "a paid call was repeated"
    assert len(served) <= len(workspace.events("x", "call_ended")), "a call was not charged"
    assert workspace.loop("verify")["ok"], "the champion does not verify"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sandbox", default="auto")
    arguments = parser.parse_args()
    moments, kills, runs = random.Random(arguments.seed), 0, 0
    while kills < arguments.kills:
        kills, runs = kills + one_run(moments, arguments.sandbox), runs + 1
        print(f"{kills} kills in {runs} runs, every promise kept", flush=True)


if __name__ == "__main__":
    main()
