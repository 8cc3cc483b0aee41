"""Two gates over a simulated night: nightloop's own functions, and a fixed median gate as the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from gate_nights import ALPHA, MIN_EFFECT, Solver, World, gain_between

from nightloop.stats.confirmation import Decision, Plan, Verdict, alpha_share, decide, plan_confirmation
from nightloop.stats.racing import RaceRule, finalists, standings

WORKERS = 2
CELLS_BETWEEN_ARRIVALS = 6
SEEDS = 3


@dataclass
class Development:
    """Gains on the development positions. The champion's cell at each is run once and shared."""

    world: World
    champion: dict[int, float] = field(default_factory=dict)

    def gain(self, solver: Solver, position: int) -> float:
        world = self.world
        instance = world.development[position % len(world.development)]
        if position not in self.champion:
            self.champion[position] = world.cell(world.night.champion, instance)
        return gain_between(self.champion[position], world.cell(solver, instance))


class Race:
    """Candidates arrive one at a time, and each free worker goes to whoever has had the fewest cells."""

    def __init__(self, development: Development, solvers: Sequence[Solver]) -> None:
        self.development = development
        self.rule = RaceRule(development.world.night.targets, SEEDS, min_effect=MIN_EFFECT)
        self.solvers = {str(number): solver for number, solver in enumerate(solvers)}
        self.gains: dict[str, list[float]] = {}
        self.dropped: set[str] = set()
        self.started: dict[str, int] = {}
        self.wanted: dict[str, int] = {}
        self.in_flight: list[tuple[str, float]] = []

    def finalist(self) -> str | None:
        for name in list(self.solvers)[len(self.gains) :]:
            self.gains[name], self.started[name] = [], 0
            self._judge()
            for _ in range(CELLS_BETWEEN_ARRIVALS):
                self._step()
        self._judge()
        while self._step():
            pass
        return next(iter(finalists(self.rule, self.gains, self.dropped)), None)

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

    def tonight(self) -> Decision:
        """Draw a night's pairs at once, for speed, and charge for those that the decision used."""
        world, cells, before = self.world, self.world.cells, len(self.gains)
        for _ in range(self.plan.pairs_per_night):
            self.gains.append(world.pair(self.solver, world.fresh_instance()))
        decision = decide(self.plan, self.gains)
        in_flight = 0 if decision.verdict == "undecided" else WORKERS - 1
        world.cells = cells + 2 * (decision.pairs - before) + in_flight
        return decision


def nightloop_gate(world: World) -> Solver | None:
    """The solver that gets promoted. No candidate is raced on more than one night.

    An undecided confirmation of a solver that is no better is followed to its verdict after the last night,
    so that it cannot hide a wrong promotion. Those cells are not counted.
    """
    development = Development(world)
    undecided: Confirmation | None = None
    for night in range(world.night.nights):
        verdict = undecided.tonight().verdict if undecided else "rejected"
        if verdict == "rejected":
            verdict, undecided = _run(Race(development, world.candidates(first_night=night == 0)))
        if undecided and verdict == "confirmed":
            return undecided.solver
    if undecided and undecided.solver is not world.night.better:
        cells = world.cells
        while verdict == "undecided":
            verdict = undecided.tonight().verdict
        world.cells = cells
    return undecided.solver if undecided and verdict == "confirmed" else None


def _run(race: Race) -> tuple[Verdict, Confirmation | None]:
    """Confirm finalists in turn, until one is not rejected or the run's alpha is gone."""
    world, spent = race.development.world, 0.0
    while (alpha := alpha_share(ALPHA, spent)) and (name := race.finalist()):
        spent += alpha
        plan = plan_confirmation(
            race.gains[name], alpha=alpha, min_effect=MIN_EFFECT, seed_count=SEEDS, targets=race.rule.targets
        )
        confirmation = Confirmation(world, race.solvers[name], plan)
        race.dropped.add(name)
        if (verdict := confirmation.tonight().verdict) != "rejected":
            return verdict, confirmation
    return "rejected", None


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
