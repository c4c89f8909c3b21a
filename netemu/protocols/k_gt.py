from collections.abc import AsyncIterator
from itertools import count

from netemu.agent import Node, protocol
from netemu.errors import ProtocolError
from netemu.vectors import Vector


@protocol(tolerates_loss=True, matrix="W", local=True, separable=True, stacks=True)
async def k_gt(node: Node, local_steps: int = 4) -> AsyncIterator[Vector]:
    """Gradient tracking with K local steps an exchange (Liu, Lin, Koloskova and Stich).

    From w = x, K times: w ← w − α (g(w) + c).  Then, with z = (x − w)/(Kα):
    x ← W w;  c ← c − z + W z, from c = 0

    z is summed as the mean of the K directions, which loses no digits to a small α.
    """
    if local_steps < 1:
        raise ProtocolError("local_steps must be at least 1")
    x = node.x0
    c = 0 * x
    for k in count():
        z = 0 * x
        for _ in range(local_steps):
            direction = node.gradient(x) + c
            x = x - node.step(k) * direction
            z = z + direction / local_steps
        x, mixed_z = await node.exchange(average=x, conserve=z)
        c = c - z + mixed_z
        yield x
