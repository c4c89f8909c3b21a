from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(tolerates_loss=True, local=True, separable=True)
async def dgd(node: Node) -> AsyncIterator[Vector]:
    """Decentralized gradient descent: the baseline, biased by its step and by π.

    x ← A (x − α g)
    """
    x = node.x0
    for k in count():
        x = await node.average(x - node.step(k) * node.gradient(x))
        yield x
