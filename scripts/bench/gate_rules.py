"""The gates that are simulated: nightloop's own decision functions, and two simpler rules to compare with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from gate_nights import ALPHA, MIN_EFFECT, Solver, World, gain_between

from nightloop.config.settings import RUN
from nightloop.stats import leading, long_race
from nightloop.stats.confirmation import FEWEST_PAIRS, Plan, Verdict, alpha_share, decide, plan_confirmation
from nightloop.stats.leading import Tally
from nightloop.stats.racing import RaceRule, standings
from nightloop.stats.weighing import Weighing, weigh

WORKERS = 2
CELLS_BETWEEN_ARRIVALS = 6
SEEDS = 3
LEADER = "leader"
THOROUGH_PAIRS, LIFETIME_ALPHA = RUN["thorough_pairs"].default, RUN["lifetime_alpha"].default


@dataclass
class Development:
    """Gains on the development positions. The champion's cell at each is run once and shared."""

    world: World
    champion: dict[int, float] = field(default_factory=dict)
    weighing: Weighing | None = None

    def target(self, position: int) -> int:
        return (
            int(self.weighing.target(position)) if self.weighing else position % len(self.world.development)
        )

    def gain(self, solver: Solver, position: int) -> float:
        world = self.world
        instance = world.development[self.target(position)]
        if position not in self.champion:
            self.champion[position] = world.cell(world.champion, instance)
        return gain_between(self.champion[position], world.cell(solver, instance))


class Race:
    """Candidates arrive one at a time, and each free worker goes to whoever has had the fewest cells."""

    def __init__(self, development: Development, solvers: dict[str, Solver]) -> None:
        self.development = development
        self.rule = RaceRule(development.world.night.targets, SEEDS, min_effect=MIN_EFFECT)
        self.solvers = solvers
        self.gains: dict[str, list[float]] = {}
        self.dropped: set[str] = set()
        self.started: dict[str, int] = {}
        self.wanted: dict[str, int] = {}
        self.in_flight: list[tuple[str, float]] = []
        self.weights: Sequence[float] = ()

    def run(self, last_cell: float) -> None:
        for name in list(self.solvers)[len(self.gains) :]:
            self.gains[name], self.started[name] = [], 0
            self._judge()
            for _ in range(CELLS_BETWEEN_ARRIVALS):
                self._step()
        self._judge()
        while self.development.world.cells < last_cell and self._step():
            pass
        self.run_round(leading.catching_up(self.rule, self.live(), LEADER), last_cell)

    def run_round(self, wanted: dict[str, int], last_cell: float) -> None:
        self.in_flight.clear()
        for name, positions in wanted.items():
            while len(self.gains[name]) < positions and self.development.world.cells < last_cell:
                self.gains[name].append(self.development.gain(self.solvers[name], len(self.gains[name])))
        self.started = {name: len(gains) for name, gains in self.gains.items()}

    def weigh_targets(self) -> None:
        development, targets = self.development, range(self.rule.targets)
        by_target = [
            {str(target): gains[target :: len(targets)] for target in targets}
            for gains in self.live().values()
        ]
        seconds = dict.fromkeys(map(str, targets), 1.0)
        development.weighing = weigh(by_target, seconds, start=len(development.champion))
        self.weights = development.weighing.by_position

    def live(self) -> dict[str, list[float]]:
        return {name: gains for name, gains in self.gains.items() if name not in self.dropped}

    def best_first(self) -> list[str]:
        leader = LEADER if LEADER in self.live() else None
        return leading.in_order_of_merit(self.rule, self.gains, self.dropped, leader, self.weights)

    def _judge(self) -> None:
        judged = standings(self.rule, self.gains, self.dropped, closed=len(self.gains) == len(self.solvers))
        self.dropped.update(name for name, standing in judged.items() if standing.drop)
        self.wanted = {name: one.wanted for name, one in judged.items() if one.wanted > self.started[name]}

    def _step(self) -> bool:
        """Fill the workers and finish the oldest cell; false if there was none."""
        while self.wanted and len(self.in_flight) < WORKERS:
            name = min(self.wanted, key=self.started.__getitem__)
            self.in_flight.append((name, self.development.gain(self.solvers[name], self.started[name])))
            self.started[name] += 1
            if self.started[name] == self.wanted[name]:
                del self.wanted[name]
        if not self.in_flight:
            return False
        name, gain = self.in_flight.pop(0)
        self.gains[name].append(gain)
        if len(self.gains[name]) in self.rule.checkpoints:  # no other cell changes who wants more
            self._judge()
        return True


@dataclass
class Confirmation:
    world: World
    solver: Solver
    plan: Plan
    gains: list[float] = field(default_factory=list)

    def tonight(self, cells: float) -> Verdict:
        """Draw pairs in batches, for speed, and charge only for those that the decision used."""
        world, start, before = self.world, self.world.cells, len(self.gains)
        most = before + (self.plan.pairs_per_night if math.isinf(cells) else int(cells) // 2)
        decision = decide(self.plan, self.gains)
        while decision.verdict == "undecided" and len(self.gains) < most:
            for _ in range(min(max(40, len(self.gains)), most - len(self.gains))):
                self.gains.append(world.pair(self.solver, world.fresh_instance()))
            decision = decide(self.plan, self.gains)
        in_flight = 0 if decision.verdict == "undecided" else WORKERS - 1
        world.cells = start + 2 * (decision.pairs - before) + in_flight
        return decision.verdict


class Nightloop:
    """What a workspace carries from night to night, and the order in which a run takes its decisions."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.leader: Solver | None = None
        self.tally, self.nights_in_the_lead = Tally(), 0
        self.spent, self.tested, self.cells_in_all = 0.0, "", math.inf
        self.open: Confirmation | None = None

    @property
    def parent(self) -> Solver:
        return self.leader or self.world.champion

    def night(self, candidates: Sequence[Solver], cells: float = math.inf) -> Solver | None:
        """Run one night with time for so many cells, and return the solver that it promoted."""
        world, last_cell = self.world, self.world.cells + cells
        solvers = {LEADER: self.leader} if self.leader else {}
        race = Race(Development(world), solvers | {str(number): one for number, one in enumerate(candidates)})
        self.cells_in_all = cells
        race.run(last_cell)
        if math.isfinite(cells):
            self._race_on(race, cells, last_cell)
        promoted = self._confirm(race, last_cell)
        self._keep_leader(race, promoted)
        if promoted:
            world.champion, self.spent, self.open = promoted, 0.0, None
        return promoted

    def _tally(self, race: Race, name: str) -> Tally:
        return (self.tally if name == LEADER else Tally()).plus(race.gains[name])

    def _race_on(self, race: Race, cells: float, last_cell: float) -> None:
        race.weigh_targets()
        while True:
            best = next(iter(race.best_first()), None)
            nights = self.nights_in_the_lead if best == LEADER else 0
            is_due = self.open or (
                best and leading.is_worth_racing_time(self._tally(race, best), MIN_EFFECT, nights)
            )
            kept = leading.cells_to_confirm(THOROUGH_PAIRS, cells) if is_due else 0
            spare = last_cell - kept - self.world.cells
            wanted = long_race.next_round(
                race.live(),
                race.weights,
                long_race.round_size(spare, cells, int(self.world.cells - last_cell + cells), WORKERS),
                MIN_EFFECT,
            )
            if not wanted:
                return
            race.run_round(wanted, last_cell - kept)

    def _confirm(self, race: Race, last_cell: float) -> Solver | None:
        """Carry on an open confirmation, and then test finalists in turn until one is not rejected."""
        tonight = 0.0
        while self.open or (test := self._next_test(race, last_cell, tonight)):
            if not self.open:
                self.open, tonight = test, tonight + alpha_share(ALPHA, tonight)
            assert self.open
            solver, verdict = self.open.solver, self.open.tonight(last_cell - self.world.cells)
            if verdict != "rejected":
                return solver if verdict == "confirmed" else None
            race.dropped.update(
                name for name, one in race.solvers.items() if one is solver and name == LEADER
            )
            self.open = None
            if not race.weights:
                race.run(last_cell)
        return None

    def _next_test(self, race: Race, last_cell: float, spent_tonight: float) -> Confirmation | None:
        alpha = min(alpha_share(ALPHA, spent_tonight), leading.lifetime_share(LIFETIME_ALPHA, self.spent))
        name, cells = next(iter(race.best_first()), None), last_cell - self.world.cells
        if not alpha or not name or not leading.is_worth_a_test(self._tally(race, name), MIN_EFFECT):
            return None
        if cells < 2 * FEWEST_PAIRS or (
            race.weights and not leading.has_time_for_a_test(cells, self.cells_in_all)
        ):
            return None
        plan = plan_confirmation(
            race.gains[name],
            alpha=alpha,
            min_effect=MIN_EFFECT,
            seed_count=SEEDS,
            targets=race.rule.targets,
            thorough_pairs=leading.thorough_pairs(THOROUGH_PAIRS, cells / 2),
            one_instance=race.rule.targets == 1,
        )
        self.spent += alpha
        self.tested, race.dropped = name, race.dropped | {name}
        return Confirmation(self.world, race.solvers[name], plan)

    def _keep_leader(self, race: Race, promoted: Solver | None) -> None:
        if (
            self.open
            and not promoted
            and self.tested in race.gains
            and race.solvers[self.tested] is self.open.solver
        ):
            race.dropped.discard(self.tested)
        best = next(iter(race.best_first()), None)
        if best is None and not promoted and LEADER in race.live() and self._tally(race, LEADER).mean > 0:
            best = LEADER
        if best is None or (promoted and not self._is_ahead_of(race, best, promoted)):
            self.leader, self.tally, self.nights_in_the_lead = None, Tally(), 0
        elif best == LEADER and not promoted:
            self.tally, self.nights_in_the_lead = self._tally(race, best), self.nights_in_the_lead + 1
        else:
            self.leader, self.tally, self.nights_in_the_lead = race.solvers[best], Tally(), 0

    def _is_ahead_of(self, race: Race, name: str, promoted: Solver) -> bool:
        """This happens when an earlier night's finalist is promoted after tonight has improved on it."""
        assert self.open
        return (
            race.solvers[name] is not promoted
            and promoted not in [one for other, one in race.solvers.items() if other != LEADER]
            and fmean(race.gains[name]) > fmean(self.open.gains)
        )


def nightloop_gate(world: World) -> Solver | None:
    """The first solver that gets promoted.

    An undecided confirmation of a solver that is no better is followed to its verdict after the last night,
    so that it cannot hide a wrong promotion. Those cells are not counted.
    """
    gate = Nightloop(world)
    for night in range(world.night.nights):
        if promoted := gate.night(world.candidates(first_night=night == 0), world.night.cells):
            return promoted
    if gate.open and gate.open.solver is not world.night.better:
        cells, verdict = world.cells, gate.open.tonight(2 * gate.open.plan.max_pairs)
        world.cells = cells
        return gate.open.solver if verdict == "confirmed" else None
    return None


def keep_the_best(world: World, candidates: Sequence[Solver], cells: float) -> Solver:
    """Split the night's cells evenly, and take whoever has the highest mean."""
    solvers = [world.champion, *candidates]
    instances = [world.development[n % len(world.development)] for n in range(int(cells) // len(solvers))]
    return max(solvers, key=lambda solver: fmean(world.cell(solver, instance) for instance in instances))


def median_gate(world: World) -> Solver | None:
    """The solver that the baseline promotes."""
    development = Development(world)
    for night in range(world.night.nights):
        scored = [(_median_stages(development, one), one) for one in world.candidates(first_night=night == 0)]
        score, best = max(scored, key=lambda entry: entry[0])
        if score >= MIN_EFFECT:
            held_out = [world.pair(best, instance) for instance in world.concealed * SEEDS]
            if median(held_out) >= MIN_EFFECT:
                return best
    return None


def _median_stages(development: Development, solver: Solver) -> float:
    """The median gain over three seeds, or 0 for a candidate that is dropped on the way."""
    targets = development.world.night.targets
    gains = [development.gain(solver, position) for position in range(2)]
    if max(gains) < 0:
        return 0.0
    for seeds in range(1, SEEDS + 1):
        gains += [development.gain(solver, position) for position in range(len(gains), seeds * targets)]
        if seeds < SEEDS and min(median(gains), median(gains[-targets:])) <= 0:
            return 0.0
    return median(gains)
