from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector


@protocol(
    matrix="symmetric-W", local=True, separable=True, proximal=True, stacks=True, varying=False
)
async def nids(node: Node) -> AsyncIterator[Vector]:
    """Exact proximal descent, whose step does not depend on the graph (Li, Shi and Yan).

    x_k = prox(z_k), from z_1 = x_0 − α g_0
    v = 2 x_k − x_{k−1} − α (g_k − g_{k−1});  z_{k+1} = z_k − x_k + (v + W v)/2

    With no prox it is Exact Diffusion (Yuan, Ying, Zhao and Sayed). One lost message would bias z
    for good, so it needs sync pacing.
    """
    x = node.x0
    z = descended = x - node.step(0) * node.gradient(x)
    x = node.prox(z, node.step(0))
    for k in count(1):
        descended, previous = x - node.step(k) * node.gradient(x), descended
        v = x + descended - previous
        z = z - x + (v + await node.average(v)) / 2
        x = node.prox(z, node.step(k))
        yield x
