from collections.abc import AsyncIterator, Callable
from itertools import count

import numpy as np

from netemu.agent import Node, protocol
from netemu.vectors import Vector

# After a long silence nearly all of u is elsewhere, and w/u is rounding error.
_LEAST_WEIGHT = 1e-3


@protocol(tolerates_loss=True, averages=True, stacks=True, varying=False)
async def pull_sum(node: Node) -> AsyncIterator[Vector]:
    """The mean of the agents' vectors, corrected by the column sums of A^k.

    (w, u) ← A (w + (C_{k+1}⁻¹ − C_k⁻¹) z, u), from (z, 1); the estimate is w/u.

    The row-only paper's closed form A^k C_k⁻¹ z has the same limit, but no agent can compute it
    for every k in one pass. u stays 1 without loss, and otherwise stands for the mass in flight.
    """
    async for x in corrected_mean(node, node.column_sum):
        yield x


async def corrected_mean(node: Node, divisor: Callable[[int], float]) -> AsyncIterator[Vector]:
    """Ratio consensus on z / `divisor`(k). w and u are one vector, so they arrive together."""
    x, one = node.x0, np.ones_like(node.x0[..., :1])
    z = np.concatenate([x, 0 * one], axis=-1)
    wu = np.concatenate([x / divisor(0), one], axis=-1)
    for k in count():
        wu = await node.conserve(wu + (1 / divisor(k + 1) - 1 / divisor(k)) * z)
        w, u = wu[..., :-1], wu[..., -1:]
        x = np.divide(w, u, out=x.copy(), where=u > _LEAST_WEIGHT)
        yield x
