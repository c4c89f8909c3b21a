from collections.abc import AsyncIterator
from itertools import count

import numpy as np

from netemu.agent import Node, protocol
from netemu.errors import ProtocolError
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="two-way", local=True, separable=True, varying=False)
async def admm_tracking(
    node: Node, penalty: float = 1.0, relaxation: float = 0.5, consensus_step: float = 0.3
) -> AsyncIterator[Vector]:
    """Tracking by ADMM, with no weights (Carnevale, Bastianello, Notarstefano and Carli).

    (y, s) = ((x, g) + Σ_j z_j)/(1 + ρ·degree);  x ← (1 − γ) x + γ (y − α s)
    Neighbour j is sent 2ρ (y, s) − z_j.  Where q came from j, z_j ← (1 − a) z_j + a q.

    ρ is `penalty`, a `relaxation` and γ `consensus_step`. A lost message only skips an update.
    """
    if penalty <= 0 or not 0 < relaxation < 1 or not 0 < consensus_step <= 1:
        raise ProtocolError("it needs penalty > 0, 0 < relaxation < 1 and 0 < consensus_step ≤ 1")
    x = node.x0
    z = {j: np.zeros((2, len(x))) for j in node.row if j != node.id}
    for k in count():
        tracked = sum(z.values(), np.array([x, node.gradient(x)])) / (1 + penalty * len(z))
        y, s = tracked
        x = (1 - consensus_step) * x + consensus_step * (y - node.step(k) * s)
        heard = await node.send({j: 2 * penalty * tracked - z[j] for j in z})
        for j, q in heard.items():
            z[j] = (1 - relaxation) * z[j] + relaxation * q
        yield x
