"""Primal-dual interior-point descents, with basin hopping on ever finer grids."""

import json
import time

import numba
import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotrf, dpotrs

MODE = -1  #
GRID = 2.0**-40
REACH = 0.56


@numba.njit(cache=True, fastmath=True)
def overlaps(h, K):
    n = len(h)
    c = np.empty(2 * K + 1)
    for k in range(K + 1):
        a, b = h[: n - k], h[k:]
        p = q = 0.0
        for i in range(n - k):
            p += a[i] * (1 - b[i])
            q += b[i] * (1 - a[i])
        c[K + k] = p
        c[K - k] = q
    return c


@numba.njit(cache=True, fastmath=True)
def linearise(h, s, w, zl, zu, t, mu, box, J, M, rhs):
    """Fill the scaled, centred Jacobian, the curvature and the right-hand sides."""
    n, m = len(h), len(s)
    K = m // 2
    c = overlaps(h, K)
    r = c - t + s
    d = w / s
    q = mu / s + d * r
    up, down = np.zeros(3 * n), np.zeros(3 * n)
    up[n : 2 * n] = 1 - h
    down[n : 2 * n] = h
    mean, g = np.zeros(n), np.zeros(n)
    total = d.sum()
    for j in range(m):
        a, b = up[n + j - K :], down[n - j + K :]
        dj, qj = d[j] / total, q[j]
        for i in range(n):
            v = a[i] - b[i]
            mean[i] += dj * v
            g[i] += qj * v
    for j in range(m):
        a, b, row = up[n + j - K :], down[n - j + K :], J[j]
        dj = np.sqrt(d[j])
        for i in range(n):
            row[i] = dj * (a[i] - b[i] - mean[i])
    band = np.zeros(2 * n)
    for j in range(m):
        band[n + j - K] -= w[j]
        band[n - j + K] -= w[j]
    excess = q.sum() - 1
    for i in range(n):
        a, row = band[n - i :], M[i]
        for j in range(n):
            row[j] = a[j] + 1.0
        row[i] += zl[i] / h[i] + zu[i] / (1 - h[i])
        rhs[0, i] = mean[i] * excess - g[i] + box * mu * (1 / h[i] - 1 / (1 - h[i]))
        rhs[1, i] = 1.0
    return c.max(), r, mean, excess / total


@numba.njit(cache=True, fastmath=True)
def room(x, dx):
    worst = 1.0
    for i in range(len(x)):
        worst = max(worst, -dx[i] / (0.95 * x[i]))
    return 1 / worst


@numba.njit(cache=True, fastmath=True)
def advance(h, s, w, zl, zu, mu, box, J, x, r, mean, dt0):
    n = len(h)
    dh = x[0] + x[1] * ((n / 2 - h.sum() - x[0].sum()) / x[1].sum())
    dt = dt0 + (mean * dh).sum()
    ds = dt0 - r - (J @ dh) * np.sqrt(s / w)
    dw = (mu - w * ds) / s - w
    dl = (box * mu - zl * dh) / h - zl
    du = (box * mu + zu * dh) / (1 - h) - zu
    a = min(room(h, dh), room(1 - h, -dh), room(s, ds))
    b = min(room(w, dw), room(zl, dl), room(zu, du))
    h += a * dh
    s += a * ds
    w += b * dw
    zl += b * dl
    zu += b * du
    for i in range(n):
        h[i] = min(max(h[i], 1e-14), 1 - 1e-14)
    return a * dt, min(a, b)


def value(h):
    return 2 * overlaps(h, len(h) - 1).max() / len(h)


def balance(h, edge):
    h = np.clip(h, edge, 1 - edge)
    miss = len(h) / 2 - h.sum()
    weight = h * (1 - h)
    if abs(miss) > 0.5 * weight.sum():
        weight = 1 - h if miss > 0 else h
    return h + miss * weight / weight.sum()


def resample(h, n):
    area = np.concatenate(([0.0], np.cumsum(h)))
    return np.diff(np.interp(np.linspace(0, len(h), n + 1), np.arange(len(h) + 1), area)) * n / len(h)


def on_grid(h):
    h = np.round(np.clip(h, 0, 1) / GRID) * GRID
    h[np.abs(h - 0.5).argmin()] += len(h) / 2 - h.sum()
    return h


def descend(h, gap, deadline, end=1e-8, rate=0.3, box=1.0, bar=1.0, steps=400):
    """Follow the central path from duality gap `gap` to `end`; quit once `bar` is out of reach."""
    n = len(h)
    K = int(REACH * n)
    m = 2 * K + 1
    h = balance(h, min(0.03, max(30 * gap, 1e-9)))
    mu = gap / 2
    c = overlaps(h, K)
    t = c.max()
    s = np.maximum(0.3809 * n / 2 - c, 0) + mu * n
    t = 0.3809 * n / 2 + mu * n
    w = mu / s
    w /= w.sum()
    zl, zu = box * mu / h, box * mu / (1 - h)
    J, M, rhs = np.empty((m, n)), np.empty((n, n)), np.empty((2, n))
    F = np.empty((n, n))
    diagonal = F.reshape(-1)[:: n + 1]
    best, best_h, shift = np.inf, h.copy(), 0.0
    for it in range(steps):
        top, r, mean, dt0 = linearise(h, s, w, zl, zu, t, mu, box, J, M, rhs)
        if top < best:
            best, best_h = top, h.copy()
        if 2 * mu < end or time.monotonic() > deadline:
            break
        if it > 15 and shift < 1e-4 and 2 * min(t, top) / n - 8 * mu - 3e-6 > bar:
            break
        dsyrk(1.0, J.T, 1.0, M.T, lower=1, overwrite_c=1)
        shift = shift / 2.5 if shift > 1e-7 else 0.0
        for _ in range(25):
            F[:] = M
            diagonal += shift
            L, info = dpotrf(F.T, lower=1, clean=0, overwrite_a=1)
            if not info:
                break
            shift = max(4 * shift, 1e-5)
        else:
            break
        x = dpotrs(L, rhs.T, lower=1)[0].T
        dt, a = advance(h, s, w, zl, zu, mu, box, J, x, r, mean, dt0)
        if not np.isfinite(dt):
            break
        t += dt
        mu *= 1 - rate * a
    best_h = balance(best_h, 1e-14)
    return value(best_h), best_h, it


def fresh(rng, n):
    x = np.abs(np.linspace(-1, 1, n))
    shape = np.clip(1.1 - 1.2 * x, 0.05, 0.95)
    noise = resample(rng.normal(size=int(rng.integers(n // 4, n + 1))), n)
    if rng.random() < 0.5:
        noise = (noise + noise[::-1]) * 0.7
    return shape + rng.uniform(0.1, 0.5) * noise


def warm_up():
    descend(fresh(np.random.default_rng(0), 40), 1e-3, time.monotonic() + 100)


def distance(a, b):
    """Distance between two profiles, up to reflection."""
    return min(np.abs(a - b).mean(), np.abs(a - b[::-1]).mean())


def admit(pool, v, h, size, radius):
    """Keep the best few profiles, one for each niche."""
    key = resample(h, 64)
    near = [distance(key, p[2]) < radius for p in pool]
    if any(close and p[0] <= v for close, p in zip(near, pool)):
        return
    pool[:] = sorted([p for close, p in zip(near, pool) if not close] + [(v, h, key)], key=lambda p: p[0])[:size]


def mutate(rng, h, other, n, kind):
    x = np.linspace(0, 1, n)
    h = resample(h, n)
    if kind == 0:  # noise everywhere
        h = h + rng.uniform(0.05, 0.3) * rng.normal(size=n) * np.sqrt(np.abs(h * (1 - h)) * 4 + 0.02)
    elif kind == 1:  # noise in a window, perhaps mirrored
        z = resample(rng.normal(size=int(n * rng.uniform(0.4, 1))), n)
        z *= rng.uniform(0.2, 0.7) * (np.abs(x - rng.uniform(0.1, 0.9)) < rng.uniform(0.03, 0.15))
        h = h + z + rng.integers(-1, 2) * z[::-1]
    elif kind == 2:  # a smooth warp
        z = np.sin(np.pi * rng.integers(1, 7) * x) * rng.normal() * 0.012
        h = np.interp(x + z, x, h) + 0.05 * rng.normal(size=n)
    elif kind == 3:  # crossover
        o = resample(other, n)[:: rng.choice([-1, 1])]
        a, b = np.sort(rng.uniform(0, 0.5, 2))
        h = np.where((np.abs(x - 0.5) > a) & (np.abs(x - 0.5) < b), o, h) + 0.05 * rng.normal(size=n)
    elif kind == 4:  # a wave
        z = np.cos(np.pi * rng.uniform(min(10, 0.4 * n), 0.8 * n) * (x - 0.5) + rng.integers(2) * np.pi / 2)
        h = h + rng.uniform(0.1, 0.4) * z * (np.abs(x - 0.5) < 0.4)
    else:  # little but the change of grid
        h = h + 0.02 * rng.normal(size=n)
    return h


# SEARCH DRIVER
def solve(instance, seconds, seed, start=None):
    deadline = time.monotonic() + 0.95 * seconds
    rng = np.random.default_rng(seed)
    limit = instance["max_steps"]
    champion = np.array(start, dtype=float) if start else np.full(min(2, limit), 0.5)
    best = value(champion)
    yield champion
    if limit < 4:
        return
    mode = 0
    if len(champion) >= 100 and best < 0.382:
        mode = int(rng.choice(4, p=[0.2, 0.3, 0.3, 0.2])) if MODE < 0 else MODE
    counters = {"mode": mode, "descents": 0}
    for h in search(rng, champion, mode, limit, deadline, counters):
        counters["descents"] += 1
        h = on_grid(h)
        v = value(h)
        if v < best and 0 <= h.min() and h.max() <= 1 and h.sum() == len(h) / 2:
            best = v
            yield h
    print(json.dumps(counters), flush=True)


def search(rng, start, mode, limit, deadline, counters):
    """Yield every local optimum. Mode 0 starts afresh; 1 to 3 re-enter from `start` at ever finer grids."""
    now = time.monotonic
    span = max(deadline - now(), 1e-3)
    scale = (span / 10) ** (1 / 3)
    finest = min(limit, int(820 * scale))
    # Each rung: fewest steps, most steps, share of the time, pool size, niche radius.
    ladder = [
        [(54, 80, 0.33, 20, 0.025), (100, 160, 0.2, 8, 0.015), (170, 250, 0.14, 4, 0.01), (280, 380, 0.1, 2, 0.006)],
        [(90, 170, 0.3, 12, 0.012), (170, 260, 0.3, 5, 0.01), (280, 400, 0.18, 2, 0.006)],
        [(190, 300, 0.4, 5, 0.008), (300, 450, 0.35, 2, 0.005)],
        [(int(380 * scale), int(560 * scale), 0.6, 2, 0.003)],
    ][mode]
    parents, until = [start], now()
    if mode == 0:
        pool = []
        until += 0.07 * span
        while now() < until or not pool:
            h = fresh(rng, min(limit, int(rng.integers(54, 81))))
            v, h, _ = descend(h, 3e-4, deadline, end=1e-7, rate=0.45, box=3.0)
            admit(pool, v, h, 20, 0.025)
            yield h
        parents = [p[1] for p in pool]
    for low, high, share, size, radius in ladder:
        until += share * span
        pool = []
        queue = parents[:size] * (3 if len(parents) == 1 else 1)
        while now() < until or not pool:
            n = min(limit, int(rng.integers(low, high + 1)))
            if queue:
                h = queue.pop(0)
                whole = len(h) * (high // len(h))
                if low <= whole <= limit:
                    n = whole
                h, gap = resample(h, n), 1e-5
            else:
                h = pool[int(len(pool) * rng.random() ** 1.7)][1]
                other = pool[rng.integers(len(pool))][1]
                if mode and rng.random() < 0.15:
                    h = start
                elif low <= len(h) <= high and rng.random() < 0.3:
                    n = len(h)
                kind = rng.integers(6) if low < 160 else rng.choice([0, 1, 3, 3, 4, 5, 5, 5])
                h = mutate(rng, h, other, n, kind)
                gap = np.exp(rng.uniform(np.log(6e-6), np.log(2e-4 if low < 160 else 6e-5)))
            bar = pool[-1][0] if len(pool) == size else 1.0
            v, h, _ = descend(h, gap, deadline, end=2e-8, rate=0.4, box=2.0, bar=bar, steps=130)
            admit(pool, v, h, size, radius)
            yield h
        parents = [p[1] for p in pool]
        counters[f"best_{low}"] = round(float(pool[0][0]), 9)
    # Split the steps, which keeps the value, and descend again; then shake the result.
    top, leader = pool[0][:2]
    if mode == 3 and len(start) <= 1.3 * finest and value(start) < top:
        top, leader = value(start), start
    first = True
    while now() < deadline:
        h = np.repeat(leader, max(1, min(3, finest // len(leader))))
        gap = 2e-6 if first else 10 ** rng.uniform(-6.5, -4.8)
        if not first:
            h = h + rng.uniform(0, 0.15) * rng.normal(size=len(h)) * 4 * h * (1 - h)
        v, h, _ = descend(h, gap, deadline, end=1e-11, rate=0.4, box=1.0, steps=160)
        first = False
        if v < top:
            top, leader = v, h
        counters["final"], counters["steps"] = round(float(top), 9), len(leader)
        yield h
