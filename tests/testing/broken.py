"""Protocols with one mistake each."""

from itertools import count

from netemu import protocol


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def averaged_tracker(node):
    """Right until a message is lost."""
    x = node.x0
    s = g = node.gradient(x)
    for k in count():
        x = await node.average(x - node.step(k) * s)
        g, previous = node.gradient(x), g
        s = await node.average(s) + g - previous
        yield x


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def starts_at_zero(node):
    """Right until a second epoch, whose x0 is not zero."""
    x = node.x0
    s, g = node.gradient(0 * x), node.gradient(x)
    for k in count():
        x, s = await node.exchange(average=x - node.step(k) * s, conserve=s)
        g, previous = node.gradient(x), g
        s = s + g - previous
        yield x
