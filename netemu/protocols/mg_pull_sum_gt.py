from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.errors import ProtocolError
from netemu.vectors import Vector


@protocol(tolerates_loss=True, separable=True, stacks=True, varying=False)
async def mg_pull_sum_gt(node: Node, gossips: int = 3, warmup: int = 0) -> AsyncIterator[Vector]:
    """Pull-Sum-GT with M gossip rounds for each product, and the mean of M gradients.

    x_{k+1} = A^M (x_k − α C_{(k+1)M+ℓ}⁻¹ y_k)
    y_{k+1} = A^M C_M⁻¹ (y_k + g_{k+1} − g_k)

    Each stage is an exchange of its own, so it has its own running sums, as exactness needs.
    """
    if gossips < 1 or warmup < 0:
        raise ProtocolError("gossips must be at least 1, and warmup cannot be negative")
    x = node.x0
    y = g = mean_gradient(node, x, gossips)
    for k in count():
        x = x - node.step(k) / node.column_sum((k + 1) * gossips + warmup) * y
        for _ in range(gossips):
            x = await node.average(x)
        g, previous = mean_gradient(node, x, gossips), g
        y = (y + g - previous) / node.column_sum(gossips)
        for _ in range(gossips):
            y = await node.conserve(y)
        yield x


def mean_gradient(node: Node, x: Vector, samples: int) -> Vector:
    """The mean of so many stochastic gradients at x."""
    return sum((node.gradient(x) for _ in range(samples - 1)), node.gradient(x)) / samples
