from collections.abc import AsyncIterator

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(tolerates_loss=True, averages=True, local=True, stacks=True)
async def gossip(node: Node) -> AsyncIterator[Vector]:
    """Plain averaging: reaches πᵀz, which is the mean only on a balanced graph.

    x ← A x
    """
    x = node.x0
    while True:
        x = await node.average(x)
        yield x
