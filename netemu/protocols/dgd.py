from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.vectors import Vector
from netemu.weights import Matrix


@protocol(tolerates_loss=True, matrix="W", local=True, separable=True, stacks=True)
async def dgd(node: Node, matrix: Matrix = "W") -> AsyncIterator[Vector]:
    """Decentralized gradient descent: the baseline, biased by its step.

    x ← W (x − α g)

    With `matrix` "A" it needs only its own row, and minimises Σ π_i f_i however small the step.
    """
    x = node.x0
    for k in count():
        x = await node.average(x - node.step(k) * node.gradient(x))
        yield x
