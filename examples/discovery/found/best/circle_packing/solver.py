"""Annealing and basin hopping on soft circles, from lattices and from the best packing so far.

Circles overlap at a quadratic cost. A layout is a flat array x, y, r, x, y, r, ... in a square of side
sqrt(N). Where only some circles may move, they come first, and `free` counts them.
"""

import json
import math
import time

import numpy as np
from numba import njit

HOP_STIFFNESS = 20.0  # tune: 8..80 log
MD_STIFFNESS = 8.0  # tune: 3..20 log
HOP_HEAT = 0.002  # tune: 0.0003..0.01 log
MD_HEAT = 0.007  # tune: 0.003..0.015 log
SCREEN = 0.03  # tune: 0.005..0.1 log
WINDOW = 3.2  # tune: 2.5..5
POPULATION = 40  # tune: 10..100 log
SEEDING = 0.2  # tune: 0.05..0.4
JOIN = 0.6  # tune: 0..0.85
RANK_STIFFNESS = 150.0

SKIN = 0.5
MEMORY = 5
MARGIN = 2e-15
NONE = np.zeros(0)
U = np.uint64
jit = njit(cache=True, fastmath=True, error_model="numpy")


@jit
def seed_all(seed):
    np.random.seed(seed)


@jit
def neighbours(z, free, side, skin):
    """Offsets into z of the pairs with a gap below `skin`."""
    n = len(z) // 3
    widest = 0.3
    for i in range(n):
        widest = max(widest, z[3 * i + 2])
    c = max(1, int(side / (2 * widest + skin)))
    w = c + 2
    first = np.zeros(w * w + 2, np.int32)
    cell, order = np.empty(n, np.int32), np.empty(n, np.int32)
    for i in range(n):
        a = min(c - 1, max(0, int(z[3 * i] * c / side)))
        b = min(c - 1, max(0, int(z[3 * i + 1] * c / side)))
        cell[i] = a * w + b + 1
        first[cell[i]] += 1
    for q in range(1, len(first)):
        first[q] += first[q - 1]
    for i in range(n):
        first[cell[i]] -= 1
        order[first[cell[i]]] = 3 * i
    pairs = np.empty(42 * n, np.uint32)
    m = 0
    for p in range(n):
        if m + 2 * n > len(pairs):
            break
        i = U(order[p])
        q = cell[order[p] // 3]
        x, y, r = z[i], z[i + U(1)], z[i + U(2)] + skin
        for part in range(2):
            lo = p + 1 if part == 0 else first[q + w - 1]
            hi = first[q + part * w + 2]
            for s in range(lo, hi):
                j = U(order[U(s)])
                pairs[U(m)], pairs[U(m + 1)] = i, j
                close = (x - z[j]) ** 2 + (y - z[j + U(1)]) ** 2 < (r + z[j + U(2)]) ** 2
                m += 2 * (close & (min(i, j) < U(3 * free)))
    # Interleave, so that consecutive pairs rarely share a circle.
    out = np.empty(m, np.uint32)
    t = 0
    for a in range(5):
        for s in range(2 * a, m, 10):
            out[U(t)], out[U(t + 1)] = pairs[U(s)], pairs[U(s + 1)]
            t += 2
    return out


@jit
def energy(z, g, free, pairs, side, k, work):
    """Cost of overlaps less the sum of radii; the gradient goes to g."""
    total, radii = 0.0, 0.0
    for i in range(free):
        x, y, r = z[3 * i], z[3 * i + 1], z[3 * i + 2]
        a, b = max(r - x, 0.0), max(r + x - side, 0.0)
        c, d = max(r - y, 0.0), max(r + y - side, 0.0)
        e = max(0.05 - r, 0.0)
        total += a * a + b * b + c * c + d * d + e * e
        radii += r
        g[3 * i], g[3 * i + 1], g[3 * i + 2] = k * (b - a), k * (d - c), k * (a + b + c + d - e) - 1.0
    m = len(pairs) // 2
    dx, dy, f = work[:m], work[m : 2 * m], work[2 * m : 3 * m]
    for p in range(m):
        i, j = U(pairs[2 * p]), U(pairs[2 * p + 1])
        dx[p], dy[p], f[p] = z[i] - z[j], z[i + U(1)] - z[j + U(1)], z[i + U(2)] + z[j + U(2)]
    total += contacts(dx, dy, f, k)
    for p in range(m):
        i, j = U(pairs[2 * p]), U(pairs[2 * p + 1])
        a, b, c = dx[p], dy[p], f[p]
        g[i] -= a
        g[i + U(1)] -= b
        g[i + U(2)] += c
        g[j] += a
        g[j + U(1)] += b
        g[j + U(2)] += c
    return 0.5 * k * total - radii


@jit
def contacts(dx, dy, f, k):
    total = 0.0
    for p in range(len(f)):
        d = math.sqrt(dx[p] * dx[p] + dy[p] * dy[p] + 1e-24)
        depth = max(f[p] - d, 0.0)
        total += depth * depth
        f[p] = k * depth
        s = k * depth / d
        dx[p] *= s
        dy[p] *= s
    return total


@jit
def shifted(z, g, pairs, side, k, shifts, depths):
    """The augmented Lagrangian. `depths` receives the next shifts."""
    n, m = len(z) // 3, len(pairs) // 2
    total, radii = 0.0, 0.0
    for i in range(n):
        r = z[3 * i + 2]
        radii += r
        g[3 * i + 2] = -1.0
        for axis in range(2):
            q = m + 4 * i + 2 * axis
            a = max(r - z[3 * i + axis] + shifts[q], 0.0)
            b = max(r + z[3 * i + axis] - side + shifts[q + 1], 0.0)
            depths[q], depths[q + 1] = a, b
            total += a * a + b * b
            g[3 * i + axis] = k * (b - a)
            g[3 * i + 2] += k * (a + b)
    for p in range(m):
        i, j = U(pairs[2 * p]), U(pairs[2 * p + 1])
        a, b = z[i] - z[j], z[i + U(1)] - z[j + U(1)]
        d = math.sqrt(a * a + b * b + 1e-24)
        depth = max(z[i + U(2)] + z[j + U(2)] - d + shifts[p], 0.0)
        depths[p] = depth
        total += depth * depth
        s = k * depth / d
        g[i] -= s * a
        g[i + U(1)] -= s * b
        g[i + U(2)] += k * depth
        g[j] += s * a
        g[j + U(1)] += s * b
        g[j + U(2)] += k * depth
    return 0.5 * k * total - radii


@jit
def dot(a, b, d):
    total = a[0] * b[0]
    for i in range(1, d):
        total += a[U(i)] * b[U(i)]
    return total


@jit
def add(out, factor, a):
    for i in range(len(out)):
        out[i] += factor * a[i]


@jit
def strayed(z, origin, free, limit):
    count = 0
    for i in range(free):
        room = max(limit - z[3 * i + 2] + origin[3 * i + 2], 0.0)
        count += (z[3 * i] - origin[3 * i]) ** 2 + (z[3 * i + 1] - origin[3 * i + 1]) ** 2 >= room * room
    return count > 0


@jit
def descend(z, free, side, k, tolerance, steps, target, pairs, shifts):
    """L-BFGS in place; gives up if `target` looks out of reach. With shifts, one round of multipliers."""
    d, rigid = 3 * free, len(shifts) > 0
    origin, g, depths = z.copy(), np.zeros(len(z)), shifts.copy()
    before, old, u = np.empty(d), np.empty(d), np.empty(d, np.float32)
    moves, changes = np.empty((MEMORY, d), np.float32), np.empty((MEMORY, d), np.float32)
    curvatures, weights = np.ones(MEMORY), np.empty(MEMORY)
    work = np.empty(2 * len(pairs))
    value = shifted(z, g, pairs, side, k, shifts, depths) if rigid else energy(z, g, free, pairs, side, k, work)
    stored, scale, mark = 0, 0.15 / k, value
    for step in range(steps):
        if dot(g, g, d) < tolerance * tolerance:
            break
        if step % 12 == 11:
            if value - (2.0 + step / 24) * (mark - value) > target:
                break
            mark = value
        for i in range(d):
            u[i] = g[i]
        for i in range(d):
            old[i] = g[i]
        for i in range(d):
            before[i] = z[i]
        for age in range(min(stored, MEMORY)):
            q = (stored - 1 - age) % MEMORY
            weights[q] = dot(moves[q], u, d) / curvatures[q]
            add(u, np.float32(-weights[q]), changes[q])
        for i in range(d):
            u[i] *= np.float32(scale)
        for age in range(min(stored, MEMORY) - 1, -1, -1):
            q = (stored - 1 - age) % MEMORY
            add(u, np.float32(weights[q] - dot(changes[q], u, d) / curvatures[q]), moves[q])
        slope, old_value = dot(g, u, d), value
        if slope <= 0:
            stored, scale = 0, 0.15 / k
            continue
        length = min(1.0, 0.8 / math.sqrt(dot(u, u, d) + 1e-60))
        for _ in range(20):
            for i in range(d):
                z[i] = before[i] - length * u[i]
            if rigid:
                value = shifted(z, g, pairs, side, k, shifts, depths)
            else:
                if strayed(z, origin, free, 0.6 * SKIN):
                    pairs, origin = neighbours(z, free, side, SKIN), z.copy()
                    work = np.empty(2 * len(pairs))
                value = energy(z, g, free, pairs, side, k, work)
            if value < old_value - 1e-4 * length * slope - 1e-11:
                break
            if value < old_value + 1e-11 and dot(g, u, d) > -0.9 * slope:
                break
            length *= 0.3
        q = stored % MEMORY
        s, y = moves[q], changes[q]
        for i in range(d):
            s[i] = z[i] - before[i]
        for i in range(d):
            y[i] = g[i] - old[i]
        curvature, change = dot(s, y, d), dot(y, y, d)
        if curvature > 1e-7 * dot(s, s, d) and change > 1e-30 and curvature > 1e-32:
            curvatures[q], scale, stored = curvature, curvature / change, stored + 1
        else:
            stored, scale = 0, 0.15 / k
    for i in range(len(shifts)):
        shifts[i] = depths[i]
    return value


@jit
def relax(z, free, side, k, tolerance, steps, target):
    return descend(z, free, side, k, tolerance, steps, target, neighbours(z, free, side, SKIN), np.zeros(0))


@jit
def anneal(z, free, side, k, hot, cold, steps):
    """Langevin dynamics of centres and radii, cooling linearly."""
    d = 3 * free
    dt = 0.42 / math.sqrt(k)
    g, v, kick = np.zeros(len(z)), np.empty(d), np.full(d, dt)
    kick[2::3] = dt / 3
    spread = np.sqrt(kick / dt)
    noise = np.random.standard_normal(d + 1024)
    for i in range(d):
        v[i] = noise[i] * spread[i] * math.sqrt(hot)
    pairs, origin = neighbours(z, free, side, SKIN), z.copy()
    work = np.empty(2 * len(pairs))
    for step in range(steps):
        if step % 3 == 0 and strayed(z, origin, free, 0.7 * SKIN):
            pairs, origin = neighbours(z, free, side, SKIN), z.copy()
            work = np.empty(2 * len(pairs))
        energy(z, g, free, pairs, side, k, work)
        if step % 16 == 0:
            amount = math.sqrt((hot + (cold - hot) * step / steps) * (1 - 0.95**2))
            if np.random.random() < 0.5:
                amount = -amount
            part = noise[np.random.randint(1024) :]
            for i in range(d):
                v[i] = 0.95 * v[i] + amount * spread[i] * part[i]
        for i in range(d):
            v[i] -= kick[i] * g[i]
            z[i] += dt * v[i]


@jit
def hole(z, side, tries, cx, cy, reach):
    """The widest gap among random places within reach of a point, as x, y, r."""
    n = len(z) // 3
    bx, by, best = cx, cy, -1e9
    for _ in range(tries):
        x = np.random.uniform(max(cx - reach, -0.3), min(cx + reach, side + 0.3))
        y = np.random.uniform(max(cy - reach, -0.3), min(cy + reach, side + 0.3))
        x, y = min(max(x, 0.17), side - 0.17), min(max(y, 0.17), side - 0.17)
        gap = min(x, y, side - x, side - y)
        for i in range(n):
            d2 = (z[3 * i] - x) ** 2 + (z[3 * i + 1] - y) ** 2
            if d2 < (z[3 * i + 2] + gap) ** 2:
                gap = math.sqrt(d2) - z[3 * i + 2]
                if gap < best:
                    break
        if gap > best:
            bx, by, best = x, y, gap
    return bx, by, min(max(best, 0.15), 0.5)


@jit
def hops(z, side, k, heat, count, screen, window, stats):
    """Basin hopping. A move is relaxed in a window first, and everywhere only if it looks good.

    z becomes the last state. Returns the best state and its energy.
    """
    n = len(z) // 3
    value = relax(z, n, side, k, 1e-3, 1000, 1e9)
    best, best_value = z.copy(), value
    ids, away, g = np.empty(n, np.int64), np.empty(n), np.zeros(3 * n)
    order = np.argsort(z[2::3])
    work = np.empty(64 * n)
    for _ in range(count):
        kind = np.random.randint(5)
        a = order[int(n * np.random.random() ** 3)]
        if kind > 0 and np.random.random() < 0.2:
            a = np.random.randint(n)
        ax, ay = z[3 * a], z[3 * a + 1]
        bx, by, br, reach = ax, ay, 0.2, window
        if kind == 0:
            bx, by, br = hole(z, side, np.random.randint(5, 100), ax, ay, side)
        elif kind == 1:
            bx, by, br = hole(z, side, np.random.randint(3, 30), ax, ay, 3.0)
        elif kind == 2:  # split a circle elsewhere, usually a small or a large one
            b = int(n * np.random.random() ** 3)
            b = order[b if np.random.random() < 0.5 else n - 1 - b]
            bx, by = z[3 * b] + np.random.normal(0, 0.3), z[3 * b + 1] + np.random.normal(0, 0.3)
        else:
            reach = window + np.random.random()
        free = 0
        for i in range(n):
            x, y = z[3 * i], z[3 * i + 1]
            away[i] = min((x - ax) ** 2 + (y - ay) ** 2, (x - bx) ** 2 + (y - by) ** 2)
            if away[i] < reach * reach:
                ids[free] = i
                free += 1
        size = free
        for i in range(n):
            if reach * reach <= away[i] < (reach + 1.6) ** 2:
                ids[size] = i
                size += 1
        w = np.empty(3 * size)
        for i in range(size):
            for c in range(3):
                w[3 * i + c] = z[3 * ids[i] + c]
        base = energy(w, g, free, neighbours(w, free, side, 0.0), side, k, work)
        if kind < 3:
            for i in range(free):
                if ids[i] == a:
                    w[3 * i], w[3 * i + 1], w[3 * i + 2] = bx, by, br
        elif kind == 3:
            sx, sy = np.random.normal(0, 0.4), np.random.normal(0, 0.4)
            inner, shake = np.random.uniform(1.0, reach - 0.8), np.random.uniform(0.05, 0.35)
            for i in range(free):
                if away[ids[i]] < inner * inner:
                    w[3 * i] += sx + np.random.normal(0, shake)
                    w[3 * i + 1] += sy + np.random.normal(0, shake)
        else:  # slide a row
            b = ids[np.random.randint(free)]
            sx, sy = z[3 * b] - ax + 1e-9, z[3 * b + 1] - ay
            norm = math.hypot(sx, sy)
            sx, sy, slide = sx / norm, sy / norm, np.random.uniform(0.4, 1.0)
            for i in range(free):
                if abs((w[3 * i] - ax) * sy - (w[3 * i + 1] - ay) * sx) < 0.5:
                    w[3 * i] += slide * sx
                    w[3 * i + 1] += slide * sy
        stats[kind, 0] += 1
        if k > 10:
            relax(w, free, side, 5.0, 1e-2, 12, 1e9)
        limit = base + screen * (2.0 if kind < 3 else 1.0)
        local = relax(w, free, side, k, 5e-3, 150, limit)
        if local > limit or abs(local - base) < 2e-4:
            continue
        trial = z.copy()
        for i in range(free):
            for c in range(3):
                trial[3 * ids[i] + c] = w[3 * i + c]
        stats[kind, 1] += 1
        limit = value - heat * math.log(np.random.random() + 1e-300)
        found = relax(trial, n, side, k, 2e-3, 600, limit)
        if found < limit:
            stats[kind, 2] += abs(found - value) > 2e-4
            stats[kind, 3] += found < best_value - 2e-4
            for i in range(3 * n):
                z[i] = trial[i]
            value, order = found, np.argsort(z[2::3])
            if value < best_value:
                best, best_value = trial, value
    return best, best_value


class Search:
    def __init__(self, n, deadline, seed):
        self.n, self.side, self.deadline = n, math.sqrt(n), deadline
        self.rng = np.random.default_rng(seed)
        self.stats = np.zeros((5, 4), np.int64)
        self.counters = {}
        seed_all(seed)

    def count(self, name, amount=1):
        self.counters[name] = round(self.counters.get(name, 0) + float(amount), 4)

    def late(self):
        return time.monotonic() > self.deadline

    def relax(self, z, k, steps=600, target=1e9, tolerance=2e-3):
        return relax(z, self.n, self.side, k, tolerance, steps, target)

    def estimate(self, z, k):
        """To first order, the sum of radii once the circles, settled at stiffness k, are rigid."""
        return -2 * self.relax(z, k, 1500) - z[2::3].sum()

    def lattice(self, kind):
        """Staggered rows (0), rows of two lengths (1), a turned lattice (2) or a bent one (3)."""
        n, side, rng = self.n, self.side, self.rng
        if kind < 2:
            rows = max(1, round(side * 1.06 + rng.uniform(-1.3, 1.3)))
            mean = 2 * (n + rng.uniform(-0.5, 0.2) * side) / rows
            widths = np.full(rows, max(2, round(mean)))
            if kind == 1:
                step = int(rng.integers(1, 3))
                low = max(2, int(mean) - int(rng.integers(step)))
                widths[:] = low
                widths[: max(0, round(rows * (mean - low) / step))] += step
            row = np.repeat(np.arange(rows), widths)
            at = np.arange(len(row)) - np.repeat(np.cumsum(widths) - widths, widths)
            inset = rng.uniform(0.55, 1.0)
            p = np.column_stack([(at + inset) / (widths[row] - 1 + 2 * inset), (row + 0.5) / rows])
            p = side * p[(row + at) % 2 == rng.integers(2)]
        else:
            span = np.arange(-int(0.9 * side) - 2, int(0.9 * side) + 3)
            a, b = (v.ravel() for v in np.meshgrid(span, span))
            turn = rng.uniform(0, math.pi / 12)
            u, v = rng.random(2) if rng.random() < 0.7 else rng.integers(2, size=2) / 2
            c = (a + u + (b + v) * np.exp(1j * math.pi / 3)) * np.exp(1j * turn)
            c = c[abs(c) < 0.85 * side + 1]
            if kind == 3:  # a conformal map bends the rows and keeps the contacts
                bend = (rng.normal(size=2) + 1j * rng.normal(size=2)) * rng.uniform(0, 0.08)
                c = c + bend[0] * c**2 / side + bend[1] * c**3 / side**2
            far = np.maximum(abs(c.real), abs(c.imag) * rng.uniform(0.97, 1.03))
            keep = np.argsort(far)[:n]
            p = np.column_stack([c.real[keep], c.imag[keep]])
            p = 0.25 + (side - 0.5) * (p - p.min(0)) / (np.ptp(p, axis=0) + 1e-9)
        if len(p) > n:
            edge = np.minimum(p, side - p)
            p = p[np.argsort(-np.minimum(edge[:, 0], 1) - rng.random(len(p)) * rng.choice([0.1, 5]))[:n]]
        z = np.column_stack([p + rng.normal(0, 0.04, p.shape), np.full(len(p), 0.5)]).ravel()
        if 0 < len(p) < n:
            relax(z, len(p), side, 5.0, 1e-2, 20, 1e9)
        while len(z) < 3 * n:
            z = np.append(z, hole(z, side, 150, side / 2, side / 2, side))
        self.relax(z, 5.0, 40)
        return z

    def anneal(self, z, hot, cold, steps, k=None):
        z = z.copy()
        anneal(z, self.n, self.side, k or MD_STIFFNESS, hot, cold, steps)
        return z, self.relax(z, HOP_STIFFNESS)

    def hop(self, z, count, k=HOP_STIFFNESS):
        return hops(z.copy(), self.side, k, HOP_HEAT, count, SCREEN, WINDOW, self.stats)[0]

    def melt(self, z):
        """Anneal a patch, mostly at a wall, while the rest stands still."""
        rng, rows = self.rng, z.reshape(-1, 3)
        centre = np.clip(rng.uniform(-0.4, 1.4, 2), 0, 1) * self.side
        away, reach = np.hypot(*(rows[:, :2] - centre).T), rng.uniform(3.5, 8)
        order = np.argsort(away)
        z, free, size = rows[order].ravel(), int((away < reach).sum()), int((away < reach + 1.7).sum())
        if free:
            hot = MD_HEAT * rng.uniform(1.0, 2.4)
            anneal(z[: 3 * size], free, self.side, MD_STIFFNESS * rng.uniform(1, 3), hot, 0.3 * hot, 6000)
        return z

    def splice(self, z, other):
        """Part of z and the rest from an image of `other`: the best fitting of several cuts."""
        rng, n, side = self.rng, self.n, self.side
        a, best = z.reshape(-1, 3), (math.inf, z)
        g, work = np.zeros(3 * n), np.empty(64 * n)
        for _ in range(16):
            b = other.reshape(-1, 3)[:, [0, 1, 2] if rng.random() < 0.5 else [1, 0, 2]]
            for axis in range(2):
                if rng.random() < 0.5:
                    b[:, axis] = side - b[:, axis]
            if abs(a - b).max() < 1e-9:
                continue
            turn = rng.uniform(0, 2 * math.pi) if rng.random() < 0.6 else rng.integers(4) * math.pi / 2
            normal, m = np.array([math.cos(turn), math.sin(turn), 0]), int(n * rng.uniform(0.5, 0.9))
            child = np.concatenate([a[np.argsort(a @ normal)[:m]], b[np.argsort(b @ normal)[m:]]]).ravel()
            value = energy(child, g, n, neighbours(child, n, side, 0.0), side, 5.0, work)
            if value < best[0]:
                best = value, child
        return best[1].copy()

    def member(self, z):
        """Estimated value, layout and soft energy."""
        soft = self.relax(z.copy(), HOP_STIFFNESS, 300)
        return self.estimate(z, RANK_STIFFNESS), z, soft

    def improve(self, parent, pool):
        """One random operator; the better of parent and child."""
        rng, began = self.rng, time.monotonic()
        value, z, soft = parent
        name = str(rng.choice(["anneal", "melt", "splice", "hop", "stiff"], p=[0.15, 0.4, 0.25, 0.12, 0.08]))
        if name == "anneal":
            hot, k = MD_HEAT * rng.uniform(0.4, 1.3), MD_STIFFNESS * 4 ** rng.random()
            z = self.anneal(z, hot, 0.4 * hot, min(int(rng.uniform(2000, 9000)), 10**7 // self.n), k)[0]
        elif name == "melt":
            z = self.melt(z)
        elif name == "splice":
            z = self.splice(z, pool[rng.integers(len(pool))][1])
            self.relax(z, 5.0, 30)
            z = self.anneal(z, 0.6 * MD_HEAT, 0.3 * MD_HEAT, 1000)[0]
        else:
            z = self.hop(z, 250, HOP_STIFFNESS * (1 if name == "hop" else 4))
        found = soft - 1 if name == "stiff" else self.relax(z, HOP_STIFFNESS, 400, soft + 0.04)
        if name in ("anneal", "melt", "splice") and found < soft + 0.04 and abs(found - soft) > 2e-4:
            z = self.hop(z, 80)
            found = self.relax(z, HOP_STIFFNESS, 50)
        if found < soft + 0.015 and abs(found - soft) > 1e-4:
            child = self.member(z)
            if child[0] > value:
                self.count(name + "_gain", child[0] - value)
                parent = child
        self.count(name + "_seconds", time.monotonic() - began)
        return parent

    def finish(self, z, floor=-math.inf, rounds=8):
        """A feasible packing of the unit square, or None if it will not reach `floor`."""
        z, n, side = z.copy(), self.n, self.side
        if self.estimate(z, 1000.0) < floor * side - 0.0005:
            return None
        listed = z + 9
        for turn in range(rounds):
            tolerance = max(1e-4 * 0.4**turn, 1e-11)
            if self.late():
                break
            if abs(z - listed).max() > 0.06:
                pairs, listed = neighbours(z, n, side, 0.3), z.copy()
                shifts = np.zeros(len(pairs) // 2 + 4 * n)
            descend(z, n, side, 500.0, tolerance, min(200 * rounds, 1_500_000 // n), 1e9, pairs, shifts)
        i, j = (neighbours(z, n, side, 0.1).astype(np.int64) // 3).reshape(-1, 2).T
        x, y, r = (z / side).reshape(-1, 3).T
        r = np.minimum.reduce([r, x, y, 1 - x, 1 - y])
        factors, ratio = np.ones(n), np.hypot(x[i] - x[j], y[i] - y[j]) / (r[i] + r[j])
        np.minimum.at(factors, i, ratio)
        np.minimum.at(factors, j, ratio)
        packing = np.column_stack([x, y, r * factors - MARGIN])
        return packing if r.min() > 0 and packing[:, 2].min() > 0 else None

    def candidates(self, start):
        """Layouts worth making rigid."""
        began = time.monotonic()
        total = max(1e-3, 0.94 * (self.deadline - began))

        def progress():
            return (time.monotonic() - began) / total

        seeds, bar = [], 1e9
        while not seeds or progress() < SEEDING:
            z = self.lattice(int(self.rng.choice(4, p=[0.15, 0.1, 0.4, 0.35])))
            value = self.relax(z, HOP_STIFFNESS, 150, bar)
            self.count("starts")
            if value < bar and all(abs(value - e[0]) > 3e-4 for e in seeds):
                seeds = sorted(seeds + [(value, z)], key=lambda e: e[0])[: 2 * POPULATION]
                if len(seeds) == 2 * POPULATION:
                    bar = seeds[-1][0]
        pool = []
        for _, z in seeds:
            if not pool or progress() < SEEDING + 0.2:
                pool.append(self.member(self.hop(self.anneal(z, 0.7 * MD_HEAT, 0.3 * MD_HEAT, 1500)[0], 60)))
        shown, shown_at, size = -math.inf, -1.0, max(2, min(POPULATION, int(POPULATION * 400 / self.n)))
        first = min(progress(), 0.9)
        while True:
            now = progress()
            if start is not None and now > JOIN:
                self.count("fresh_at_join", max(e[0] for e in pool) / self.side)
                pool.append(self.member(start))
                start = None
            pool.sort(key=lambda e: -e[0])
            pool = [e for i, e in enumerate(pool) if i == 0 or pool[i - 1][0] - e[0] > 1e-4]
            pool = pool[: max(2, round(size * (2.5 / size) ** ((now - first) / (1 - first))))]
            if pool[0][0] > shown + 1e-5 and (now > shown_at + 0.2 or now > 1):
                shown, shown_at = pool[0][0], now
                yield pool[0][1]
            if now > 1:
                return
            for i in range(len(pool)):
                if progress() < 1:
                    pool[i] = self.improve(pool[i], pool)


def grid(n):
    across = math.ceil(math.sqrt(n))
    centres = (np.column_stack(np.divmod(np.arange(n), across)) + 0.5) / across
    return np.column_stack([centres, np.full(n, 0.5 / across - MARGIN)])


def warm_up():
    search = Search(30, math.inf, 0)
    z = search.anneal(search.lattice(0), 0.005, 0.002, 50)[0]
    hole(z, search.side, 5, 1.0, 1.0, 1.0)
    search.finish(search.hop(search.melt(search.splice(z, z)), 3))


def solve(instance, seconds, seed, start=None):
    n = instance["n"]
    search = Search(n, time.monotonic() + seconds - min(0.3, 0.1 * seconds), seed)
    best = grid(n) if start is None else np.array(start, float)
    yield best
    if n == 1:
        return
    leader = best

    def packings():
        for z in search.candidates(None if start is None else best.ravel() * search.side):
            yield search.finish(z, best[:, 2].sum())
        print(json.dumps(search.counters), flush=True)
        yield search.finish(leader.ravel() * search.side, rounds=30)

    for packing in packings():
        if packing is None:
            continue
        if packing[:, 2].sum() > leader[:, 2].sum() - 1e-5:
            leader = packing
        if packing[:, 2].sum() > best[:, 2].sum() + 1e-13:
            best = packing
            yield best
