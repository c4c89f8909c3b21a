from collections.abc import AsyncIterator
from itertools import count
from math import ceil

import numpy as np

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="W", local=True, separable=True)
async def gt_saga(node: Node) -> AsyncIterator[Vector]:
    """DSGT on SAGA's estimate of the gradient, exact with minibatches (Xin, Khan and Kar).

    x_{k+1} = W (x_k − α s_k);  s_{k+1} = W s_k + g_{k+1} − g_k
    g = ∇f_j(x) − T_j + mean(T) for a random block j of the rows, and then T_j ← ∇f_j(x)

    A block has at most `problem.batch` rows. The table T starts at 0, where the paper fills it
    with one pass over the data, which every change of the map would have to repeat.
    """
    x = node.x0
    blocks = np.array_split(np.arange(node.rows), ceil(node.rows / len(node.sample())))
    table, mean = np.zeros((len(blocks), len(x))), np.zeros(len(x))

    def estimate(x: Vector) -> Vector:
        j = node.rng.integers(len(blocks))
        weight = len(blocks[j]) * len(blocks) / node.rows  # 1, where the blocks are equal
        fresh = weight * node.gradient(x, blocks[j])
        change = fresh - table[j]
        g: Vector = change + mean
        table[j] = fresh
        mean[:] += change / len(blocks)
        return g

    s = g = estimate(x)
    for k in count():
        x, s = await node.exchange(average=x - node.step(k) * s, conserve=s)
        g, previous = estimate(x), g
        s = s + g - previous
        yield x
