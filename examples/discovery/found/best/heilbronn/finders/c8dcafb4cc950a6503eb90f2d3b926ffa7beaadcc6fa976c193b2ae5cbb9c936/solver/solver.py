"""SIMD annealing over symmetry classes and hull sizes, with an interior-point polish."""

import json
import math
import operator
import time

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

TARGET = 1.17  # tune: 1.0..2.0
POLISHED = 6  # tune: 2..16
GREED = 12  # tune: 2..30
HOT = 0.2  # tune: 0.05..0.6 log
COLD = 0.04  # tune: 0.01..0.1 log
SWEEPS = 2500  # tune: 300..20000 log
STEP = 0.045  # tune: 0.005..0.1 log
JUMP = 0.45  # tune: 0.0..0.8
REHEAT = 0.08  # tune: 0.02..0.2 log
SHARE_SYM = 0.4  # tune: 0.05..0.7
SHARE_ELITE = 0.2  # tune: 0.0..0.29

W = 16
TABLE = 4096
F = np.float32

# ---- A vector of 16 floats for numba: one lane for each replica ----
FT = ir.FloatType()
VT = ir.VectorType(FT, W)
I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self):
        super().__init__(name="Lanes")


lanes = Lanes()


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, dmm, fe_type):
        super().__init__(dmm, fe_type, VT)


def _wide(c, b, v, t):
    if t == lanes:
        return v
    v = b.insert_element(ir.Constant(VT, ir.Undefined), c.cast(b, v, t, types.float32), I32(0))
    return b.shuffle_vector(v, v, ir.Constant(ir.VectorType(I32, W), [0] * W))


def _address(c, b, s, a):
    data = c.make_array(s.args[0])(c, b, a[0]).data
    return b.bitcast(b.gep(data, [c.cast(b, a[1], s.args[1], types.int64)]), VT.as_pointer())


@intrinsic
def splat(tc, x):
    return lanes(x), lambda c, b, s, a: _wide(c, b, a[0], s.args[0])


@intrinsic
def load(tc, arr, i):
    return lanes(arr, i), lambda c, b, s, a: b.load(_address(c, b, s, a), align=4, typ=VT)


@intrinsic
def store(tc, arr, i, v):
    def gen(c, b, s, a):
        b.store(a[2], _address(c, b, s, a), align=4)
        return c.get_dummy_value()

    return types.void(arr, i, v), gen


@intrinsic
def less(tc, p, q, x, y):
    """x where p < q, else y."""

    def gen(c, b, s, a):
        v = [_wide(c, b, u, t) for u, t in zip(a, s.args)]
        return b.select(b.fcmp_ordered("<", v[0], v[1]), v[2], v[3])

    return lanes(p, q, x, y), gen


def _unary(name):
    @intrinsic
    def op(tc, x):
        def gen(c, b, s, a):
            fn = cgutils.get_or_insert_function(b.module, ir.FunctionType(VT, [VT]), f"llvm.{name}.v16f32")
            return b.call(fn, [a[0]])

        return lanes(x), gen

    return op


def _binary(pyop, name):
    @intrinsic
    def op(tc, x, y):
        def gen(c, b, s, a):
            return getattr(b, name)(_wide(c, b, a[0], s.args[0]), _wide(c, b, a[1], s.args[1]), flags=("contract",))

        return lanes(x, y), gen

    @overload(pyop)
    def _impl(x, y):
        if x == lanes or y == lanes:
            return lambda x, y: op(x, y)


vabs, vsqrt = _unary("fabs"), _unary("sqrt")
for _op, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"), (operator.truediv, "fdiv")):
    _binary(_op, _name)

RADIUS = math.sqrt(4 / (3 * math.sqrt(3)))  # of the equilateral triangle with area 1
CORNERS = RADIUS * np.array([[1, 0], [-0.5, math.sqrt(0.75)], [-0.5, -math.sqrt(0.75)]])
TO_UNIT = np.linalg.inv(CORNERS[1:] - CORNERS[0])


@njit(cache=True, error_model="numpy")
def anneal(X, Y, n, hull, first, mats, proj, weight, signed, nsigned, T, temps, steps, gauss, expo, seed, out):
    """Orbit r is the points first[r]..first[r+1]. An empty hull means the triangle."""
    h = len(hull)
    state = np.uint64(seed) * np.uint64(2654435761) + np.uint64(88172645463325252)
    t2 = splat(2 * T)
    zero = splat(0.0)
    pressure = zero
    area = splat(1.0)
    for sweep in range(len(temps) + 1):
        if h > 0:  # whiten, and scale to area 1
            mx = zero
            my = zero
            for i in range(n):
                mx = mx + load(X, i * W)
                my = my + load(Y, i * W)
            mx = mx / n
            my = my / n
            xx = zero
            xy = zero
            yy = zero
            for i in range(n):
                x = load(X, i * W) - mx
                y = load(Y, i * W) - my
                xx = xx + x * x
                xy = xy + x * y
                yy = yy + y * y
            shear = xy / xx
            ratio = vsqrt(vsqrt((yy - shear * xy) / xx))
            area = zero
            p = hull[h - 1] * W
            for i in range(h):
                q = hull[i] * W
                area = area + (load(X, p) * load(Y, q) - load(Y, p) * load(X, q))
                p = q
            scale = vsqrt(2.0 / area)
            sx = scale * ratio
            sy = scale / ratio
            for i in range(n):
                x = load(X, i * W) - mx
                y = load(Y, i * W) - my
                store(X, i * W, x * sx)
                store(Y, i * W, (y - shear * x) * sy)
            area = splat(2.0)
        if (h > 0 and sweep % 2 == 0) or sweep == len(temps):
            total = zero
            pressure = zero
            for i in range(n):
                x = load(X, i * W)
                y = load(Y, i * W)
                for j in range(i):
                    ax = load(X, j * W) - x
                    ay = load(Y, j * W) - y
                    for k in range(j):
                        c = vabs(ax * (load(Y, k * W) - y) - ay * (load(X, k * W) - x))
                        u = t2 - less(c, t2, c, t2)
                        total = total + u * u
                        pressure = pressure + u * c
            store(out, 0, total / (t2 * t2))
        if sweep == len(temps):
            break
        temp = t2 * t2 * temps[sweep]
        shrink = math.sqrt(temps[sweep] / 0.1)
        for r in range(len(first) - 1):
            i = first[r]
            size = first[r + 1] - i
            if proj[r, 0] + proj[r, 2] < 0.5:
                continue
            x0 = load(X, i * W)
            y0 = load(Y, i * W)
            current = zero
            for trial in range(5):
                x = x0
                y = y0
                state ^= state << np.uint64(13)
                state ^= state >> np.uint64(7)
                state ^= state << np.uint64(17)
                bits = np.int64(state >> np.uint64(8))
                if trial > 0:
                    step = steps[(bits >> 36) & 255]
                    if step > 0:
                        step = F(step * shrink)
                    gx = load(gauss, bits & 4095) * step
                    gy = load(gauss, (bits >> 12) & 4095) * step
                    x = x + gx
                    y = y + gy
                    if h == 0:  # clamp the barycentric coordinates
                        a = x * (2 / (3 * RADIUS)) + 1 / 3
                        b = (1.0 - a) * 0.5 + y * (1 / (math.sqrt(3.0) * RADIUS))
                        c = 1.0 - a - b
                        a = less(a, zero, zero, a)
                        b = less(b, zero, zero, b)
                        c = less(c, zero, zero, c)
                        inv = RADIUS / (a + b + c)
                        x = (a - (b + c) * 0.5) * inv
                        y = (b - c) * math.sqrt(0.75) * inv
                    px = x * proj[r, 0] + y * proj[r, 1]
                    y = x * proj[r, 1] + y * proj[r, 2]
                    x = px
                    for j in range(i, i + size):
                        store(X, j * W, x * mats[j, 0] + y * mats[j, 1])
                        store(Y, j * W, x * mats[j, 2] + y * mats[j, 3])
                for j in range(n - 1):
                    q = (j + (j >= i)) * W
                    store(out, (2 * j + 1) * W, load(X, q) - x)
                    store(out, (2 * j + 2) * W, load(Y, q) - y)
                e = zero
                if size == 1:
                    e2 = zero
                    for j in range(0, n - 2, 2):  # two rows at a time
                        ax = load(out, (2 * j + 1) * W)
                        ay = load(out, (2 * j + 2) * W)
                        bx = load(out, (2 * j + 3) * W)
                        by = load(out, (2 * j + 4) * W)
                        c = vabs(ax * by - ay * bx)
                        u = t2 - less(c, t2, c, t2)
                        e = e + u * u
                        for k in range(j + 2, n - 1):
                            cx = load(out, (2 * k + 1) * W)
                            cy = load(out, (2 * k + 2) * W)
                            c = vabs(ax * cy - ay * cx)
                            u = t2 - less(c, t2, c, t2)
                            e = e + u * u
                            c = vabs(bx * cy - by * cx)
                            u = t2 - less(c, t2, c, t2)
                            e2 = e2 + u * u
                    e = e + e2
                else:
                    at = np.uint64(0)
                    for j in range(1, n - 1):
                        ax = load(out, (2 * j + 1) * W)
                        ay = load(out, (2 * j + 2) * W)
                        for k in range(j):
                            c = vabs(ax * load(out, (2 * k + 2) * W) - ay * load(out, (2 * k + 1) * W))
                            u = t2 - less(c, t2, c, t2)
                            e = e + u * weight[r, at] * u
                            at += np.uint64(1)
                if trial == 0:
                    current = e
                    continue
                change = e - current
                moved = area
                if h > 0:
                    moved = zero
                    p = hull[h - 1] * W
                    for j in range(h):
                        q = hull[j] * W
                        moved = moved + (load(X, p) * load(Y, q) - load(Y, p) * load(X, q))
                        p = q
                    change = change + pressure * (moved - area) / size
                    low = t2
                    for j in range(nsigned[r]):
                        p = signed[r, j, 0]
                        q = signed[r, j, 1]
                        c = load(out, p) * load(out, q + W) - load(out, p + W) * load(out, q)
                        low = less(c, low, c, low)
                    change = less(low, 1e-6, 1e9, change)
                limit = temp * load(expo, (bits >> 24) & 4095)
                x0 = less(change, limit, x, x0)
                y0 = less(change, limit, y, y0)
                current = less(change, limit, e, current)
                area = less(change, limit, moved, area)
            for j in range(i, i + size):
                store(X, j * W, x0 * mats[j, 0] + y0 * mats[j, 1])
                store(Y, j * W, x0 * mats[j, 2] + y0 * mats[j, 3])


@njit(cache=True, inline="always")
def cross(P, i, j, k):
    return (P[j, 0] - P[i, 0]) * (P[k, 1] - P[i, 1]) - (P[j, 1] - P[i, 1]) * (P[k, 0] - P[i, 0])


@njit(cache=True)
def hull_of(P):
    n = len(P)
    found = np.empty(n, np.int64)
    p = 0
    for i in range(n):
        if P[i, 0] < P[p, 0] or (P[i, 0] == P[p, 0] and P[i, 1] < P[p, 1]):
            p = i
    h = 0
    while h < n:
        found[h] = p
        h += 1
        q = (p + 1) % n
        for k in range(n):
            if k != p and k != q and cross(P, p, q, k) < 0:
                q = k
        p = q
        if p == found[0]:
            break
    return found[:h].copy()


@njit(cache=True)
def twice_area(P, hull):
    a = 0.0
    for i in range(2, len(hull)):
        a += cross(P, hull[0], hull[i - 1], hull[i])
    return a


@njit(cache=True)
def score(P, convex):
    low = 1e300
    for i in range(len(P)):
        for j in range(i):
            for k in range(j):
                c = abs(cross(P, i, j, k))
                if not c > 1e-14:
                    return 0.0
                low = min(low, c)
    if convex:
        return low / max(twice_area(P, hull_of(P)), low)
    return low


@njit(cache=True)
def clip(P):
    for i in range(len(P)):
        P[i, 0] = min(max(P[i, 0], 0.0), 1 - 4e-16)
        P[i, 1] = max(min(P[i, 1], 1 - P[i, 0] - 2e-16), 0.0)


@njit(cache=True, fastmath=True, error_model="numpy")
def cholesky(H, L, shift):
    for i in range(len(H)):
        for j in range(i + 1):
            v = H[i, j]
            for k in range(j):
                v -= L[i, k] * L[j, k]
            if i == j:
                v += shift + 1e-15 * H[i, i]
                if v <= 1e-14:
                    return False
                L[i, i] = math.sqrt(v)
            else:
                L[i, j] = v / L[j, j]
    return True


@njit(cache=True, inline="always")
def curve(H, p, q, v):
    """Add v times the Hessian of x_p y_q - y_p x_q."""
    H[2 * p, 2 * q + 1] += v
    H[2 * q + 1, 2 * p] += v
    H[2 * p + 1, 2 * q] -= v
    H[2 * q, 2 * p + 1] -= v


@njit(cache=True, error_model="numpy")
def polish(start, convex, ref, tolerance):
    """Primal-dual interior point on the max-min problem, with the orientations held fixed."""
    P = start.copy()
    n = len(P)
    d = 2 * n + 1
    if not convex:
        clip(P)
    hull = hull_of(P)
    unit = ref * (twice_area(P, hull) if convex else 1.0)
    if not unit > 1e-12:
        return 0.0, P
    inv = 1 / unit
    most = n * (n - 1) * (n - 2) // 6 + 3 * n
    tri = np.empty((most, 3), np.int64)
    s = np.empty(most)
    m = 0
    big = -1.0
    pinned = np.zeros(3, np.int64)
    for i in range(n):
        for j in range(i):
            for k in range(j):
                c = cross(P, i, j, k) * inv
                if abs(c) > big:
                    big = abs(c)
                    pinned[0], pinned[1], pinned[2] = i, j, k
                if abs(c) < 5 or n < 9:
                    tri[m, 0] = i
                    tri[m, 1] = j if c > 0 else k
                    tri[m, 2] = k if c > 0 else j
                    s[m] = abs(c)
                    m += 1
    if m == 0:
        return score(P, convex), P
    t = s[:m].min() - 0.1
    s[:m] -= t
    mt = m
    if not convex:
        for i in range(n):
            s[m] = P[i, 0] * 10 + 0.05
            s[m + 1] = P[i, 1] * 10 + 0.05
            s[m + 2] = (1 - P[i, 0] - P[i, 1]) * 10 + 0.05
            m += 3
    s = s[:m]
    lam = 1 / s
    lam /= lam[:mt].sum()
    J = np.zeros((m, 7))
    at = np.zeros((m, 7), np.uint32)
    g = np.empty(m)
    ds = np.empty(m)
    dl = np.empty(m)
    H = np.empty((d, d))
    L = np.empty((d, d))
    z = np.empty(d)
    sigma = 0.3
    shift = 0.0
    for it in range(80):
        gap = 0.0
        for c in range(m):
            gap += lam[c] * s[c]
        if not gap > tolerance:
            break
        mu = sigma * gap / m
        H[:] = 0
        z[:] = 0
        z[d - 1] = 1
        load_sum = 0.0
        for c in range(m):
            if c < mt:
                v = cross(P, tri[c, 0], tri[c, 1], tri[c, 2]) * inv
                load_sum += lam[c] * v
                g[c] = v - t
                for a in range(3):
                    p, q = tri[c, (a + 1) % 3], tri[c, (a + 2) % 3]
                    at[c, 2 * a] = 2 * tri[c, a]
                    at[c, 2 * a + 1] = 2 * tri[c, a] + 1
                    J[c, 2 * a] = (P[p, 1] - P[q, 1]) * inv
                    J[c, 2 * a + 1] = (P[q, 0] - P[p, 0]) * inv
                    curve(H, p, q, -lam[c] * inv)
                at[c, 6] = d - 1
                J[c, 6] = -1
            else:
                p, q = (c - mt) // 3, (c - mt) % 3
                at[c, 0] = 2 * p
                at[c, 1] = 2 * p + 1
                J[c, 0] = 10.0 if q == 0 else (0.0 if q == 1 else -10.0)
                J[c, 1] = 0.0 if q == 0 else (10.0 if q == 1 else -10.0)
                g[c] = J[c, 0] * P[p, 0] + J[c, 1] * P[p, 1] + (10.0 if q == 2 else 0.0)
            w = lam[c] / s[c]
            push = mu / s[c] - w * (g[c] - s[c])
            for a in range(7):
                z[at[c, a]] += push * J[c, a]
                v = w * J[c, a]
                for b in range(7):
                    H[at[c, a], at[c, b]] += v * J[c, b]
        if convex:
            rho = load_sum / twice_area(P, hull)
            for a in range(len(hull)):
                p, q = hull[a - 1], hull[a]
                curve(H, p, q, rho)
                z[2 * p] -= rho * P[q, 1]
                z[2 * p + 1] += rho * P[q, 0]
                z[2 * q] += rho * P[p, 1]
                z[2 * q + 1] -= rho * P[p, 0]
            for a in range(6):  # three points fix the affine freedom
                p = 2 * pinned[a // 2] + a % 2
                H[p, :] = 0
                H[:, p] = 0
                H[p, p] = 1
                z[p] = 0
        shift = max(shift * 0.2, 1e-9)
        while shift < 1e9 and not cholesky(H, L, shift):
            shift = max(shift * 5, 1e-2)
        if shift >= 1e9:
            break
        for i in range(d):
            for k in range(i):
                z[i] -= L[i, k] * z[k]
            z[i] /= L[i, i]
        for i in range(d - 1, -1, -1):
            z[i] /= L[i, i]
            for k in range(i):
                z[k] -= L[i, k] * z[i]
        ap = 1.0
        ad = 1.0
        for i in range(d - 1):
            if abs(z[i]) * ap > 0.05:
                ap = 0.05 / abs(z[i])
        for c in range(m):
            v = g[c] - s[c]
            for a in range(7):
                v += J[c, a] * z[at[c, a]]
            ds[c] = v
            dl[c] = (mu - lam[c] * v) / s[c] - lam[c]
            if ap * v < -0.99 * s[c]:
                ap = -0.99 * s[c] / v
            if ad * dl[c] < -0.99 * lam[c]:
                ad = -0.99 * lam[c] / dl[c]
        for i in range(n):
            P[i, 0] += ap * z[2 * i]
            P[i, 1] += ap * z[2 * i + 1]
        t += ap * z[d - 1]
        for c in range(m):
            s[c] += ap * ds[c]
            lam[c] += ad * dl[c]
        sigma = max(0.08, 0.7 * (1 - min(ap, ad)) ** 2)
    if not convex:
        clip(P)
    return score(P, convex), P


@njit(cache=True)
def insert(P, convex, ref, mix):
    """Add the one of the random candidates that causes the least shortfall."""
    n = len(P)
    Q = np.empty((n + 1, 2))
    Q[:n] = P
    t = 1.3 * ref * (twice_area(P, hull_of(P)) if convex else 1.0)
    best, bx, by = 1e300, 0.0, 0.0
    for u in mix:
        if convex:
            a, b, c = int(u[2] * n), int(u[3] * n), int(u[4] * n)
            for k in range(2):
                Q[n, k] = P[a, k] + u[0] * (P[b, k] - P[a, k]) + 0.5 * u[1] * (P[c, k] - P[a, k])
        else:
            Q[n, 0], Q[n, 1] = min(u[0], u[1]), abs(u[0] - u[1])
        e = 0.0
        for i in range(n):
            for j in range(i):
                e += max(0.0, t - abs(cross(Q, n, i, j))) ** 2
            if e > best:
                break
        if e < best:
            best, bx, by = e, Q[n, 0], Q[n, 1]
    Q[n, 0], Q[n, 1] = bx, by
    return Q


@njit(cache=True)
def tables(first, hull):
    """For each orbit: the weights of its triangles, and the orientations that keep the hull."""
    n, count, h = first[-1], len(first) - 1, len(hull)
    weight = np.zeros((count, n * n // 2), np.float32)
    signed = np.zeros((count, 3 * n, 2), np.int64)
    nsigned = np.zeros(count, np.int64)
    for r in range(count):
        i, end = first[r], first[r + 1] - 1
        at = 0
        for j in range(1, n - 1):
            for k in range(j):
                weight[r, at] = 1 / (1 + int(i <= j < end) + int(i <= k < end))
                at += 1
        at = 0
        for e in range(h):
            a, b = hull[e - 1], hull[e]
            for c in range(n):
                if c == a or c == b or (a != i and b != i and c != i):
                    continue
                p, q = (b, c) if a == i else ((c, a) if b == i else (a, b))
                signed[r, at, 0] = (2 * (p - int(p > i)) + 1) * W
                signed[r, at, 1] = (2 * (q - int(q > i)) + 1) * W
                at += 1
        nsigned[r] = at
    return weight, signed, nsigned


def aligned(size):
    raw = np.zeros(size + W, F)
    skip = (-raw.ctypes.data % 64) // 4
    return raw[skip : skip + size]


def rotation(a):
    return np.array([[math.cos(a), -math.sin(a)], [math.sin(a), math.cos(a)]])


class Family:
    """A symmetry group and its orbits. An orbit is (kind, on the hull, angle)."""

    def __init__(self, k, mirror, orbits):
        self.k, self.mirror, self.orbits = k, mirror, orbits
        turns = [rotation(2 * math.pi * j / k) for j in range(k)]
        first, mats, proj = [0], [], []
        for kind, _, angle in orbits:
            if kind == "centre":
                mats.append(np.eye(2))
                proj.append((0, 0, 0))
            elif kind == "axis":
                mats += turns
                c, s = math.cos(angle), math.sin(angle)
                proj.append((c * c, c * s, s * s))
            else:
                mats += turns + ([t * [1, -1] for t in turns] if mirror else [])
                proj.append((1, 0, 1))
            first.append(len(mats))
        self.n = len(mats)
        self.first, self.mats, self.proj = np.array(first), np.array(mats, F).reshape(-1, 4), np.array(proj, F)
        self.owner = np.repeat(np.arange(len(orbits)), np.diff(first))
        self.outer = np.array([o[1] for o in orbits])
        self.free = np.array([o[0] == "free" for o in orbits]) & ~self.outer
        self.fixed = np.array([o[0] == "centre" for o in orbits])
        self.angle = np.array([o[2] for o in orbits], float)
        self.best, self.spent, self.hits, self.runs = 0.0, 0.0, 0, 0

    def sample(self, rng):
        shape = (len(self.orbits), W)
        angle = self.angle[:, None] + self.free[:, None] * rng.uniform(0, 2 * math.pi, shape)
        radius = np.where(self.outer[:, None], 1.0, rng.uniform(-0.3, 0.3, shape)) * ~self.fixed[:, None]
        x, y, m = (radius * np.cos(angle))[self.owner], (radius * np.sin(angle))[self.owner], self.mats
        x, y = x * m[:, :1] + y * m[:, 1:2], x * m[:, 2:3] + y * m[:, 3:]
        outer = np.flatnonzero(self.outer[self.owner])
        return x, y, outer[np.argsort(np.arctan2(y[outer, 0], x[outer, 0]))]


def families(n, convex):
    """Every way to split n points into orbits on and inside the hull."""
    for k in range(1, min(n, 11) + 1) if convex else (1, 3):
        for mirror in (False, True):
            order, sector = k * (1 + mirror), math.pi * (2 - mirror) / k
            for centre in (0, 1) if k % 2 and k > 1 else (0,):
                for a in range(3 if mirror else 1):  # orbits on the first axis
                    for b in range(3 if mirror and k % 2 == 0 else 1):  # and on the second
                        if (k % 2 == 0 and max(a, b) > 1) or (centre and a > 1):
                            continue
                        free, rest = divmod(n - centre - k * (a + b), order)
                        if free < 0 or rest:
                            continue
                        axes = [0.0] * a + [sector] * b if k % 2 == 0 else [0.0, sector][:a]
                        for mask in range(2 ** len(axes) if convex else 1):
                            if k % 2 and mask == 2:
                                continue
                            on = [bool(mask >> j & 1) for j in range(len(axes))]
                            for outer in range(free + 1 if convex else 1):
                                h = outer * order + k * sum(on)
                                if convex and not min(n, 5) <= h <= min(n, 10 + n // 4 + 3 * (k > 2)):
                                    continue
                                orbits = [("centre", False, 0.0)] * centre
                                orbits += [("axis", o, t) for o, t in zip(on, axes)]
                                orbits += [("free", True, sector * (j + 0.5) / outer) for j in range(outer)]
                                orbits += [("free", False, 0.0)] * (free - outer)
                                yield Family(k, mirror, orbits)


def parabola(n):
    """Erdos's construction: a parabola modulo a prime has no three points in line."""
    p = n
    while any(p % q == 0 for q in range(2, math.isqrt(p) + 1)):
        p += 1
    i = np.arange(n)
    return np.column_stack([i, i * i % p]) / (2.0 * p)


def solve(instance, seconds, seed, start=None):
    begin = time.monotonic()
    deadline = begin + 0.97 * seconds - 0.05
    n, convex = instance["n"], instance["region"] == "convex"
    rng = np.random.default_rng(seed)
    points = parabola(n)
    yield points
    record = score(points, convex)
    if start is not None:
        given = np.array(start, float)
        if score(given, convex) > record:
            record = score(given, convex)
            yield given
    if n > 70:
        return
    no_hull = np.zeros(0, np.int64)
    bare = Family(1, False, [("free", False, 0.0)] * n)
    plain, symmetric = [], []
    for m in (n, n + 1, n - 1) if n > 7 else (n,):
        for f in families(m, convex):
            if f.k > 1 or f.mirror:
                symmetric.append(f)
            elif m == n:
                plain.append(f)
    X, Y, out = aligned((n + 1) * W), aligned((n + 1) * W), aligned((2 * n + 6) * W)
    shares = np.array([1 - SHARE_SYM - SHARE_ELITE, SHARE_SYM, SHARE_ELITE]) + 1e-9
    spent = np.array([0.0, 0.0 if symmetric else 1e18, 0.01])
    pool, best, found_at, runs = [], 0.0, 0.0, 0
    hits, tops = [0, 0, 0], [0.0, 0.0, 0.0]
    while (now := time.monotonic()) < deadline:
        if runs % 32 == 0:
            gauss = rng.normal(size=TABLE + W).astype(F)
            gauss -= gauss.mean()
            expo = rng.exponential(size=TABLE + W).astype(F)
            steps = STEP * 13 / max(n, 8) * np.exp(rng.uniform(-1, 1, 256))
            jumps = int(256 * JUMP)  # negative steps do not shrink as it cools
            steps[:jumps] = -rng.uniform(0.08, 0.4, jumps)
            steps = steps.astype(F)
        runs += 1
        ref = max(best, 3.0 / n**2 * min(1, 20 / n))
        mode = int(np.argmin(spent / shares)) if pool else 0
        sweeps, hot = SWEEPS * math.exp(rng.uniform(-0.7, 0.7)), HOT
        if mode == 2:
            f = bare
            depth = rng.choice([10, 40])  # how strongly the better elites are preferred
            entry = min(pool, key=lambda e: (1 + e[2]) * math.exp(depth * (1 - e[0] / best)))
            entry[2] += 1
            P = entry[1]
            if rng.random() < 0.5 and n > 5:
                P = insert(np.delete(P, rng.integers(n), 0), convex, ref, rng.random((60, 5)))
                if score(P, convex) < 1e-6:
                    P = entry[1]
            hull = hull_of(P) if convex else no_hull
            if not convex:
                P = CORNERS[0] + P @ (CORNERS[1:] - CORNERS[0])
            x, y = np.repeat(P[:, 0], W), np.repeat(P[:, 1], W)
            sweeps, hot = sweeps * 0.3, REHEAT * math.exp(rng.uniform(-0.5, 0.5))
        else:
            f = min(
                symmetric if mode else plain,
                key=lambda f: f.spent * (1 + f.hits) * math.exp(min(f.runs * 2, GREED if mode else 20) * (1 - f.best / ref)),
            )
            x, y, hull = f.sample(rng)
            sweeps *= min(1, 0.15 * (1 + f.runs)) / (f.k * (1 + f.mirror))
        m = f.n
        work = 4e-9 * m**3  # a generous guess at the seconds of one sweep
        sweeps = max(10, int(min(sweeps, min(0.05 * seconds, deadline - now) / work)))
        cold = min(COLD, hot)
        temps = np.concatenate([np.geomspace(hot, cold, sweeps), np.geomspace(cold, 0.001, 20 + sweeps // 12)])
        X[: m * W], Y[: m * W] = x.ravel(), y.ravel()
        weight, signed, nsigned = tables(f.first, hull)
        target = TARGET * math.exp(rng.uniform(-0.2, 0.2)) * ref * (n / m) ** 2
        anneal(X, Y, m, hull, f.first, f.mats, f.proj, weight, signed, nsigned, target, temps, steps, gauss, expo,
               int(rng.integers(2**31)), out)
        top, polished, last = 0.0, 0, -1.0
        for lane in np.argsort(out[:W]):
            if polished >= (POLISHED if m == n else 2) or not np.isfinite(out[lane]) or time.monotonic() > deadline:
                break
            if out[lane] - last < 0.002:
                continue
            last = out[lane]
            polished += 1
            P = np.column_stack([X[lane : m * W : W], Y[lane : m * W : W]]).astype(float)
            if not convex:
                P = (P - CORNERS[0]) @ TO_UNIT
            if m > n:
                tries = [np.delete(P, f.first[r], 0) for r in rng.permutation(len(f.orbits))[:3]]
            elif m < n:
                tries = [insert(P, convex, ref, rng.random((500, 5)))]
            else:
                tries = [P]
            results = [polish(Q, convex, ref, 1e-8) for Q in tries]
            value, P = max(results, key=lambda r: r[0])
            if not value > 0:
                continue
            top = max(top, value)
            if value > best * (1 - 1e-7):
                finer, Q = polish(P, convex, value, 1e-14)
                if finer > value:
                    value, P = finer, Q
                if value > best * (1 + 1e-6):
                    hits, found_at = [0, 0, 0], time.monotonic() - begin
                hits[mode] += 1
                best = max(best, value)
            if value > record:
                record = value
                yield P
            if (len(pool) < 200 or value > pool[-1][0]) and all(abs(e[0] - value) > 1e-6 * value for e in pool):
                pool.append([value, P, 0])
                pool.sort(key=lambda e: -e[0])
                del pool[200:]
            if value < 0.75 * best:
                break
        if top > f.best * (1 + 1e-6):
            f.best, f.hits = top, 0
        elif top > f.best * (1 - 1e-6):
            f.hits += 1
        tops[mode] = max(tops[mode], top)
        used = time.monotonic() - now
        f.runs += 1
        f.spent += used
        spent[mode] += used
    counters = {"runs": runs, "best": best, "found_at": round(found_at, 2)}
    for i, name in enumerate(("plain", "sym", "elite")):
        counters["hits_" + name], counters["top_" + name] = hits[i], round(tops[i], 7)
    print(json.dumps(counters), flush=True)


def warm_up():
    for region in ("triangle", "convex"):
        for _ in range(2):
            list(solve({"region": region, "n": 9}, 0.2, 1))
    insert(parabola(8), True, 0.05, np.full((2, 5), 0.3))
    polish(parabola(8), True, 0.05, 1e-8)
