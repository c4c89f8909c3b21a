from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.errors import ProtocolError
from netemu.protocols.mg_pull_sum_gt import mean_gradient
from netemu.vectors import Vector


@protocol(tolerates_loss=True, separable=True, stacks=True, varying=False)
async def mg_pull_diag_gt(node: Node, gossips: int = 3) -> AsyncIterator[Vector]:
    """Pull-Diag-GT with R gossip rounds for each product, and the mean of R gradients.

    x_{k+1} = A^R (x_k − α y_k)
    y_{k+1} = A^R (y_k + D_{(k+1)R}⁻¹ g_{k+1} − D_{kR}⁻¹ g_k)

    From arXiv:2506.04600. Unlike pull-diag-gt it mixes after adding. The network's step is nα.
    """
    if gossips < 1:
        raise ProtocolError("gossips must be at least 1")
    x = node.x0
    y = scaled = mean_gradient(node, x, gossips)
    for k in count():
        x = x - node.step(k) * y
        for _ in range(gossips):
            x = await node.average(x)
        previous = scaled
        scaled = mean_gradient(node, x, gossips) / node.diagonal((k + 1) * gossips)
        y = y + scaled - previous
        for _ in range(gossips):
            y = await node.conserve(y)
        yield x
