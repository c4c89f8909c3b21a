from collections.abc import AsyncIterator
from itertools import count

import numpy as np

from netemu.agent import Node, protocol
from netemu.protocols.push_sum import Ratio
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="push-pull", separable=True, stacks=True)
async def push_diging(node: Node) -> AsyncIterator[Vector]:
    """Gradient tracking over push-sum (Nedić, Olshevsky and Shi).

    (u, v) ← B (u − α y_k, v), from (x_0, 1);  x_{k+1} = u/v
    y_{k+1} = B y_k + g_{k+1} − g_k

    B has the column weights 1/(1 + out-degree). From arXiv:1607.03218. The step that x takes is
    α/v, which grows without bound as losses drain v. So α is cut by the share of v that is missing.
    """
    x = u = node.x0
    y = g = node.gradient(x)
    ratio, d = Ratio(node), x.shape[-1]
    for k in count():
        step = node.step(k) * np.minimum(ratio.share, 1)
        pushed = await ratio.push(np.concatenate([u - step * y, y], axis=-1))
        u, y = pushed[..., :d], pushed[..., d:]
        x = ratio.of(u)
        g, previous = node.gradient(x), g
        y = y + g - previous
        yield x
