"""Variance reduction of your own: gradient tracking on SVRG's estimate, exact with minibatches.

netemu run --protocol nodes/svrg.py:gt_svrg --topology cycle:6 --batch 10 --loss 0.2
"""

from itertools import count

from netemu import Node, protocol


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def gt_svrg(node: Node, inner: int = 20):
    x = node.x0
    y = g = 0 * x
    for k in count():
        if k % inner == 0:  # a pass over all the rows, which takes its share of time
            anchor, at_anchor = x, node.gradient(x, range(node.rows))
        rows = node.sample()
        g, previous = node.gradient(x, rows) - node.gradient(anchor, rows) + at_anchor, g
        y = y + g - previous
        x, y = await node.exchange(average=x - node.step(k) * y, conserve=y)
        node.log(drift=((x - anchor) ** 2).sum() ** 0.5)
        yield x
