"""A protocol of your own: gradient tracking with heavy-ball momentum, exact under loss.

    netemu run --protocol nodes/heavy_ball.py:heavy_ball --topology cycle:10 --loss 0.2

The parameters go through `average` and the tracker through `conserve`, which is all that it takes
to tolerate loss. Keywords of the function become keys of [protocol].
"""

from itertools import count

from netemu import Node, protocol


@protocol(tolerates_loss=True, matrix="W")
async def heavy_ball(node: Node, momentum: float = 0.3):
    x = last = node.x0
    y = g = node.gradient(x)
    for k in count():
        mixed, y = await node.exchange(average=x - node.step(k) * y, conserve=y)
        x, last = mixed + momentum * (x - last), x
        g, previous = node.gradient(x), g
        y = y + g - previous
        yield x
