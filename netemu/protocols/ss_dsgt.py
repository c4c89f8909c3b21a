from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.errors import ProtocolError
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="W", separable=True, stacks=True)
async def ss_dsgt(node: Node, probability: float | None = None) -> AsyncIterator[Vector]:
    """DSGT that tracks a snapshot h of the gradient, renewed by a shared coin (Di et al.).

    x_{k+1} = W (x_k − η_k (s_k + Δ_k)), with Δ_k = g_k − h
    s_{k+1} = W s_k + ζ_k Δ_k, and h ← g_k if ζ_k

    ζ_k is 1 with `probability`, by default θ. The paper draws a fresh sample at the snapshot
    point, which breaks tracking; the stored gradient is right.
    """
    p = node.spectral_gap if probability is None else probability
    if not 0 < p <= 1:
        raise ProtocolError("probability must be above 0 and at most 1")
    x = node.x0
    s = h = g = node.gradient(x)
    for k in count():
        change = g - h
        x, s = await node.exchange(average=x - node.step(k) * (s + change), conserve=s)
        if node.shared_rng.random() < p:
            s, h = s + change, g
        g = node.gradient(x)
        yield x
