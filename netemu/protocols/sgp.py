from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.protocols.push_sum import Ratio
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="push-pull", separable=True, stacks=True)
async def sgp(node: Node) -> AsyncIterator[Vector]:
    """Stochastic gradient push: descent over push-sum, biased by its step (Assran et al.).

    (u, v) ← B (u − α g, v), from (x_0, 1);  x = u/v

    B has the column weights 1/(1 + out-degree). From arXiv:1811.10792. The step that x takes is
    α/v, which leaps as losses drain v. So α follows the share of v that is left. All that is sent
    arrives in the end, so that share has the same mean at every agent, and favours no gradient.
    """
    x = u = node.x0
    ratio = Ratio(node)
    for k in count():
        u = await ratio.push(u - node.step(k) * ratio.share * node.gradient(x))
        x = ratio.of(u)
        yield x
