from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector

_SHARE_OF_GAP = 0.75  # a margin below the limit of stability on a one-way ring
_MOST_FEEDBACK = 0.25  # for well-connected graphs, whose gap is no limit


@protocol(separable=True, stacks=True, varying=False)
async def frsd(node: Node, feedback: float | None = None) -> AsyncIterator[Vector]:
    """Implicit tracking with one vector a message (Ghaderyan, Aybat, Aguiar and Pereira).

    u_k = u_{k−1} + b (x_k − A x_k) for k ≥ 1, from u_0 = 0
    x_{k+1} = A x_k − α (u_k + D_k⁻¹ g_k)

    `feedback` is the product αb, with α the largest step so far. On a one-way ring it is unstable
    above A's spectral gap, so the default follows the gap. One lost message would bias u for good,
    so it needs sync pacing.
    """
    x = node.x0
    u = 0 * x
    if feedback is None:
        feedback = min(_SHARE_OF_GAP * node.spectral_gap, _MOST_FEEDBACK)
    peak = 0.0
    for k in count():
        mixed = await node.average(x)
        peak = max(peak, node.step(k))
        if k and peak:
            u = u + feedback / peak * (x - mixed)
        x = mixed - node.step(k) * (u + node.gradient(x) / node.diagonal(k))
        yield x
