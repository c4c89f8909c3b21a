"""Every protocol as a recursion on stacked matrices, written from the papers' equations.

Nothing here comes from netemu. `grad` maps the stacked x to the stacked gradients.
"""

import numpy as np
from numpy.linalg import matrix_power


def a_of(n, edges):
    hears = np.eye(n)
    for sender, receiver in edges:
        hears[receiver, sender] = 1
    return hears / hears.sum(1, keepdims=True)


def w_of(a):
    if np.allclose(a.sum(0), 1):
        return a
    if np.array_equal(a > 0, a.T > 0):
        size = (a > 0).sum(1)
        w = (a > 0) / np.maximum.outer(size, size)
        return w + np.diag(1 - w.sum(1))
    for _ in range(20_000):
        a = a / a.sum(1, keepdims=True)
        a = a / a.sum(0, keepdims=True)
    return a


def c(a, k):
    return matrix_power(a, k).sum(0)[:, None]


def d(a, k):
    return np.diag(matrix_power(a, k))[:, None]


def theta(w):
    return 1 - np.linalg.svd(w, compute_uv=False)[1]


def gossip(a, x, **_):
    while True:
        x = a @ x
        yield x


def _corrected(a, z, divisor):
    w, k = z / divisor(0), 0
    while True:
        w = a @ (w + z / divisor(k + 1) - z / divisor(k))
        k += 1
        yield w


def pull_sum(a, x, **_):
    return _corrected(a, x, lambda k: c(a, k))


def pull_diag(a, x, **_):
    return _corrected(a, x, lambda k: len(a) * d(a, k))


def mg_pull_sum_gt(a, x, grad, step, gossips=3, warmup=0, **_):
    power, k = matrix_power(a, gossips), 0
    y = g = grad(x)
    while True:
        x = power @ (x - step(k) * y / c(a, (k + 1) * gossips + warmup))
        y, g, k = power @ ((y + grad(x) - g) / c(a, gossips)), grad(x), k + 1
        yield x


def pull_sum_gt(a, x, grad, step, warmup=0, **_):
    y = g = grad(x)
    k = 0
    while True:
        x = a @ (x - step(k) * y / c(a, k + warmup + 1))
        y, g, k = a @ ((y + grad(x) - g) / c(a, 1)), grad(x), k + 1
        yield x


def frozen(a, x, grad, step, momentum=0.2, **_):
    y = g = grad(x)
    s, k = x, 0
    while True:
        new = a @ x - step(k) * y
        x, s = new + momentum * (new - s), new
        y, g, k = a @ y + grad(x) / d(a, k + 1) - g / d(a, k), grad(x), k + 1
        yield x


def pull_diag_gt(a, x, grad, step, **_):
    return frozen(a, x, grad, step, momentum=0)


def frsd(a, x, grad, step, feedback=None, **_):
    feedback = feedback or min(0.75 * (1 - sorted(abs(np.linalg.eigvals(a)))[-2]), 0.25)
    u, k = 0, 0
    while True:
        if k >= 1:
            u = u + feedback / step(0) * (x - a @ x)
        x, k = a @ x - step(k) * (u + grad(x) / d(a, k)), k + 1
        yield x


def dsgt(a, x, grad, step, matrices=None, **_):
    s = g = grad(x)
    k, w = 0, w_of(a)
    while True:
        w = matrices(k) if matrices else w
        x = w @ (x - step(k) * s)
        s, g, k = w @ s + grad(x) - g, grad(x), k + 1
        yield x


def ss_dsgt(a, x, grad, step, coins, probability=None, **_):
    s = h = grad(x)
    k, w = 0, w_of(a)
    while True:
        g, coin = grad(x), coins.random() < (probability or theta(w))
        x = w @ (x - step(k) * (s + g - h))
        s, h, k = w @ s + coin * (g - h), g if coin else h, k + 1
        yield x


def ass_dsgt(a, x, grad, step, coins, **_):
    w = w_of(a)
    if np.linalg.eigvalsh(w)[0] < -1e-12:
        w = (np.eye(len(w)) + w) / 2
    gamma = 1 / (1 + np.sqrt(1 - np.linalg.eigvalsh(w)[-2] ** 2))
    s = s2 = h = grad(x)
    x2, k = x, 0
    while True:
        g, coin = grad(x), coins.random() < 1 - np.sqrt(gamma)
        u, u2 = x - step(k) * (s + g - h), x2 - step(k) * (s2 + g - h)
        x, x2 = w @ ((1 + gamma) * u - gamma * u2), u
        s, s2 = w @ ((1 + gamma) * s - gamma * s2) + coin * (g - h), s + coin * (g - h)
        h, k = g if coin else h, k + 1
        yield x


def dgd(a, x, grad, step, **_):
    w, k = w_of(a), 0
    while True:
        x, k = w @ (x - step(k) * grad(x)), k + 1
        yield x


def push_pull(a, x, grad, step, **_):
    b, k = (a > 0) / (a > 0).sum(0), 0
    y = g = grad(x)
    while True:
        x = a @ (x - step(k) * y)
        y, g, k = b @ (y + grad(x) - g), grad(x), k + 1
        yield x


def mg_pull_diag_gt(a, x, grad, step, gossips=3, **_):
    power, k = matrix_power(a, gossips), 0
    y = g = grad(x)
    while True:
        x = power @ (x - step(k) * y)
        y = power @ (y + grad(x) / d(a, (k + 1) * gossips) - g / d(a, k * gossips))
        g, k = grad(x), k + 1
        yield x


def sgp(a, x, grad, step, **_):
    b, u, v, k = (a > 0) / (a > 0).sum(0), x, np.ones((len(a), 1)), 0
    while True:
        u, v, k = b @ (u - step(k) * grad(x)), b @ v, k + 1
        x = u / v
        yield x


def push_sum(a, x, grad, **_):
    return sgp(a, x, grad, lambda k: 0)


def push_diging(a, x, grad, step, **_):
    b, u, v, k = (a > 0) / (a > 0).sum(0), x, np.ones((len(a), 1)), 0
    y = g = grad(x)
    while True:
        u, v, k = b @ (u - step(k) * y), b @ v, k + 1
        x = u / v
        y, g = b @ y + grad(x) - g, grad(x)
        yield x


def k_gt(a, x, grad, step, local_steps=4, **_):
    w, correction, k = w_of(a), 0, 0
    while True:
        local = x
        for _ in range(local_steps):
            local = local - step(k) * (grad(local) + correction)
        z = (x - local) / (local_steps * step(k))
        x, correction, k = w @ local, correction - z + w @ z, k + 1
        yield x


gt_saga = dsgt  # where an agent has one row; test_baselines.py has it with many


def admm_tracking(a, x, grad, step, penalty=1, relaxation=0.5, consensus_step=0.3, **_):
    linked = ((a > 0) & ~np.eye(len(a), dtype=bool))[:, :, None]
    z, k = np.zeros((len(a), len(a), 2 * x.shape[1])), 0
    while True:
        tracked = (np.hstack([x, grad(x)]) + z.sum(1)) / (1 + penalty * linked.sum(1))
        y, s = np.hsplit(tracked, 2)
        x, k = (1 - consensus_step) * x + consensus_step * (y - step(k) * s), k + 1
        sent = 2 * penalty * tracked[:, None] - z
        z = linked * ((1 - relaxation) * z + relaxation * sent.transpose(1, 0, 2))
        yield x


def extra(a, x, grad, step, **_):
    w, old = w_of(a), x
    x = w @ x - step(0) * grad(x)
    while True:
        yield x
        x, old = x + w @ x - (old + w @ old) / 2 - step(0) * (grad(x) - grad(old)), x


def nids(a, x, grad, step, prox=lambda z: z, **_):
    w, old, z = w_of(a), x, x - step(0) * grad(x)
    x = prox(z)
    while True:
        v = 2 * x - old - step(0) * (grad(x) - grad(old))
        z = z - x + (v + w @ v) / 2
        x, old = prox(z), x
        yield x


def choco_sgd(a, x, grad, step, keep=0.2, consensus_step=0.2, **_):
    w, h, k = w_of(a), 0 * x, 0
    kept = max(round(keep * x.shape[1]), 1)
    while True:
        x, k = x - step(k) * grad(x), k + 1
        largest = np.sort(np.abs(x - h))[:, [-kept]]
        h = h + (x - h) * (np.abs(x - h) >= largest)
        x = x + consensus_step * (w @ h - h)
        yield x
