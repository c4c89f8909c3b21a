from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.errors import ProtocolError
from netemu.vectors import Vector


@protocol(tolerates_loss=True, separable=True, stacks=True, varying=False)
async def pull_sum_gt(node: Node, warmup: int = 0) -> AsyncIterator[Vector]:
    """Gradient tracking over one-way links, corrected by the column sums of A^k.

    x_{k+1} = A (x_k − α C_{k+ℓ+1}⁻¹ y_k)
    y_{k+1} = A C_1⁻¹ (y_k + g_{k+1} − g_k)

    From the row-only paper, whose per-node algorithm sums a row of A^k where its equations need
    the column, and starts y at ones where g_0 is right.
    """
    if warmup < 0:
        raise ProtocolError("warmup cannot be negative")
    x = node.x0
    y = g = node.gradient(x)
    for k in count():
        x = await node.average(x - node.step(k) / node.column_sum(k + warmup + 1) * y)
        g, previous = node.gradient(x), g
        y = await node.conserve((y + g - previous) / node.column_sum(1))
        yield x
