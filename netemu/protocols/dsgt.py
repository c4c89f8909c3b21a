from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="W", local=True, separable=True, stacks=True)
async def dsgt(node: Node) -> AsyncIterator[Vector]:
    """Stochastic gradient tracking with a doubly stochastic W.

    x_{k+1} = W (x_k − η_k s_k)
    s_{k+1} = W s_k + g_{k+1} − g_k
    """
    x = node.x0
    s = g = node.gradient(x)
    for k in count():
        x, s = await node.exchange(average=x - node.step(k) * s, conserve=s)
        g, previous = node.gradient(x), g
        s += g - previous
        yield x
