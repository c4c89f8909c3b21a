from collections.abc import AsyncIterator

import numpy as np

from netemu.agent import Node, protocol
from netemu.vectors import Vector

_LEAST_SHARE = 0.01  # of an agent's due weight, below which its senders must have fallen silent


@protocol(tolerates_loss=True, matrix="push-pull", averages=True, stacks=True)
async def push_sum(node: Node) -> AsyncIterator[Vector]:
    """The mean of the agents' vectors, by column weights B (Kempe, Dobra and Gehrke).

    (u, v) ← B (u, v), from (z, 1); the estimate is u/v.
    """
    u, ratio = node.x0, Ratio(node)
    while True:
        u = await ratio.push(u)
        yield ratio.of(u)


class Ratio:
    """Push-sum's weight v, which travels in one message with what it is to divide.

    While an agent hears nobody, v drains away, and u/v would be a step of any length, and in the
    end rounding error. The agent then keeps its last estimate.

    share: v over what it would be had nothing been lost, and so 1 in lockstep.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._estimate = node.x0
        self._v = self.share = np.ones_like(node.x0[..., :1])
        self._pushes = 0

    async def push(self, mass: Vector) -> Vector:
        """B times `mass`, and v ← B v."""
        pushed = await self._node.conserve(np.concatenate([mass, self._v], axis=-1))
        self._v = pushed[..., -1:]
        self._pushes += 1
        if not self._node.in_lockstep:
            self.share = self._v / self._node.push_weight(self._pushes)
        return pushed[..., :-1]

    def of(self, u: Vector) -> Vector:
        """u/v."""
        heard = self.share > _LEAST_SHARE
        self._estimate = np.divide(u, self._v, out=self._estimate.copy(), where=heard)
        return self._estimate
