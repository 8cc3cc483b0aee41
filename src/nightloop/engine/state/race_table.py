"""The race so far: candidates, their cells, and their gains on the champion."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from nightloop.problem.manifest import Metric
from nightloop.stats import racing
from nightloop.stats.gain import finite, mean
from nightloop.stats.leading import catching_up, in_order_of_merit, is_clearly_better
from nightloop.stats.weighing import Weighing
from nightloop.store.events import CHAMPION, Leader, Proposed, Raced, Reviewed, RoundPlanned, Verdict
from nightloop.store.measurements import CellRecord, Pair, gain_on, held_to

RETUNING_DISCOUNT = 0.9
"""What a retuned challenger's gains count for in the race while the challenger itself is still in it.

The two share most of their gain, and a few noisy cells should not overrule constants that were set on many.
"""


@dataclass
class Candidate:
    proposal: Proposed
    verdict: Verdict | None = None
    cells: dict[int, CellRecord] = field(default_factory=dict)
    gains: list[float] = field(default_factory=list)
    """Its gain at each position, up to the first position that it or the champion has not run."""
    champion_cells: list[CellRecord] = field(default_factory=list)
    """The champion's cell behind each gain."""
    retunes: "Candidate | None" = None
    """The bundled challenger from which it differs only in its constants."""
    finalist_at: int = 0
    """How many gains it had when it was named a finalist; 0 if it never was."""
    siblings: list[Pair] = field(default_factory=list)
    review: Reviewed | None = None
    lesson: str = ""

    @property
    def name(self) -> str:
        return self.proposal.candidate

    @property
    def solver(self) -> str:
        assert self.proposal.solver, f"{self.name} never had a solver"
        return self.proposal.solver

    @property
    def is_finalist(self) -> bool:
        return self.finalist_at > 0

    @property
    def is_entrant(self) -> bool:
        return self.proposal.refused is None and self.proposal.origin != "carried"

    @property
    def failed_cell(self) -> CellRecord | None:
        return next((cell for cell in self.cells.values() if cell.failure), None)

    @property
    def objection(self) -> str | None:
        """What a review or a problem's gate holds against a finalist. Neither sees the confirmation."""
        if self.verdict and self.verdict.status == "gate_failed":
            return self.verdict.reason
        return (
            self.review.text or self.review.verdict
            if self.review and self.review.verdict in ("flag", "unsure")
            else None
        )

    @property
    def failed_smoke(self) -> bool:
        """A candidate's first cell is its smoke run: it gets no second one until that has passed."""
        return 0 in self.cells and self.cells[0].failure is not None

    @property
    def mean_gain(self) -> float | None:
        return mean(finite(self.gains)) if self.gains else None

    @property
    def racing_gains(self) -> list[float]:
        if self.retunes and not self.retunes.verdict:
            return [RETUNING_DISCOUNT * gain for gain in self.gains]
        return self.gains

    def gains_by_target(self) -> dict[str, list[float]]:
        by_target = defaultdict(list)
        for position, gain in enumerate(finite(self.gains)):
            by_target[self.cells[position].draw.label].append(gain)
        return dict(by_target)

    def mean_gain_by_target(self) -> dict[str, float]:
        return {target: mean(gains) for target, gains in self.gains_by_target().items()}


class RaceTable:
    def __init__(self, rule: racing.RaceRule, metric: Metric, leader: Leader | None = None) -> None:
        self.rule = rule
        self.leader: Candidate | None = None
        """The candidate that was the leader when the run began."""
        self.weighing: Weighing | None = None
        """It is set once the long race has begun."""
        self._leading_solver = leader.solver if leader else None
        self._round: dict[str, int] = {}
        self.candidates: dict[str, Candidate] = {}
        self.champion_cells: dict[int, dict[str, CellRecord]] = {}
        """They are kept by position and class of host, because cells are only compared within a class."""
        self._metric = metric
        self._standings: dict[bool, dict[str, racing.Standing]] = {}

    def enter(self, proposal: Proposed) -> None:
        candidate = Candidate(proposal, verdict=proposal.refused)
        for parent in self.candidates.values():
            if proposal.origin == "tuner" and parent.proposal.solver in proposal.parents:
                candidate.retunes = parent if parent.proposal.origin == "bundled" else parent.retunes
        if candidate.is_entrant and proposal.solver == self._leading_solver:
            self.leader = self.leader or candidate
        self.candidates[proposal.candidate] = candidate
        self._standings.clear()

    def judge(self, name: str, verdict: Verdict) -> None:
        self.candidates[name].verdict = verdict
        self._standings.clear()

    def plan_round(self, planned: RoundPlanned) -> None:
        self.weighing, self._round = self.weighing or planned.weighing, planned.wanted
        self._standings.clear()

    def add(self, raced: Raced) -> None:
        if raced.candidate == CHAMPION:
            self.champion_cells.setdefault(raced.position, {})[raced.cell.host_class] = raced.cell
            affected = list(self.candidates.values())
        else:
            affected = [self.candidates[raced.candidate]]
            affected[0].cells[raced.position] = raced.cell
        for candidate in affected:
            self._extend_gains(candidate)
        self._standings.clear()

    def withdraw(self, runner: str, position: int, host_class: str) -> None:
        """Forget a cell, so that it is wanted again."""
        if runner != CHAMPION:
            del self.candidates[runner].cells[position]
            return
        del self.champion_cells[position][host_class]
        if not self.champion_cells[position]:
            del self.champion_cells[position]

    def champion_cell(self, position: int, host_class: str) -> CellRecord | None:
        return self.champion_cells.get(position, {}).get(host_class)

    def standings(self, *, closed: bool) -> dict[str, racing.Standing]:
        """Where each candidate without a verdict stands. `closed` means that no more candidates will come."""
        if closed not in self._standings:
            standings = racing.standings(self.rule, *self._field(), closed=closed)
            leader = self.leader.name if self.leader else None
            for name, wanted in (catching_up(self.rule, self.live_gains(), leader) | self._round).items():
                if name in standings and wanted > standings[name].wanted:
                    standings[name] = replace(standings[name], wanted=wanted, stage=self.rule.stage(wanted))
            self._standings[closed] = standings
        return self._standings[closed]

    def live_gains(self) -> dict[str, list[float]]:
        gains, judged = self._field()
        return {name: values for name, values in gains.items() if name not in judged}

    def best_first(self, also: Collection[str] = ()) -> list[Candidate]:
        """Those that are ahead of the champion and have no verdict, or are among `also`."""
        gains, judged = self._field()
        leader = self.leader.name if self.leader else None
        weights = self.weighing.by_position if self.weighing else ()
        names = in_order_of_merit(self.rule, gains, judged - set(also), leader, weights)
        return [self.candidates[name] for name in names]

    def may_be_built_on(self, candidate: Candidate) -> bool:
        """Where nothing leads, a solver that the user or the problem supplied needs only to be ahead."""
        incumbent = self.leader if self.leader and not self.leader.verdict else None
        if candidate is incumbent or (
            incumbent is None and candidate.proposal.origin not in ("model", "tuner")
        ):
            return True
        return is_clearly_better(candidate.gains, incumbent.gains if incumbent else None)

    def backlog(self, *, closed: bool) -> int:
        """How many positions the candidates still want."""
        standings = self.standings(closed=closed).items()
        return sum(standing.wanted - len(self.candidates[name].gains) for name, standing in standings)

    def _field(self) -> tuple[dict[str, list[float]], set[str]]:
        entrants = [candidate for candidate in self.candidates.values() if candidate.is_entrant]
        return {one.name: one.racing_gains for one in entrants}, {one.name for one in entrants if one.verdict}

    def _extend_gains(self, candidate: Candidate) -> None:
        while (cell := candidate.cells.get(len(candidate.gains))) and not cell.failure:
            champion = self.champion_cell(len(candidate.gains), cell.host_class)
            if champion is None:
                return
            cell = candidate.cells[len(candidate.gains)] = held_to(champion, cell, with_values=True)
            if cell.failure:
                return
            candidate.champion_cells.append(champion)
            candidate.gains.append(gain_on(self._metric, champion, cell))
