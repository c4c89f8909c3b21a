"""Every agent's f_i at once. An x has a row for each agent, and so has its gradient.

Each agent draws the minibatches and the noise that its own `Objective.sampler` would. A row may
also hold several points end to end, which then share those draws. So do the layers of an x that
has a third axis in front, where `takes_layers` says that it may.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netemu.objectives.average import Average
from netemu.objectives.linear import LeastSquares, Linear, Logistic
from netemu.objectives.loss import BLOCK_ROWS, Gradient, Labels, Loss, Rows
from netemu.objectives.mlp import Mlp
from netemu.objectives.objective import STARTS_DRAWN, Objective
from netemu.objectives.oracle import soft_threshold
from netemu.objectives.problem import Problem
from netemu.objectives.split import Split
from netemu.vectors import Indices, Vector

_CACHE_BYTES = 2**19  # of data, that is still in the cache for the second of two products
_SHORT_WINDOW = 2**14  # bytes, up to which copying all windows is quicker than two calls for each
_MOST_PADDING = 2  # times the rows, where agents with few are given rows of zeros
_NOISE_NUMBERS = 2**22  # that are drawn ahead, for all agents together


@dataclass(frozen=True, eq=False)
class StackedObjective:
    """`stream` gives an agent's own generator. It is called only if gradients are random.

    starts: a row for each agent, in place of the problem's own.
    """

    problem: Problem
    stream: Callable[[int], np.random.Generator]
    starts: Vector | None = None

    @cached_property
    def x0(self) -> Vector:
        """Each agent's own start."""
        whole, parts = self.problem.whole, self.problem.parts
        if self.starts is not None:
            return self.starts
        if isinstance(whole.loss, Average):
            return np.asarray(whole.loss.features[parts.rows[parts.starts]], float)
        return np.tile(whole.x0, (len(parts), 1))

    def sampler(self, rng: np.random.Generator | None = None) -> Gradient:
        """The stochastic gradients. They draw from the agents' streams, and not from `rng`."""
        problem, agents = self.problem, range(len(self.problem.parts))
        rngs = list(map(self.stream, agents)) if problem.stochastic else []
        batched = batched_sampler(problem.objectives[0], problem.whole.loss, problem.parts, rngs)
        own = zip(problem.objectives, rngs or map(self.stream, agents), strict=True)
        return batched or one_by_one([f.sampler(stream) for f, stream in own])

    def values(self, x: Vector) -> Vector:
        """A column of the f_i."""
        own = zip(self.problem.objectives, x[:, None], strict=True)
        return np.array([f.evaluate(point).values for f, point in own])

    def prox(self, v: Vector, step: float) -> Vector:
        """Of the non-smooth term, which all agents share and which treats each entry alone."""
        return soft_threshold(v, step * self.problem.whole.l1)


def batched_sampler(
    f: Objective,
    loss: Loss,
    parts: Split,
    rngs: Sequence[np.random.Generator],
    precision: type[np.floating[Any]] | None = None,
) -> Gradient | None:
    """Of objectives that are like `f`, each on its part of the loss's rows, if they can be batched.

    `precision` is that of minibatches, in place of the loss's own.
    """
    scale: float | Vector = f.weight
    batch = f.batch if f.batch and f.batch < parts.sizes.max() else None
    if type(loss) is Average and not batch:
        summed = _gaps(loss, parts)
    elif type(loss) is Mlp and _is_small_network(loss, parts, batch):
        summed = _networks(loss, parts, batch, _starts(rngs, parts.sizes))
        scale = f.weight * (parts.sizes[:, None] / batch) if batch else f.weight
    elif not (type(loss) is LeastSquares or type(loss) is Logistic):
        return None
    elif not batch:
        summed, scale = _all_rows(loss, parts, f.weight), 1.0
    elif loss.dense and batch < parts.sizes.min():
        starts = _starts(rngs, parts.sizes)
        summed = _windows(loss, parts, batch, starts, precision or loss.window_precision)
        scale = f.weight * (parts.sizes[:, None] / batch)
    else:
        return None
    noises = _noises(rngs, f.noise, len(f.x0))
    return f.completed(summed, scale, lambda x: np.tile(next(noises), x.shape[-1] // len(f.x0)))


def takes_layers(problem: Problem) -> bool:
    """Whether an x may have layers, each of which gets the very bits that it would alone."""
    loss, parts, batch = problem.whole.loss, problem.parts, problem.objectives[0].batch
    if not (type(loss) is LeastSquares or type(loss) is Logistic):
        return False
    if not batch or batch >= parts.sizes.max():
        return not _wants_sparse_products(loss)
    is_short = batch * problem.dimension * np.dtype(loss.window_precision).itemsize <= _SHORT_WINDOW
    return bool(loss.dense and batch < parts.sizes.min() and is_short)


def one_by_one(samplers: Sequence[Gradient]) -> Gradient:
    """For a loss whose own cost hides that of the loop, or which is the user's code."""

    def gradient(x: Vector) -> Vector:
        gradients = np.empty(x.shape)
        for row, sampler, own in zip(gradients, samplers, x, strict=True):
            row[:] = sampler(own)
        return gradients

    return gradient


def _gaps(loss: Average, parts: Split) -> Gradient:
    counts, totals = parts.sizes[:, None], np.add.reduceat(loss.features[parts.rows], parts.starts)
    return lambda x: counts * x - np.tile(totals, x.shape[1] // totals.shape[1])


def _wants_sparse_products(loss: Linear) -> bool:
    return bool(not loss.dense or loss.share_multiplied < 1)


def _all_rows(loss: Linear, parts: Split, weight: float) -> Gradient:
    if _wants_sparse_products(loss):
        return _block_diagonal(loss, parts, weight)
    features, dimension = loss.features, loss.features.shape[1]
    derivatives = loss.weighted_derivatives(weight)

    def gradient_of(group: Indices) -> Gradient:
        sizes = parts.sizes[group, None]
        longest = int(sizes.max())
        chosen = parts.rows[parts.starts[group, None] + np.minimum(np.arange(longest), sizes - 1)]
        present = (np.arange(longest) < sizes)[:, None]  # a row of zeros adds nothing to a gradient
        # BLAS is quicker where the longer side of a small matrix is the contiguous one.
        order: Literal["C", "K"] = "C" if longest > dimension else "K"
        columns = np.multiply(features[chosen].swapaxes(1, 2), present * loss.stretch, order=order)
        rows, labels = columns.swapaxes(1, 2), loss.labels[chosen][:, None]

        def gradient(x: Vector) -> Any:
            if x.shape[-1] == dimension:  # the usual case, in which no shape need be worked out
                return (derivatives(x[..., None, :] @ columns, labels) @ rows)[..., 0, :]
            points = x.reshape(len(x), -1, dimension)
            return (derivatives(points @ columns, labels) @ rows).reshape(x.shape)

        return gradient

    groups = [
        band[group]
        for band in _bands(parts.sizes)
        for group in _cached_groups(len(band), int(parts.sizes[band].max()) * features[0].nbytes)
    ]
    gradients = list(map(gradient_of, groups))
    return gradients[0] if len(groups) == 1 else _by_groups(gradients, groups)


def _bands(sizes: Indices) -> Iterator[Indices]:
    """The agents, in as few sets as leave each little to pad up to its largest."""
    left = np.argsort(-sizes, kind="stable")
    while len(left):
        padded = sizes[left[0]] * np.arange(1, len(left) + 1)
        count = np.count_nonzero(padded <= _MOST_PADDING * sizes[left].cumsum())
        yield np.sort(left[:count])
        left = left[count:]


def _by_groups(gradients: Sequence[Gradient], groups: Sequence[Indices]) -> Gradient:
    """Each group of agents in turn."""
    places = list(map(_as_slice_if_unbroken, groups))

    def gradient(x: Vector) -> Vector:
        sums = np.empty(x.shape)
        for of_group, place in zip(gradients, places, strict=True):
            sums[..., place, :] = of_group(x[..., place, :])
        return sums

    return gradient


def _as_slice_if_unbroken(agents: Indices) -> slice | Indices:
    """A slice is read without a copy."""
    first, last = agents[0], agents[-1]
    return slice(first, last + 1) if last - first + 1 == len(agents) else agents


def _block_diagonal(loss: Linear, parts: Split, weight: float) -> Gradient:
    """One sparse matrix, in which each agent's rows have columns of their own."""
    from scipy.sparse import csr_array

    rows, labels = csr_array(loss.features)[parts.rows], loss.labels[parts.rows][:, None]
    agents, dimension = len(parts), rows.shape[1]
    owners = np.repeat(np.repeat(np.arange(agents), parts.sizes), np.diff(rows.indptr))
    index = np.int32 if max(agents * dimension, rows.nnz) < 2**31 else np.int64
    places = (rows.indices + owners * dimension).astype(index), rows.indptr.astype(index)
    blocks = csr_array((rows.data * loss.stretch, *places), (len(labels), agents * dimension))
    transposed, derivatives = blocks.T, loss.weighted_derivatives(weight)

    def gradient(x: Vector) -> Vector:
        points = x.reshape(agents, -1, dimension).swapaxes(1, 2).reshape(agents * dimension, -1)
        sums: Vector = transposed @ derivatives(blocks @ points, labels)
        return sums.reshape(agents, dimension, -1).swapaxes(1, 2).reshape(x.shape)

    return gradient


def _windows(
    loss: Linear, parts: Split, size: int, starts: Iterator[Indices], precision: Any
) -> Gradient:
    """As `window_gradient`. Each agent's first rows are repeated, so that no window wraps."""
    lengths = parts.sizes + size - 1
    firsts = np.cumsum(lengths) - lengths
    owners = np.repeat(np.arange(len(parts)), lengths)
    places = (np.arange(len(owners)) - firsts[owners]) % parts.sizes[owners]
    chosen = parts.rows[parts.starts[owners] + places]
    ring: Rows = loss.features.astype(precision, copy=False)[chosen]
    agents, dimension = len(parts), ring.shape[1]
    windows = sliding_window_view(ring.ravel(), size * dimension)[::dimension]
    labels: Labels = sliding_window_view(loss.labels[chosen], size)[:, None]

    def gathered(points: Vector, chosen: Indices, sums: Vector) -> None:
        for group in _cached_groups(agents, windows[0].nbytes):
            rows = windows[chosen[group]].reshape(-1, size, dimension)
            scores = points[..., group, :, :] @ rows.swapaxes(1, 2)
            slopes = loss.derivatives(scores, labels[chosen[group]])
            np.matmul(slopes, rows, sums[..., group, :, :])

    def in_place(points: Vector, chosen: Indices, sums: Vector) -> None:
        own_rows = [ring[first : first + size] for first in chosen.tolist()]
        scores = np.empty((*points.shape[:2], size), precision)
        for point, rows, own_scores in zip(points, own_rows, scores, strict=True):
            point.dot(rows.T, own_scores)
        slopes = loss.derivatives(scores, labels[chosen])
        for own_slopes, rows, own_sums in zip(slopes, own_rows, sums, strict=True):
            own_slopes.dot(rows, own_sums)

    add_up = gathered if windows[0].nbytes <= _SHORT_WINDOW else in_place

    def gradient(x: Vector) -> Vector:
        points: Rows = x.reshape(*x.shape[:-1], -1, dimension).astype(precision, order="C")
        sums: Rows = np.empty_like(points)
        add_up(points, firsts + next(starts), sums)
        return np.asarray(sums, np.float64).reshape(x.shape)

    return gradient


def _is_small_network(loss: Mlp, parts: Split, batch: int | None) -> bool:
    """Whether several agents' networks fit the cache, and each takes its rows in one block."""
    rows = batch or int(parts.sizes.max())
    in_one_block = batch < parts.sizes.min() if batch else rows <= BLOCK_ROWS
    return bool(loss.dense and in_one_block and 2 * _network_bytes(loss, rows) <= _CACHE_BYTES)


def _networks(loss: Mlp, parts: Split, batch: int | None, starts: Iterator[Indices]) -> Gradient:
    """Agents that take equally many rows share their calls, and each gets the bits of its own."""
    counts = np.full(len(parts), batch) if batch else parts.sizes
    alike = [(np.flatnonzero(counts == count), np.arange(count)) for count in np.unique(counts)]
    from_the_top = np.zeros(len(parts), np.int64)

    def gradient(x: Vector) -> Vector:
        points = x.reshape(len(parts), -1, loss.dimension)
        sums, firsts = np.empty(points.shape), next(starts) if batch else from_the_top
        for agents, offsets in alike:
            places = (firsts[agents, None] + offsets) % parts.sizes[agents, None]
            rows = parts.rows[parts.starts[agents, None] + places][:, None]
            bytes_each = points.shape[1] * _network_bytes(loss, len(offsets))
            for group in _cached_groups(len(agents), bytes_each):
                own, chosen = agents[group], rows[group]
                features, labels = loss.features.take(chosen, 0), loss.labels.take(chosen)
                _, sums[own] = loss.backpropagate(points[own], features, labels)
        return sums.reshape(x.shape)

    return gradient


def _network_bytes(loss: Mlp, rows: int) -> int:
    """Of its weights, and of what so many rows give in each layer."""
    return np.dtype(loss.dtype).itemsize * (loss.dimension + rows * sum(loss.widths))


def _cached_groups(agents: int, bytes_each: int) -> list[slice]:
    step = max(_CACHE_BYTES // bytes_each, 1)
    return [slice(first, first + step) for first in range(0, agents, step)]


def _starts(rngs: Sequence[np.random.Generator], rows: Indices) -> Iterator[Indices]:
    """The first row of each agent's next minibatch."""
    while True:
        drawn = [rng.integers(own, size=STARTS_DRAWN) for rng, own in zip(rngs, rows, strict=True)]
        yield from np.array(drawn).T


def _noises(rngs: Sequence[np.random.Generator], spread: float, dimension: int) -> Iterator[Vector]:
    """Blocks divide those of the starts, which come from the same streams in between."""
    block = STARTS_DRAWN
    while block > 1 and block * len(rngs) * dimension > _NOISE_NUMBERS:
        block //= 2
    while True:
        yield from np.stack([rng.normal(0, spread, (block, dimension)) for rng in rngs], axis=1)
