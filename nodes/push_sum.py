"""Push-sum of your own: the mean of the agents' vectors over one-way links, exact under loss.

    netemu run --protocol nodes/push_sum.py:ratio_consensus --topology paper-ring4 --loss 0.2

With `matrix="push-pull"`, `conserve` splits what an agent offers among those that hear it.
"""

import numpy as np

from netemu import Node, protocol

LEAST_WEIGHT = 1e-9  # after a long silence the weight is elsewhere, and u/v is rounding error


@protocol(tolerates_loss=True, matrix="push-pull", averages=True)
async def ratio_consensus(node: Node):
    x = node.x0
    mass = np.append(x, 1)  # u and its weight v are one vector, so they arrive together
    while True:
        mass = await node.conserve(mass)
        u, v = mass[:-1], mass[-1]
        if v > LEAST_WEIGHT:
            x = u / v
        node.log(weight=v)
        yield x
