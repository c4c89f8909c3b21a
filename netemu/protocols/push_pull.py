from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="push-pull", separable=True, stacks=True)
async def push_pull(node: Node) -> AsyncIterator[Vector]:
    """Tracking with a column-stochastic B, whose out-degrees are read from the map.

    x_{k+1} = A (x_k − α y_k)
    y_{k+1} = B (y_k + g_{k+1} − g_k)
    """
    x = node.x0
    y = g = node.gradient(x)
    for k in count():
        x = await node.average(x - node.step(k) * y)
        g, previous = node.gradient(x), g
        y = await node.conserve(y + g - previous)
        yield x
