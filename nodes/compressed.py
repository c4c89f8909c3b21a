"""A compressed protocol of your own: gradient tracking that sends one byte a number.

    netemu run --protocol nodes/compressed.py:quantised_gt --topology cycle:10 \
        --set problem.dimension=200 --target 1e-6

Each agent keeps a public copy of its own x and y, and of its neighbours', and broadcasts only the
rounded difference from that copy. The differences shrink as the run converges, so it stays exact.
One lost difference would part the copies for good, so it doesn't declare `tolerates_loss`.
"""

from itertools import count

import numpy as np

from netemu import Node, protocol


@protocol(matrix="W")
async def quantised_gt(node: Node):
    x = node.x0
    y = g = node.gradient(x)
    public = {agent: np.zeros((2, len(x))) for agent in node.row}
    for k in count():
        # Round the change in x and in y to 8 bits, each on its own scale (which is never 0).
        own = np.array([x - node.step(k) * y, y])
        change = own - public[node.id]
        scale = np.abs(change).max(axis=1, keepdims=True) / 127 + 1e-300
        message = scale, np.rint(change / scale).astype(np.int8)
        heard = await node.broadcast(message)
        for agent, (scale, levels) in (heard | {node.id: message}).items():
            public[agent] += scale * levels
        # Mix the public copies, and keep what one's own copy has not yet caught up with.
        mixed = sum(w * public[agent] for agent, w in node.row.items())
        x, y = own + mixed - public[node.id]
        g, previous = node.gradient(x), g
        y = y + g - previous
        yield x
