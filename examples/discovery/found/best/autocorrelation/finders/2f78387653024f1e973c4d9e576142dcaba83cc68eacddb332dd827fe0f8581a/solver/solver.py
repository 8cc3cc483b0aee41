"""Coarse-to-fine evolution, with tree-preconditioned L-BFGS on a soft maximum of f*f."""

import json
import operator
import time

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, overload, register_model

POPULATION = 24  # tune: 6..60
EFFORT = 70  # tune: 25..200 log
NICHE = 0.1  # tune: 0.0..0.3
SEEDING = 0.1  # tune: 0.03..0.2
DIAGONAL = 2.0  # tune: 0.01..10 log
TREE = 2.0  # tune: 0.01..10 log
MEMORY = 4  # tune: 2..10
ADAM = 0.25  # tune: 0.0..0.8
# Each stage: the number of heights, and the share of the time at which it ends.
PLAN = ((128, 0.25), (256, 0.52), (512, 0.7), (1024, 0.82), (2048, 0.9))

# ---- A vector of 16 floats for numba ----
I32 = ir.IntType(32)
VT = ir.VectorType(ir.FloatType(), 16)


class Vec(types.Type):
    def __init__(self):
        super().__init__(name="Vec16f")


vec = Vec()


@register_model(Vec)
class VecModel(models.PrimitiveModel):
    def __init__(self, dmm, fe_type):
        super().__init__(dmm, fe_type, VT)


def _shuffle(b, x, y, lanes):
    return b.shuffle_vector(x, y, ir.Constant(ir.VectorType(I32, 16), list(lanes)))


def _pointer(c, b, s, v):
    data = c.make_array(s.args[0])(c, b, v[0]).data
    return b.bitcast(b.gep(data, [v[1]]), VT.as_pointer())


@intrinsic
def ld(t, a, i):
    return vec(a, types.int64), lambda c, b, s, v: b.load(_pointer(c, b, s, v), align=4)


@intrinsic
def st(t, a, i, x):
    def gen(c, b, s, v):
        b.store(v[2], _pointer(c, b, s, v), align=4)
        return c.get_dummy_value()

    return types.void(a, types.int64, vec), gen


@intrinsic
def bc(t, x):
    def gen(c, b, s, v):
        one = b.insert_element(ir.Constant(VT, ir.Undefined), v[0], I32(0))
        return _shuffle(b, one, one, [0] * 16)

    return vec(types.float32), gen


@intrinsic
def vsqrt(t, x):
    def gen(c, b, s, v):
        name = "llvm.sqrt.v16f32"
        fn = b.module.globals.get(name)
        if fn is None:
            fn = ir.Function(b.module, ir.FunctionType(VT, [VT]), name)
        return b.call(fn, [v[0]])

    return vec(vec), gen


def _binary(emit):
    @intrinsic
    def op(t, x, y):
        return vec(vec, vec), lambda c, b, s, v: emit(b, v[0], v[1])

    return op


def _operator(py, name):
    op = _binary(lambda b, x, y: getattr(b, name)(x, y, flags=("contract",)))

    @overload(py)
    def impl(x, y):
        if x == vec and y == vec:
            return lambda x, y: op(x, y)


def _fold(emit, strides, scalar):
    @intrinsic
    def op(t, x):
        def gen(c, b, s, v):
            r = v[0]
            for k in strides:
                r = emit(b, r, _shuffle(b, r, r, [i ^ k for i in range(16)]))
            return b.fpext(b.extract_element(r, I32(0)), ir.DoubleType()) if scalar else r

        return (types.float64 if scalar else vec)(vec), gen

    return op


def _max(b, x, y):
    return b.select(b.fcmp_ordered(">", x, y), x, y)


def _add(b, x, y):
    return b.fadd(x, y)


_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")
vmax = _binary(_max)
hmax = _fold(_max, (8, 4, 2, 1), True)
hsum = _fold(_add, (8, 4, 2, 1), True)
first = _fold(_add, (), True)
within4 = _fold(_add, (1, 2), False)
across4 = _fold(_add, (4, 8), False)
ziplo = _binary(lambda b, x, y: _shuffle(b, x, y, [i // 2 + 16 * (i % 2) for i in range(16)]))
ziphi = _binary(lambda b, x, y: _shuffle(b, x, y, [8 + i // 2 + 16 * (i % 2) for i in range(16)]))
evens = _binary(lambda b, x, y: _shuffle(b, x, y, range(0, 32, 2)))
odds = _binary(lambda b, x, y: _shuffle(b, x, y, range(1, 32, 2)))

small = njit(_nrt=False, error_model="numpy", forceinline=True)
kernel = njit(_nrt=False, error_model="numpy", cache=True)


# ---- FFT modulo x^n - i: real and imaginary parts hold the two halves of f*f ----
@small
def fly(ar, ai, br, bi, c, s):
    pr = ar + br * c - bi * s
    pi = ai + br * s + bi * c
    two = bc(2.0)
    return pr, pi, two * ar - pr, two * ai - pi


@small
def unfly(ar, ai, br, bi, c, s):
    dr = ar - br
    di = ai - bi
    return ar + br, ai + bi, dr * c + di * s, di * c - dr * s


@kernel
def forward(z, tw, lane):
    size = len(z)
    m, k0 = size, 1
    while m >= 256:
        q = m >> 2
        for blk in range(k0):
            k = k0 + blk
            c0, s0 = bc(tw[2 * k]), bc(tw[2 * k + 1])
            c1, s1 = bc(tw[4 * k]), bc(tw[4 * k + 1])
            c2, s2 = bc(tw[4 * k + 2]), bc(tw[4 * k + 3])
            for j in range(q >> 5):
                a = blk * m + 32 * j
                b, c, d = a + q, a + 2 * q, a + 3 * q
                ar, ai, cr, ci = fly(ld(z, a), ld(z, a + 16), ld(z, c), ld(z, c + 16), c0, s0)
                br, bi, dr, di = fly(ld(z, b), ld(z, b + 16), ld(z, d), ld(z, d + 16), c0, s0)
                ar, ai, br, bi = fly(ar, ai, br, bi, c1, s1)
                cr, ci, dr, di = fly(cr, ci, dr, di, c2, s2)
                st(z, a, ar); st(z, a + 16, ai); st(z, b, br); st(z, b + 16, bi)
                st(z, c, cr); st(z, c + 16, ci); st(z, d, dr); st(z, d + 16, di)
        m >>= 2
        k0 <<= 2
    if m == 128:
        for blk in range(k0):
            c0, s0 = bc(tw[2 * (k0 + blk)]), bc(tw[2 * (k0 + blk) + 1])
            for j in range(2):
                a = blk * 128 + 32 * j
                ar, ai, br, bi = fly(ld(z, a), ld(z, a + 16), ld(z, a + 64), ld(z, a + 80), c0, s0)
                st(z, a, ar); st(z, a + 16, ai); st(z, a + 64, br); st(z, a + 80, bi)
    k0 = size >> 6
    for blk in range(k0 >> 1):  # Two blocks at a time, to hide the shuffles' latency.
        a, k = 128 * blk, 2 * k0 + 4 * blk
        ar, ai, br, bi = fly(ld(z, a), ld(z, a + 16), ld(z, a + 32), ld(z, a + 48), bc(tw[k]), bc(tw[k + 1]))
        cr, ci, dr, di = fly(ld(z, a + 64), ld(z, a + 80), ld(z, a + 96), ld(z, a + 112),
                             bc(tw[k + 2]), bc(tw[k + 3]))
        for j in range(4):
            t = 256 * blk + 32 * j
            ar, ai, br, bi = fly(ziplo(ar, br), ziplo(ai, bi), ziphi(ar, br), ziphi(ai, bi),
                                 ld(lane, t), ld(lane, t + 16))
            cr, ci, dr, di = fly(ziplo(cr, dr), ziplo(ci, di), ziphi(cr, dr), ziphi(ci, di),
                                 ld(lane, t + 128), ld(lane, t + 144))
        st(z, a, ar); st(z, a + 16, ai); st(z, a + 32, br); st(z, a + 48, bi)
        st(z, a + 64, cr); st(z, a + 80, ci); st(z, a + 96, dr); st(z, a + 112, di)


@kernel
def backward(z, tw, lane):
    size = len(z)
    k0 = size >> 6
    for blk in range(k0 >> 1):
        a, k = 128 * blk, 2 * k0 + 4 * blk
        ar, ai, br, bi = ld(z, a), ld(z, a + 16), ld(z, a + 32), ld(z, a + 48)
        cr, ci, dr, di = ld(z, a + 64), ld(z, a + 80), ld(z, a + 96), ld(z, a + 112)
        for j in range(4):
            t = 256 * blk + 96 - 32 * j
            pr, pi, qr, qi = unfly(ar, ai, br, bi, ld(lane, t), ld(lane, t + 16))
            ar, ai, br, bi = evens(pr, qr), evens(pi, qi), odds(pr, qr), odds(pi, qi)
            pr, pi, qr, qi = unfly(cr, ci, dr, di, ld(lane, t + 128), ld(lane, t + 144))
            cr, ci, dr, di = evens(pr, qr), evens(pi, qi), odds(pr, qr), odds(pi, qi)
        ar, ai, br, bi = unfly(ar, ai, br, bi, bc(tw[k]), bc(tw[k + 1]))
        cr, ci, dr, di = unfly(cr, ci, dr, di, bc(tw[k + 2]), bc(tw[k + 3]))
        st(z, a, ar); st(z, a + 16, ai); st(z, a + 32, br); st(z, a + 48, bi)
        st(z, a + 64, cr); st(z, a + 80, ci); st(z, a + 96, dr); st(z, a + 112, di)
    m = 64
    if k0 & 0x55555555 == 0:
        m = 128
        k0 >>= 1
        for blk in range(k0):
            c0, s0 = bc(tw[2 * (k0 + blk)]), bc(tw[2 * (k0 + blk) + 1])
            for j in range(2):
                a = blk * 128 + 32 * j
                ar, ai, br, bi = unfly(ld(z, a), ld(z, a + 16), ld(z, a + 64), ld(z, a + 80), c0, s0)
                st(z, a, ar); st(z, a + 16, ai); st(z, a + 64, br); st(z, a + 80, bi)
    while m < size:
        q = m
        m <<= 2
        k0 >>= 2
        for blk in range(k0):
            k = k0 + blk
            c0, s0 = bc(tw[2 * k]), bc(tw[2 * k + 1])
            c1, s1 = bc(tw[4 * k]), bc(tw[4 * k + 1])
            c2, s2 = bc(tw[4 * k + 2]), bc(tw[4 * k + 3])
            for j in range(q >> 5):
                a = blk * m + 32 * j
                b, c, d = a + q, a + 2 * q, a + 3 * q
                ar, ai, br, bi = unfly(ld(z, a), ld(z, a + 16), ld(z, b), ld(z, b + 16), c1, s1)
                cr, ci, dr, di = unfly(ld(z, c), ld(z, c + 16), ld(z, d), ld(z, d + 16), c2, s2)
                ar, ai, cr, ci = unfly(ar, ai, cr, ci, c0, s0)
                br, bi, dr, di = unfly(br, bi, dr, di, c0, s0)
                st(z, a, ar); st(z, a + 16, ai); st(z, b, br); st(z, b + 16, bi)
                st(z, c, cr); st(z, c + 16, ci); st(z, d, dr); st(z, d + 16, di)


@kernel
def evaluate(x, g, beta, square, spec, z, tw, lane):
    """Soft maximum, maximum and mean height of f = x^2 (or x); n * gradient goes to g."""
    n = len(x)
    zero = bc(0.0)
    acc = zero
    for j in range(n >> 4):
        f = ld(x, 16 * j)
        if square:
            f = f * f
        acc = acc + f
        st(spec, 32 * j, f); st(spec, 32 * j + 16, zero)
    total = hsum(acc)
    forward(spec, tw, lane)
    scale = 2.0 / (total * total)
    sv = bc(scale)
    for j in range(n >> 4):
        a, b = ld(spec, 32 * j), ld(spec, 32 * j + 16)
        st(z, 32 * j, (a * a - b * b) * sv); st(z, 32 * j + 16, a * b * (sv + sv))
    backward(z, tw, lane)
    acc = zero
    for j in range(n >> 4):
        acc = vmax(acc, vmax(ld(z, 32 * j), ld(z, 32 * j + 16)))
    top = hmax(acc)
    tv, bv = bc(top), bc(beta / 32)
    acc = zero
    mean = zero
    for j in range(n >> 3):
        d = ld(z, 16 * j) - tv
        u = vmax(d * bv, bc(-0.7))
        e = bc(1.0) + u * (bc(1.0) + u * (bc(0.5) + u * (bc(1 / 6) + u * (bc(1 / 24) + u * bc(1 / 125)))))
        e = e * e; e = e * e; e = e * e; e = e * e; e = e * e
        acc = acc + e
        mean = mean + e * d
        st(z, 16 * j, e)
    weight = hsum(acc)
    forward(z, tw, lane)
    for j in range(n >> 4):
        a, b = ld(spec, 32 * j), ld(spec, 32 * j + 16)
        c, d = ld(z, 32 * j), ld(z, 32 * j + 16)
        st(z, 32 * j, a * c + b * d); st(z, 32 * j + 16, a * d - b * c)
    backward(z, tw, lane)
    sv = bc(2 * n * scale / weight)
    tv = bc(2 * n * (top + hsum(mean) / weight) / total)
    for j in range(n >> 4):
        d = ld(z, 32 * j) * sv - tv
        if square:
            d = d * ld(x, 16 * j) * bc(2.0)
        st(g, 16 * j, d)
    return top + np.log(weight / (2 * n)) / beta, top, total / n


@kernel
def dot(a, b):
    p = q = r = s = bc(0.0)
    for j in range(len(a) >> 6):
        i = 64 * j
        p = p + ld(a, i) * ld(b, i)
        q = q + ld(a, i + 16) * ld(b, i + 16)
        r = r + ld(a, i + 32) * ld(b, i + 32)
        s = s + ld(a, i + 48) * ld(b, i + 48)
    return hsum(p + q + r + s)


@kernel
def combine(out, p, a, q, b):
    pv, qv = bc(p), bc(q)
    for j in range(len(a) >> 4):
        st(out, 16 * j, pv * ld(a, 16 * j) + qv * ld(b, 16 * j))


@kernel
def factor(x, diag, c, pre, tree):
    """Factor I + diag * x^2 + c * (sum of u u^T), where u is x on one block of a tree."""
    leaves = len(x) >> 4
    one, cv = bc(1.0), bc(c)
    for j in range(leaves):
        v = ld(x, 16 * j)
        inv1 = one / (one + bc(diag) * v * v)
        s = within4(v * v * inv1)
        inv4 = one / (one + cv * s)
        s = across4(s * inv4)
        st(pre, 64 * j, inv1); st(pre, 64 * j + 16, v * inv1); st(pre, 64 * j + 32, inv4)
        total = first(s)
        tree[leaves + j, 0] = 1 / (1 + 0.7 * c * total)
        tree[leaves + j, 1] = total * tree[leaves + j, 0]
    for k in range(leaves - 1, 0, -1):
        total = tree[2 * k, 1] + tree[2 * k + 1, 1]
        tree[k, 0] = 1 / (1 + 0.5 * c * total)
        tree[k, 1] = total * tree[k, 0]


@kernel
def precondition(out, d, gain, c, pre, tree):
    """Solve with the factored matrix, by Sherman-Morrison up the tree and down again."""
    leaves = len(d) >> 4
    for j in range(leaves):
        a = within4(ld(pre, 64 * j + 16) * ld(d, 16 * j)) * ld(pre, 64 * j + 32)
        st(pre, 64 * j + 48, a)
        tree[leaves + j, 1] = first(across4(a)) * tree[leaves + j, 0]
    for k in range(leaves - 1, 0, -1):
        tree[k, 1] = (tree[2 * k, 1] + tree[2 * k + 1, 1]) * tree[k, 0]
    tree[0, 1] = 0.0
    for k in range(1, leaves):
        tree[k, 1] = 0.5 * c * tree[k, 1] + tree[k, 0] * tree[k >> 1, 1]
    for j in range(leaves):
        k = leaves + j
        t = bc(0.7 * c * tree[k, 1] + tree[k, 0] * tree[k >> 1, 1])
        t = bc(c) * ld(pre, 64 * j + 48) + ld(pre, 64 * j + 32) * t
        st(out, 16 * j, bc(gain) * (ld(d, 16 * j) * ld(pre, 64 * j) - ld(pre, 64 * j + 16) * t))


@kernel
def _lbfgs(x, beta, iters, mem, diag, c, pre, tree, w, tmp, spec, z, tw, lane):
    n = len(x)
    g, gn, xn, d = w[0], w[1], w[2], w[3]
    val, top, _ = evaluate(x, g, beta, iters >= 0, spec, z, tw, lane)
    k, gamma, fails = 0, 0.1 / beta, 0
    for it in range(iters):
        if it & 7 == 0:
            factor(x, diag, c, pre, tree)
        combine(d, -1.0, g, 0.0, g)
        for i in range(k - 1, max(k - mem, 0) - 1, -1):
            j = i % mem
            tmp[32 + j] = tmp[j] * dot(w[4 + 2 * j], d)
            combine(d, 1.0, d, -tmp[32 + j], w[5 + 2 * j])
        precondition(d, d, gamma, c, pre, tree)
        for i in range(max(k - mem, 0), k):
            j = i % mem
            combine(d, 1.0, d, tmp[32 + j] - tmp[j] * dot(w[5 + 2 * j], d), w[4 + 2 * j])
        slope = dot(g, d) / n
        step, ok, vn, tn = 1.0, False, val, top
        if slope < 0:
            for _ls in range(10):
                combine(xn, 1.0, x, step, d)
                vn, tn, _ = evaluate(xn, gn, beta, iters >= 0, spec, z, tw, lane)
                if vn <= val + 1e-4 * step * slope + 4e-7:
                    ok = True
                    break
                step *= 0.3
        if not ok:
            fails += 1
            if fails > 3:
                break
            k, gamma = 0, 0.01 / beta
            continue
        combine(g, 1.0, gn, -1.0, g)
        sy = step * dot(d, g)
        if sy > 1e-20:
            j = k % mem
            combine(w[4 + 2 * j], step, d, 0.0, d)
            combine(w[5 + 2 * j], 1.0, g, 0.0, g)
            tmp[j] = 1 / sy
            if k < 3 or k & 3 == 0:
                precondition(d, g, 1.0, c, pre, tree)
                gamma = sy / max(dot(d, g), 1e-20)
            k += 1
        combine(x, 1.0, xn, 0.0, xn)
        combine(g, 1.0, gn, 0.0, gn)
        val, top = vn, tn
    return val, top


@kernel
def _adam(x, iters, beta0, beta1, w, spec, z, tw, lane):
    n = len(x)
    g, m, v = w[0], w[1], w[2]
    zero = bc(0.0)
    for j in range(n >> 4):
        st(m, 16 * j, zero); st(v, 16 * j, zero)
    beta, lr, power = beta0, 0.1, 1.0
    rb, rl = (beta1 / beta0) ** (1 / iters), 0.3 ** (1 / iters)
    for it in range(iters):
        _, _, mean = evaluate(x, g, beta, iters < 0, spec, z, tw, lane)
        power = power * 0.99 if power > 1e-9 else 0.0
        rate, norm = bc(lr * np.sqrt(1 - power)), bc(1 / mean)
        for j in range(n >> 4):
            i = 16 * j
            d = ld(g, i)
            mi = bc(0.97) * ld(m, i) + bc(0.03) * d
            vi = bc(0.99) * ld(v, i) + bc(0.01) * d * d + bc(1e-14)
            st(m, i, mi); st(v, i, vi)
            st(x, i, vmax(ld(x, i) * norm - rate * mi / vsqrt(vi), zero))
        beta *= rb
        lr *= rl


def aligned(size):
    raw = np.zeros(size + 16, np.float32)
    off = (-raw.ctypes.data % 64) // 4
    return raw[off:off + size]


class Grid:
    """Tables and work space for n heights, where n is a power of two, 64 or more."""

    def __init__(self, n):
        self.n = n
        level = np.array([np.pi / 4])
        angles = [level, level]
        while 2 * len(level) < n:
            level = np.stack([level / 2, level / 2 + np.pi / 2], 1).ravel()
            angles.append(level)
        angle = np.concatenate(angles)
        pairs = np.stack([np.cos(angle), np.sin(angle)], 1).astype(np.float32)
        width = 2 ** np.arange(1, 5)[None, :, None]
        node = np.arange(n // 32, n // 16)[:, None, None] * width + np.arange(16) % width
        lane = aligned(4 * n)
        lane[:] = pairs[node].transpose(0, 1, 3, 2).ravel()
        self.fft = (aligned(2 * n), aligned(2 * n), pairs.ravel(), lane)
        self.x, self.w = aligned(n), aligned(24 * n).reshape(24, n)
        self.work = (aligned(4 * n), np.zeros((n // 8, 2)), self.w, np.zeros(64), *self.fft)

    def polish(self, f, beta0, beta1, stages, iters):
        self.x[:] = np.sqrt(f / f.mean() + 1e-5)
        for s in range(stages):
            beta = float(beta0 * (beta1 / beta0) ** (s / max(stages - 1, 1)))
            _, top = _lbfgs(self.x, beta, int(iters), MEMORY, float(DIAGONAL), float(TREE), *self.work)
        return top, self.x.astype(float) ** 2

    def adam(self, f, iters, beta0, beta1):
        self.x[:] = f / f.mean()
        _adam(self.x, int(iters), float(beta0), float(beta1), self.w, *self.fft)
        return self.x.astype(float)


# ---- Search ----
def member(value, f):
    """The value, the heights with the heavier end last, and a coarse signature."""
    edge = len(f) // 16
    f = (f if f[-edge:].sum() > f[:edge].sum() else f[::-1]) / f.mean()
    return value, f, f.reshape(32, -1).sum(1) / len(f)


def settle(grid, f, beta, use_adam):
    """Anneal the soft maximum from the given sharpness."""
    last = max(2000, 4 * grid.n)
    effort = EFFORT * max(1.0, grid.n / 512) ** 0.7
    if use_adam:
        return member(*grid.polish(grid.adam(f, 9 * effort, beta, last / 5), last / 3, last, 2, effort))
    return member(*grid.polish(f, beta, last, 8, effort))


def vary(f, other, kind, rng):
    n, f = len(f), f.copy()
    width = max(2, int(n * rng.uniform(0.03, 0.3)))
    a = rng.integers(n - width)
    if kind == 0:
        f = (f + other) / 2
    elif kind == 1:
        cut = rng.integers(n // 8, n - n // 16)
        f[cut:] = other[cut:]
    elif kind == 2:
        f[a:a + width] = 2 * rng.random(width)
    elif kind == 3:
        f[a:a + width] = np.roll(f[a:a + width], rng.integers(1, width))
    elif kind == 4:  # Warp the axis a little.
        knots = np.linspace(0, n, 5)
        moved = knots + np.r_[0, rng.normal(size=3) * 0.012 * n, 0]
        at = np.interp(np.arange(n + 1), knots, moved)
        f = np.maximum(np.diff(np.interp(at, np.arange(n + 1), np.r_[0, f.cumsum()])), 0)
    else:
        f += 3 * rng.random(n) ** 4
    return f + 0.02 * rng.random(n)


def admit(pop, child):
    """A child competes with a near twin if it has one, else with the worst."""
    if child[0] < pop[-1][0]:
        gaps = np.abs(np.array([p[2] for p in pop]) - child[2]).sum(1)
        rival = int(gaps.argmin()) if gaps.min() < NICHE else -1
        if child[0] < pop[rival][0]:
            pop[rival] = child
            pop.sort(key=lambda p: p[0])


def tidy(f):
    return np.where(f > 1e-9, f, 0.0)


def warm_up():
    settle(Grid(128), np.random.default_rng(0).random(128), 10, True)


def solve(instance, seconds, seed):
    began, rng = time.monotonic(), np.random.default_rng(seed)
    limit = instance["max_steps"]

    def used():
        return (time.monotonic() - began) / seconds

    def size():
        return max(2, round(POPULATION * min(1.0, 1.1 - 1.2 * used())))

    yield np.ones(1)
    if limit < 64:
        return
    plan = [stage for stage in PLAN if stage[0] <= limit] or [(64, 0.9)]
    plan[-1] = (plan[-1][0], PLAN[-1][1])
    grid, pop, best, children, counters = Grid(plan[0][0]), [], 2.0, 0, {}
    while not pop or used() < SEEDING:
        pop.append(settle(grid, rng.random(grid.n), rng.uniform(3, 8), rng.random() < ADAM))
    pop.sort(key=lambda p: p[0])

    for n, until in plan:
        if n > grid.n:
            grid = Grid(n)
            pop = [settle(grid, np.repeat(p[1], 2) + 0.03 * rng.random(n), 60, False) for p in pop[:size()]]
            pop.sort(key=lambda p: p[0])
        while used() < until:
            del pop[size():]
            i = rng.integers(len(pop))
            j = (i + rng.integers(1, max(2, len(pop)))) % len(pop)
            f = vary(pop[i][1], pop[j][1], max(0, rng.integers(-1, 6)), rng)
            admit(pop, settle(grid, f, (10, 30, 100)[rng.integers(3)], rng.random() < ADAM))
            children += 1
        counters[f"best_{n}"] = round(pop[0][0], 5)
        if pop[0][0] < best:
            best = pop[0][0]
            yield tidy(pop[0][1])
    print(json.dumps({"children": children, **counters}), flush=True)

    # Refine the winner on the finest grid, sharpening the maximum until time is up.
    n = 2 * grid.n if 2 * grid.n <= limit else grid.n
    f = np.repeat(pop[0][1], n // grid.n) * np.exp(0.2 * rng.normal(size=n)) + 0.005
    grid, start = Grid(n), min(used(), 0.97)
    while (now := used()) < 0.98:
        beta = 1000 * 150 ** ((now - start) / (0.98 - start))
        value, f = grid.polish(f, beta, beta, 1, 600)
        if value < best:
            best = value
            yield tidy(f)
