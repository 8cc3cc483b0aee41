"""Generated programs of three classic kinds, too hard to solve to optimality in seconds."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from .model import Column, Instance, Row, to_instance


def auction(rng: np.random.Generator, items: int = 300, bids: int = 1500) -> Instance:
    """Accept the bids of most value that share no item."""
    worth = rng.integers(10, 100, items)
    columns = []
    for bid in range(bids):
        bundle = np.sort(rng.choice(items, rng.integers(3, 9), replace=False))
        price = round(int(worth[bundle].sum()) * rng.uniform(1.0, 1.5))
        columns.append(
            Column(f"accept_{bid}", price, dict.fromkeys(bundle.tolist(), 1.0), upper=1, integer=True)
        )
    return to_instance(columns, [Row(upper=1)] * items, maximise=True)


def sequencing(rng: np.random.Generator, jobs: int = 30) -> Instance:
    """Order jobs with release dates on one machine, for the least weighted sum of their start times."""
    length, release, weight = rng.integers((5, 0, 1), (40, 15 * jobs, 10), (jobs, 3)).T.tolist()
    horizon = max(release) + sum(length)
    columns = [
        Column(f"start_{j}", weight[j], lower=release[j], upper=horizon - length[j]) for j in range(jobs)
    ]
    rows: list[Row] = []
    for one, other in combinations(range(jobs), 2):
        ahead, behind = len(rows), len(rows) + 1
        rows += [Row(lower=length[one] - horizon), Row(lower=length[other])]
        columns[one].entries |= {ahead: -1, behind: 1}
        columns[other].entries |= {ahead: 1, behind: -1}
        switch = {ahead: -horizon, behind: horizon}
        columns.append(Column(f"before_{one}_{other}", 0, switch, upper=1, integer=True))
    return to_instance(columns, rows, maximise=False)


def transport(rng: np.random.Generator, sources: int = 30, sinks: int = 40) -> Instance:
    """Ship goods from sources to sinks, paying a fixed charge for each lane that is used."""
    demand = rng.integers(5, 30, sinks).tolist()
    supply = (1 + rng.multinomial(sum(demand), [1 / sources] * sources)).tolist()
    rows = [Row(upper=amount) for amount in supply] + [Row(amount, amount) for amount in demand]
    columns = []
    for source, sink in np.ndindex(sources, sinks):
        charge, unit_cost = rng.integers((200, 1), (800, 8)).tolist()
        link, most, name = len(rows), min(supply[source], demand[sink]), f"{source}_{sink}"
        rows.append(Row(upper=0))
        columns.append(Column(f"open_{name}", charge, {link: -most}, upper=1, integer=True))
        columns.append(Column(f"ship_{name}", unit_cost, {source: 1, sources + sink: 1, link: 1}))
    return to_instance(columns, rows, maximise=False)


FAMILIES: dict[str, Callable[[np.random.Generator], Instance]] = {
    "auction": auction,
    "sequencing": sequencing,
    "transport": transport,
}
