from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(tolerates_loss=True, separable=True, stacks=True, varying=False)
async def frozen(node: Node, momentum: float = 0.2) -> AsyncIterator[Vector]:
    """Pull-Diag-GT with Nesterov's momentum (Xin, Jakovetić and Khan).

    s_{k+1} = A x_k − α y_k
    x_{k+1} = s_{k+1} + b (s_{k+1} − s_k)
    y_{k+1} = A y_k + D_{k+1}⁻¹ g_{k+1} − D_k⁻¹ g_k
    """
    x = s = node.x0
    y = scaled = node.gradient(x)
    for k in count():
        mixed_x, mixed_y = await node.exchange(average=x, conserve=y)
        s, last = mixed_x - node.step(k) * y, s
        x = s + momentum * (s - last)
        scaled, previous = node.gradient(x) / node.diagonal(k + 1), scaled
        y = mixed_y + scaled - previous
        yield x
