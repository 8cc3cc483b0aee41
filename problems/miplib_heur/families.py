"""Generated programs of three classic kinds, too hard to solve to optimality in seconds."""

from collections.abc import Callable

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


def lotsizing(rng: np.random.Generator, products: int = 20, periods: int = 24) -> Instance:
    """Meet each product's demand from one machine, paying for set-ups, stock and overtime."""
    demand = rng.integers(0, 120, (products, periods))
    capacity = round(1.25 * int(demand.sum()) / periods)
    rows = [Row(upper=capacity)] * periods
    columns = [Column(f"overtime_{period}", 30, {period: -1}) for period in range(periods)]
    for product in range(products):
        setup_cost, setup_time, stock_cost = rng.integers((300, 10, 1), (1200, 50, 5)).tolist()
        for period, amount in enumerate(demand[product].tolist()):
            balance, link, name = len(rows), len(rows) + 1, f"{product}_{period}"
            rows += [Row(amount, amount), Row(upper=0)]
            setup = {period: setup_time, link: -float(demand[product, period:].sum())}
            columns.append(Column(f"setup_{name}", setup_cost, setup, upper=1, integer=True))
            columns.append(Column(f"make_{name}", 0, {period: 1, balance: 1, link: 1}))
            if period + 1 < periods:
                columns.append(Column(f"stock_{name}", stock_cost, {balance: -1, balance + 2: 1}))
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
    "lotsizing": lotsizing,
    "transport": transport,
}
