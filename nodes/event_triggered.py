"""An event-triggered protocol of your own: gradient tracking that speaks only when it has news.

netemu run --protocol nodes/event_triggered.py:triggered_gt --topology cycle:10 --target 1e-6
"""

from itertools import count

import numpy as np

from netemu import Node, protocol


@protocol(matrix="W")
async def triggered_gt(node: Node, threshold: float = 0.1, fading: float = 0.98):
    x = node.x0
    y = g = node.gradient(x)
    public = {agent: np.zeros((2, len(x))) for agent in node.row}  # what each has last said
    for k in count():
        own = np.array([x, node.step(k) * y])
        speaks = np.linalg.norm(own - public[node.id]) > threshold * fading**k
        public |= await node.broadcast(own if speaks else None)  # None costs no bytes
        public[node.id] = own if speaks else public[node.id]
        pull = sum(w * (public[agent] - public[node.id]) for agent, w in node.row.items()) / 2
        x = x - node.step(k) * y + pull[0]
        g, previous = node.gradient(x), g
        y = y + pull[1] / node.step(k) + g - previous
        node.log(speaking=speaks)
        yield x
