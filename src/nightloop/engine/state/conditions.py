"""What a prompt says of how solvers are measured: the machine, the noise, and what can be confirmed."""

import math
import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from statistics import median

from packaging.utils import canonicalize_name

from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.clock import Clock
from nightloop.engine.state.race_table import RaceTable
from nightloop.problem.manifest import Metric
from nightloop.problem.packages.finding import wanted
from nightloop.problem.packages.providing import at_hand
from nightloop.search.briefing import Conditions
from nightloop.stats import power
from nightloop.stats.confirmation import PAIRS_PER_NIGHT
from nightloop.stats.gain import finite, spread
from nightloop.store.events import Frozen
from nightloop.store.measurements import CellRecord, gain_between

FEWEST_FOR_NOISE = 3


def before_any_cell(setup: Setup) -> Conditions:
    """A ready-made image has versions of its own, which are not known here."""
    manifest = setup.problem.manifest
    versions = () if manifest.image else _versions(manifest.requirements, setup.problem.pins)
    return Conditions(versions=versions, min_effect=setup.settings.min_effect)


def as_measured(
    setup: Setup, frozen: Frozen, race: RaceTable, champion_cells: list[CellRecord], clock: Clock
) -> Conditions:
    noise, noise_from = _noise(frozen.metric, race, champion_cells)
    # The power calculation takes a night's cells, of which a confirmation's pairs use half.
    in_noises = power.detectable_gain(1.0, 4 * _pairs_tonight(frozen, clock), setup.settings.alpha)
    too_short = math.isinf(in_noises)
    return replace(
        before_any_cell(setup),
        processor=" or ".join(sorted({cell.host_class for cell in champion_cells} - {""})),
        noise=noise,
        noise_from=noise_from,
        smallest_gain=max(noise * in_noises, setup.settings.min_effect) if noise and not too_short else None,
        too_short=too_short,
    )


def _noise(metric: Metric, race: RaceTable, cells: list[CellRecord]) -> tuple[float | None, str]:
    """The champion against itself shows noise alone. A candidate's gains also vary with the target."""
    gains = list(_against_itself(metric, cells))
    if len(gains) >= FEWEST_FOR_NOISE:
        return power.noise(gains), f"{len(gains)} comparisons of the champion with itself on other seeds"
    raced = [one.gains for one in race.candidates.values() if len(one.gains) >= FEWEST_FOR_NOISE]
    if raced:
        return median(
            spread(finite(gains)) for gains in raced
        ), "the candidates' pairs, which may overstate it"
    return None, ""


def _against_itself(metric: Metric, cells: Iterable[CellRecord]) -> Iterator[float]:
    values = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: (cell.instance, cell.draw.seed)):
        if cell.value is not None:
            values[cell.instance, cell.host_class].append(cell.value)
    for alike in values.values():
        yield from (gain_between(metric, one, other) for one, other in pairwise(alike))


def _pairs_tonight(frozen: Frozen, clock: Clock) -> int:
    """How many pairs the run keeps time for in its confirmation."""
    if frozen.is_short:
        return 0
    if math.isinf(clock.left()):
        return PAIRS_PER_NIGHT
    workers = max(frozen.workers, 1)
    kept = clock.left() - clock.left_to_race(workers) - clock.reply_seconds()
    return max(0, round(kept * workers / (2 * clock.cell_seconds())))


@cache
def _versions(requirements: tuple[str, ...], pins: tuple[str, ...]) -> tuple[str, ...]:
    """A package that has yet to be installed has no version."""
    packages = at_hand(requirements, pins)
    versions = packages.versions if packages else {}
    names = dict.fromkeys(canonicalize_name(each.name) for each in wanted(requirements))
    known = [f"{name} {versions[name]}" for name in names if name in versions]
    return (f"Python {platform.python_version()}", *known)
