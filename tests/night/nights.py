"""Writing slots into a toy workspace, and reading its nights."""

import json


def slot(**keys):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in {"problem": "toy", **keys}.items())
    return "\n[[night.slots]]\n" + "".join(lines)


RESEARCH = slot(iters=0)
EVAL_ONLY = slot(eval_only=True, seed_count=1)


def night(toy, *arguments, name="n"):
    return toy.loop("night", "--night-id", name, *arguments)


def statuses(done):
    return [each["status"] for each in done.json["slots"]]


def events(toy, kind, name="n"):
    path = toy.root / "runs" / name / "night.jsonl"
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["type"] == kind]
