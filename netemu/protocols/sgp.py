from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.protocols.push_sum import Ratio
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="push-pull", separable=True, stacks=True)
async def sgp(node: Node) -> AsyncIterator[Vector]:
    """Stochastic gradient push: descent over push-sum, biased by its step (Assran et al.).

    (u, v) ← B (u − α g, v), from (x_0, 1);  x = u/v

    B has the column weights 1/(1 + out-degree). From arXiv:1811.10792.
    """
    x = u = node.x0
    ratio = Ratio(node)
    for k in count():
        u = await ratio.push(u - node.step(k) * node.gradient(x))
        x = ratio.of(u)
        yield x
