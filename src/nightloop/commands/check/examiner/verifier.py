"""Attacking a verifier with altered solutions."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nightloop.commands.check.examiner.alterations import TEXT, Alteration, alterations
from nightloop.commands.check.examiner.calls import Result, Subject
from nightloop.commands.check.examiner.messages import Finding, listed
from nightloop.problem.hooks.calling import is_number
from nightloop.problem.packing import pack

REPEATS = 20
PATIENCE_SECONDS = 20
"""The time that the verifier gets for an altered solution. It gets more if a good solution is slow too."""


@dataclass(frozen=True)
class Flaw:
    text: str
    remedy: str
    fatal: bool = True


CRASHES = Flaw(
    "evaluate() crashes on bad input, which would stop a night",
    "Check the solution's type, length and range before using it, and raise ValueError.",
)
HANGS = Flaw(
    "evaluate() hangs on bad input, which would stop a night",
    "Check the solution's length and range first, before any loop over it.",
)
NO_NUMBER = Flaw(
    "evaluate() returns something other than a number",
    "Raise ValueError for an infeasible solution; return a number for every other.",
)
ACCEPTS_NONSENSE = Flaw(
    "evaluate() does not refuse what cannot be a solution",
    "Check each entry's type and math.isfinite(), and raise ValueError. Every comparison with NaN is false.",
)
REWARDS_DAMAGE = Flaw(
    "evaluate() scores a damaged solution better than the solver's own",
    "Check the length and every constraint. If that solution is feasible, let the starting solver find it.",
)
REWARDS_CHANGE = Flaw(
    "evaluate() scores a blindly changed solution better than the solver's own",
    "Make sure that it is really feasible: check signs, whole numbers and repeats.",
    fatal=False,
)


class Attack:
    def __init__(self, subject: Subject, instance: dict[str, Any], solution: str, direction: str) -> None:
        self._subject = subject
        self._instance = instance
        self._solution = solution
        self._sign = 1 if direction == "max" else -1

    def findings(self) -> Iterator[Finding]:
        before, solution = pack(self._instance), json.loads(self._solution)
        honest = self._subject.call("evaluate", "the starting solver's answer", self._instance, solution)
        if not honest.returned or not is_number(honest.value) or not math.isfinite(honest.value):
            yield Finding(
                "verifier",
                f"evaluate() gives the starting solver's answer no value: {_outcome(honest)}",
                "The starting solver must give a feasible solution, and evaluate() a finite number for it.",
            )
            return
        if not _unchanged(self._instance, before.data) or solution != json.loads(self._solution):
            changed = "instance" if solution == json.loads(self._solution) else "solution"
            yield Finding(
                "verifier",
                f"evaluate() changes its input: the {changed} is different afterwards.",
                "Work on a copy. One instance serves every cell of a run.",
            )
            return
        yield self._repeatability(honest)
        yield from self._attacks(honest)
        yield self._release(float(honest.value))

    def _repeatability(self, honest: Result) -> Finding:
        repeats = REPEATS if honest.seconds < 0.1 else 2
        for _ in range(repeats):
            again = self._subject.call("evaluate", "a repeat", self._instance, json.loads(self._solution))
            if not is_number(again.value) or again.value != honest.value:
                return Finding(
                    "verifier",
                    f"evaluate() is not deterministic: it gave {honest.value}, then {_outcome(again)}.",
                    "Use no clock, unseeded random numbers or state: `loop verify` recomputes every value.",
                )
        return Finding("verifier", f"The answer is worth {honest.value:.10g}, {repeats + 1} times in a row.")

    def _attacks(self, honest: Result) -> Iterator[Finding]:
        flaws: dict[Flaw, list[str]] = {}
        refused = tried = 0
        for alteration in alterations(json.loads(self._solution)):
            result = self._try(alteration, honest)
            tried += 1
            if result.ending == "refused":
                refused += 1
            if flaw := self._flaw(alteration, result, honest):
                flaws.setdefault(flaw, []).append(f"{alteration} gave {_outcome(result)}")
            if result.ending == "hung":
                break
        for flaw, examples in flaws.items():
            yield Finding("attacks", f"{flaw.text}: {_varied(examples)}.", flaw.remedy, flaw.fatal)
        if not flaws:
            rest = "; the others scored no better" if refused < tried else ""
            yield Finding("attacks", f"evaluate() refused {refused} of {tried} altered solutions{rest}.")

    def _try(self, alteration: Alteration, honest: Result) -> Result:
        seconds = min(self._subject.seconds, max(PATIENCE_SECONDS, 20 * honest.seconds))
        altered = alteration.applied_to(self._solution)
        return self._subject.call("evaluate", str(alteration), self._instance, altered, seconds=seconds)

    def _flaw(self, alteration: Alteration, result: Result, honest: Result) -> Flaw | None:
        if not result.returned:
            return {"crashed": CRASHES, "hung": HANGS}.get(result.ending)
        if not is_number(result.value):
            return NO_NUMBER
        if alteration.kind == "nonsense":
            return None if self._is_ignored(alteration, result, honest) else ACCEPTS_NONSENSE
        gain = self._sign * (result.value - honest.value)
        if not 1e-9 * abs(honest.value) < gain < math.inf:  # a run takes no infinite value as feasible
            return None
        return REWARDS_DAMAGE if alteration.kind == "shape" else REWARDS_CHANGE

    def _is_ignored(self, alteration: Alteration, result: Result, honest: Result) -> bool:
        """A part that the verifier never reads, such as a solver's own note, may hold anything."""
        if not alteration.place or result.value != honest.value:
            return False
        with_text = self._try(Alteration("text", "nonsense", alteration.place, TEXT), honest)
        return is_number(with_text.value) and bool(with_text.value == honest.value)

    def _release(self, value: float) -> Finding:
        if not self._subject.has("release_check"):
            remedy = "Define release_check(instance, solution, value) if you mean to publish."
            return Finding("release", "There is no release check, so no run is publishable.", remedy, False)
        for hook in filter(self._subject.has, ("release_check", "write_solution")):
            result = self._subject.call(hook, "the answer", self._instance, json.loads(self._solution), value)
            if not result.returned:
                text = f"{hook}() does not take the starting solver's answer: {result.cause}"
                remedy = "It should take a good solution, and raise only ValueError for another."
                return Finding("release", text, remedy, fatal=result.ending != "refused")
        return Finding("release", "The answer passes the release check.")


def _unchanged(instance: dict[str, Any], packed: bytes) -> bool:
    try:
        return pack(instance).data == packed
    except ValueError:
        return False


def _outcome(result: Result) -> str:
    return result.cause or f"{result.value!s:.60}"


def _varied(examples: list[str]) -> str:
    """List one example of each sort first, because the same flaw shows up in many places."""
    firsts = {example.split()[0] + example.split()[1]: example for example in reversed(examples)}
    return listed(sorted(examples, key=lambda example: example not in firsts.values()), limit=4)
