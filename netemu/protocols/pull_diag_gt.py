from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(tolerates_loss=True, separable=True, stacks=True, varying=False)
async def pull_diag_gt(node: Node) -> AsyncIterator[Vector]:
    """Gradient tracking over one-way links, corrected by the diagonal of A^k (FROST).

    x_{k+1} = A x_k − α y_k
    y_{k+1} = A y_k + D_{k+1}⁻¹ g_{k+1} − D_k⁻¹ g_k

    The network's step is nα. D_k comes from the map, which loss cannot disturb, where the paper
    gossips a row of A^k in every message.
    """
    x = node.x0
    y = scaled = node.gradient(x)
    for k in count():
        mixed_x, mixed_y = await node.exchange(average=x, conserve=y)
        x = mixed_x - node.step(k) * y
        scaled, previous = node.gradient(x) / node.diagonal(k + 1), scaled
        y = mixed_y + scaled - previous
        yield x
