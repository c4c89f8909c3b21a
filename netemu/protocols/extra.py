from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(matrix="symmetric-W", local=True, separable=True, stacks=True, varying=False)
async def extra(node: Node) -> AsyncIterator[Vector]:
    """Exact descent with one vector a message (Shi, Ling, Wu and Yin).

    x_1 = W x_0 − α g_0
    x_{k+1} = x_k + W x_k − (x_{k−1} + W x_{k−1})/2 − α (g_k − g_{k−1})

    It runs in the summed form, x ← W x − α g + c and c ← c + (W x − x)/2, which is the same, and
    lets α change. One lost message would bias c for good, so it needs sync pacing.
    """
    x = node.x0
    c = 0 * x
    for k in count():
        g = node.gradient(x)
        mixed = await node.average(x)
        x, c = mixed - node.step(k) * g + c, c + (mixed - x) / 2
        yield x
