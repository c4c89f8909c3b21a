"""Protocols with one mistake each."""

from itertools import count

import numpy as np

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


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def throws_its_model_away(node):
    """It converges all the same, once the epochs are over."""
    x = np.zeros_like(node.x0)
    s = g = node.gradient(x)
    for k in count():
        x, s = await node.exchange(average=x - node.step(k) * s, conserve=s)
        g, previous = node.gradient(x), g
        s = s + g - previous
        yield x


async def own_sums(node, take):
    """DSGT with running sums of its own. `take` returns what a raw inbox adds to the tracker."""
    x = node.x0
    s = g = node.gradient(x)
    offered = 0
    used = dict.fromkeys(node.row, (-1, 0))  # each sender's latest number and sum
    for k in count():
        offered = offered + s
        own = k, x - node.step(k) * s, offered
        inbox = [*await node.broadcast_raw(own), (node.id, own)]
        heard = {j: theirs for j, (_, theirs, _) in inbox}
        x = sum(node.row[j] * heard[j] for j in heard) / sum(node.row[j] for j in heard)
        g, previous = node.gradient(x), g
        s = take(inbox, used, node.row) + g - previous
        yield x


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def keeps_its_own_sums(node):
    """No mistake: the two below get its `take` wrong."""

    def take(inbox, used, row):
        gain = 0
        for j, (number, _, total) in inbox:
            if number > used[j][0]:
                gain = gain + row[j] * (total - used[j][1])
                used[j] = number, total
        return gain

    async for x in own_sums(node, take):
        yield x


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def counts_a_duplicate_twice(node):
    """Right until both copies of a message come in one exchange."""

    def take(inbox, used, row):
        gain, before = 0, dict(used)
        for j, (number, _, total) in inbox:
            used[j] = max(used[j], (number, total), key=lambda pair: pair[0])
        for j, (number, _, total) in inbox:
            if before[j][0] < number == used[j][0]:
                gain = gain + row[j] * (total - before[j][1])
        return gain

    async for x in own_sums(node, take):
        yield x


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def rewinds_on_a_stale_message(node):
    """Right until a message comes after a newer one."""

    def take(inbox, used, row):
        gain = 0
        for j, (number, _, total) in inbox:
            if number > used[j][0]:
                gain = gain + row[j] * (total - used[j][1])
            used[j] = number, total
        return gain

    async for x in own_sums(node, take):
        yield x


@protocol(tolerates_loss=True, matrix="W", averages=True)
async def counts_on_five(node):
    """Its sum is right on any network, and its mean where there are five agents."""
    async for x in ratios(node, node.size * node.x0, 5.0):
        yield x


@protocol(tolerates_loss=True, matrix="W", averages=True)
async def has_a_table_of_sixteen(node):
    """It floods every agent's vector. Right until two agents share a place in the table."""
    table = np.zeros((16, len(node.x0) + 1))
    table[node.id % 16] = np.append(node.x0, 1)
    while True:
        for theirs in (await node.broadcast(table)).values():
            table = np.where(table[:, -1:], table, theirs)
        total = table.sum(axis=0)
        yield total[:-1] / total[-1]


async def ratios(node, total, weight):
    """Ratio consensus: the sum of the agents' totals over the sum of their weights."""
    x, pair = node.x0, np.append(total, weight)
    while True:
        pair = await node.conserve(pair)
        if pair[-1] > 1e-6:
            x = pair[:-1] / pair[-1]
        yield x


@protocol(tolerates_loss=True, matrix="W", averages=True)
async def needs_agent_zero(node):
    """All the weight starts with a leader. Right until that one is gone for good."""
    async for x in ratios(node, node.x0, node.size * (node.id == 0)):
        yield x
