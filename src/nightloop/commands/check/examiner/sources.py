"""Checking where a problem's instances come from: `load` and `generate`."""

import re
from collections.abc import Iterator
from pathlib import Path

from nightloop.commands.check.examiner.calls import Result, Subject
from nightloop.commands.check.examiner.messages import Finding, Request, listed
from nightloop.problem.packing import PackedInstance, pack

SEEDS = (1, 2**63 - 1)
_SEEDED = (
    "Draw every random number from np.random.default_rng(seed): `loop verify` makes each instance again."
)


class Unusable(Exception):
    def __init__(self, text: str, remedy: str) -> None:
        self.finding = Finding("instances", text, remedy)


def load(subject: Subject, request: Request, target: str) -> Result:
    if target in request.files and subject.has("read_instance"):
        return subject.call("read_instance", target, Path(request.files[target]), options=request.options)
    if not subject.has("load"):
        return Result("crashed", cause="problem.py does not define load()")
    return subject.call("load", target, target)


def call_for(request: Request, target: str) -> str:
    return f"read_instance() on {target}" if target in request.files else f"load({target!r})"


def packed(result: Result, call: str) -> PackedInstance:
    if not result.returned:
        raise Unusable(
            f"{call} fails: {result.cause}",
            "Every target in problem.toml must load, and every seed below 2^63 must generate.",
        )
    try:
        return pack(result.value)
    except ValueError as error:
        remedy = "Return a dict of JSON values and NumPy arrays."
        raise Unusable(f"{call} gives what no worker can receive: {error}.", remedy) from error


def findings(subject: Subject, request: Request) -> Iterator[Finding]:
    try:
        faults = [*_targets(subject, request), *(_generator(subject) if subject.has("generate") else ())]
    except Unusable as error:
        faults = [error.finding]
    generator = ", and so does generate()" if subject.has("generate") else ""
    yield from faults or [
        Finding("instances", f"Each of the {len(request.targets)} targets gives the same twice{generator}.")
    ]


def _targets(subject: Subject, request: Request) -> Iterator[Finding]:
    changing, named, by_hash = [], [], dict[str, list[str]]()
    for target in request.targets:
        first, second = (packed(load(subject, request, target), call_for(request, target)) for _ in range(2))
        by_hash.setdefault(first.hash, []).append(target)
        if first != second:
            changing.append(target)
        if _holds_name(first, target):
            named.append(target)
    if changing:
        yield Finding("instances", f"load() is not deterministic for {listed(changing)}.", _SEEDED)
    if named:
        yield Finding(
            "instances",
            f"An instance holds its target's name: {listed(named)}.",
            "Leave the name out. A solver sees the whole instance, and could look up a stored answer.",
        )
    if twins := [" = ".join(names) for names in by_hash.values() if len(names) > 1]:
        remedy = "Give each target its own data. A concealed copy of a development target conceals nothing."
        yield Finding("instances", f"Some targets are the same instance: {listed(twins)}.", remedy, False)


def _generator(subject: Subject) -> Iterator[Finding]:
    def generated(seed: int) -> str:
        return packed(subject.call("generate", f"seed {seed}", seed), f"generate({seed})").hash

    first, second = ([generated(seed) for seed in SEEDS] for _ in range(2))
    if first != second:
        yield Finding("instances", "generate() is not deterministic: one seed gave two instances.", _SEEDED)
    elif first[0] == first[1] and {generated(seed) for seed in range(2, 8)} == {first[0]}:
        yield Finding("instances", "generate() ignores its seed, so no instance is fresh.", _SEEDED)


def _holds_name(instance: PackedInstance, target: str) -> bool:
    """Whether the instance holds the target's name, as a whole string or as a file name.

    A short name like `a` may be ordinary data, so it counts only under a key such as "name" or "id".
    """
    header, name = instance.data.partition(b"\n")[0].decode(), re.escape(target)
    key = ":" if len(target) >= 4 else r'"(?:name|target|id|instance)":'
    return bool(re.search(rf'{key}"(?:[^"]*/)?{name}(?:\.\w+)*"', header))
